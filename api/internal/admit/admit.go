// Package admit is the one way in for new work, pushes and approvals: it checks the caller's rules, fixes
// the fleet and stores the run. It knows nothing of HTTP.
package admit

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner"
	"github.com/saltproof/saltproof/ci/store"
)

// Runner is what a Gate needs of *runner.Runner.
type Runner interface {
	Submit(context.Context, runner.Submission) (run ci.Run, joined bool, err error)
	Resolve(context.Context, ci.Request) ([]string, error)
}

// Store is what a Gate needs of *store.Store.
type Store interface {
	Ping(context.Context) error
	Get(ctx context.Context, id string) (ci.Run, error)
	List(context.Context, store.Filter) (runs []ci.Run, next string, err error)
	HasKey(ctx context.Context, caller, key string) (bool, error)
	Watch(id string) (changed <-chan struct{}, stop func())
}

// Gate admits runs.
type Gate struct {
	Runner   Runner
	Store    Store
	Patterns []*regexp.Regexp // masked in every run
}

// Beside these, an error may be a *ci.FieldError, an *auth.Refusal, or one of the store's refusals.
type (
	// StoreError is a failure of the database, after which nothing was started.
	StoreError struct{ Err error }
	// SaltError is a failure to learn which minions a target reaches.
	SaltError struct{ Err error }
	// BeyondLimit is the refusal of a target, with the minions that only the log may name.
	BeyondLimit struct {
		Refusal error
		Minions []string
	}
)

func (e StoreError) Error() string  { return e.Err.Error() }
func (e SaltError) Error() string   { return e.Err.Error() }
func (e BeyondLimit) Error() string { return e.Refusal.Error() }
func (e BeyondLimit) Unwrap() error { return e.Refusal }

// Note says for the log what was beyond the limit.
func (e BeyondLimit) Note() string {
	return fmt.Sprintf("the target reaches %d beyond the limit: %s", len(e.Minions), strings.Join(e.Minions[:min(len(e.Minions), 10)], " "))
}

// ErrInDoubt is in the error of a run that may have been stored.
var ErrInDoubt = errors.New("the database went away while the run was being stored; it may exist")

// Check gives what is to be submitted for a caller's request. It stores nothing, and publishes only pings.
func (g Gate) Check(ctx context.Context, id auth.Identity, req ci.Request, key string) (runner.Submission, error) {
	s, err := g.checkWork(ctx, id, req, key)
	if err == nil {
		s.NeedsApproval, err = g.checkApproval(ctx, id, s)
	}
	return s, err
}

// checkWork applies the caller's rules, and fixes the minions where those rules or a retry call for it.
func (g Gate) checkWork(ctx context.Context, id auth.Identity, req ci.Request, key string) (runner.Submission, error) {
	s := runner.Submission{Request: req, Caller: id.Caller, IdempotencyKey: key}
	if err := id.MaySubmit(req); err != nil {
		return s, err
	}
	if !id.Limited() && req.RetryOf == "" {
		return s, nil
	}
	// The minions are recorded, so that a grain which changes after the check changes nothing.
	fleetOf := func(field string, req ci.Request) ([]string, error) { return g.resolveWithinLimit(ctx, id, field, req) }
	known, err := g.keyIsUsed(ctx, s)
	switch {
	case err != nil:
	case known:
		// A request that is sent again must find its run even if Salt is unreachable by now, or the target
		// matches other minions. Were that run pruned just now, this one would reach nobody.
		s.Fleet, fleetOf = []string{}, func(string, ci.Request) ([]string, error) { return []string{}, nil }
	case req.RetryOf != "":
		s.Fleet, s.PassedEarlier, err = g.minionsOfRetry(ctx, id, req)
	default:
		s.Fleet, err = fleetOf("target", req)
	}
	if err != nil {
		return s, err
	}
	s.Fleets = map[string][]string{}
	for field, inner := range req.Around() {
		if s.Fleets[field], err = fleetOf(field+".target", inner); err != nil {
			return s, err
		}
	}
	s.FinallyFleet = s.Fleets[ci.FieldFinally]
	return s, nil
}

func (g Gate) keyIsUsed(ctx context.Context, s runner.Submission) (bool, error) {
	if s.IdempotencyKey == "" {
		return false, nil
	}
	known, err := g.Store.HasKey(ctx, s.Caller, s.IdempotencyKey)
	if err != nil {
		return false, StoreError{err}
	}
	return known, nil
}

// resolveWithinLimit gives a target's minions, and refuses any beyond the caller's. It gives nil where there is nothing to limit.
func (g Gate) resolveWithinLimit(ctx context.Context, id auth.Identity, field string, req ci.Request) ([]string, error) {
	if !id.Limited() || !req.Kind.Targeted() || req.TakesMinions() {
		return nil, nil
	}
	minions, err := g.Runner.Resolve(ctx, req)
	if err != nil {
		return nil, SaltError{err}
	}
	return append([]string{}, minions...), checkReach(id, field, minions)
}

func checkReach(id auth.Identity, field string, minions []string) error {
	if err := id.MayReach(field, minions); err != nil {
		return BeyondLimit{err, slices.DeleteFunc(slices.Clone(minions), id.Reaches)}
	}
	return nil
}
