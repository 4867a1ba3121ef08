package auth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"
)

// IssuerError means that an id token could not be checked. The token may well be good.
type IssuerError struct {
	URL   string
	Cause error
}

func (e *IssuerError) Error() string {
	return fmt.Sprintf("the keys of the issuer %s cannot be fetched: %v", e.URL, e.Cause)
}

const (
	// go-oidc keeps keys until a token fits none of them, so a withdrawn key would never go.
	keyLife       = time.Hour
	issuerTimeout = 5 * time.Second
)

// issuer is discovered when its first token arrives, so one that is down stops nothing else.
type issuer struct {
	url string

	mu       sync.Mutex
	verifier *oidc.IDTokenVerifier
	failure  error
	next     time.Time // when to ask again
}

func (i *issuer) verify(ctx context.Context, raw string) (*oidc.IDToken, error) {
	verifier, err := i.discover(ctx)
	if err != nil {
		return nil, &IssuerError{i.url, err}
	}
	token, err := verifier.Verify(ctx, raw)
	var expired *oidc.TokenExpiredError
	switch {
	case err == nil:
		return token, nil
	case errors.As(err, &expired):
		return nil, fmt.Errorf("the id token expired at %s; follow a long run with its run token", expired.Expiry.UTC().Format(time.RFC3339))
	case strings.HasPrefix(err.Error(), "failed to verify signature: fetching keys"): // go-oidc gives this no type
		return nil, &IssuerError{i.url, err}
	}
	return nil, errors.New("the id token is not signed by its issuer, or is not valid yet")
}

func (i *issuer) discover(ctx context.Context) (*oidc.IDTokenVerifier, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if !time.Now().Before(i.next) {
		client := &http.Client{Timeout: issuerTimeout, Transport: pacedTransport{rate.NewLimiter(1, 10)}}
		// Others wait for this answer, so it must not end with one caller's connection.
		provider, err := oidc.NewProvider(oidc.ClientContext(context.WithoutCancel(ctx), client), i.url)
		i.failure = err
		switch {
		case err == nil:
			// Callers of one issuer differ in audience, so each rule checks its own.
			i.verifier, i.next = provider.Verifier(&oidc.Config{SkipClientIDCheck: true}), time.Now().Add(keyLife)
		case i.verifier != nil:
			i.next = time.Now().Add(time.Minute)
		default:
			i.next = time.Now().Add(time.Second)
		}
	}
	if i.verifier == nil {
		return nil, i.failure
	}
	return i.verifier, nil
}

// pacedTransport keeps forged tokens, each of which makes go-oidc fetch the keys again, from flooding the
// issuer. It delays and never refuses, because Jenkins changes its key under the same id.
type pacedTransport struct{ limiter *rate.Limiter }

func (p pacedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if !isSecureURL(req.URL) {
		return nil, errors.New("keys must come over https")
	}
	if err := p.limiter.Wait(req.Context()); err != nil {
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(req)
}
