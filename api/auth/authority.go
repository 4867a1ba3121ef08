// Package auth knows who is calling and what each caller may do. It knows nothing of routes.
package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
)

// Config names the callers.
type Config struct {
	Token   string // the token of Admin; empty for none
	Callers []Caller
	Key     []byte // signs run tokens, links and sessions; the same on every replica
}

// Authority recognises callers. It is safe for concurrent use.
type Authority struct {
	key     []byte
	callers atomic.Pointer[[]*compiledCaller]
	issuers sync.Map // by URL; it outlives a reload, so that one does not need every issuer up
}

// New checks the callers. It contacts no issuer.
func New(config Config) (*Authority, error) {
	if len(config.Key) == 0 {
		return nil, errors.New("there is no key to sign links with: set SALTPROOF_SECRET_KEY")
	}
	a := &Authority{key: config.Key}
	if err := a.Reload(config.Token, config.Callers); err != nil {
		return nil, err
	}
	return a, nil
}

// Reload replaces all callers at once. After an error the old ones stay in force.
func (a *Authority) Reload(token string, callers []Caller) error {
	all, err := compile(token, callers)
	if err == nil {
		a.callers.Store(&all)
	}
	return err
}

// NewToken makes a static token, and the hash that goes into the configuration.
func NewToken() (token, sha256hex string) {
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // it never fails
	token = "sp_" + hex.EncodeToString(secret)
	sum := sha256.Sum256([]byte(token))
	return token, hex.EncodeToString(sum[:])
}

// Authenticate finds the bearer of a static token, a run token or an OIDC id token. An error is
// fit to show to the bearer, and is the token's fault unless it is an *IssuerError.
func (a *Authority) Authenticate(ctx context.Context, token string) (Identity, error) {
	if caller, _ := a.callerWithToken(token); caller != nil {
		return caller.identity(ViaToken), nil
	}
	if signed, ok := strings.CutPrefix(token, runTokenPrefix); ok {
		return a.openRunToken(signed)
	}
	if issuer, ok := claimedIssuer(token); ok {
		return a.verifyIDToken(ctx, issuer, token)
	}
	return Identity{}, errUnknownToken
}

var errUnknownToken = errors.New("the token belongs to no caller; check it against token_sha256 in the service's configuration")

// callerWithToken compares with every hash, so that the time taken tells nothing.
func (a *Authority) callerWithToken(token string) (holder *compiledCaller, sum digest) {
	sum = sha256.Sum256([]byte(token))
	for _, caller := range *a.callers.Load() {
		for _, own := range caller.digests {
			if subtle.ConstantTimeCompare(own[:], sum[:]) == 1 {
				holder = caller
			}
		}
	}
	return holder, sum
}

// ForHook gives the identity of the caller that a push hook names, once its signature has been checked.
func (a *Authority) ForHook(caller string) (Identity, error) {
	if k := a.named(caller); k != nil {
		return k.identity(ViaHook), nil
	}
	return Identity{}, &Refusal{Rule: "caller", Message: fmt.Sprintf("there is no caller %q", caller)}
}

func (a *Authority) named(name string) *compiledCaller {
	for _, caller := range *a.callers.Load() {
		if caller.Name == name {
			return caller
		}
	}
	return nil
}
