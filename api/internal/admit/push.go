package admit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/forge"
	"github.com/saltproof/saltproof/ci/runner"
	"github.com/saltproof/saltproof/ci/store"
)

// pushLimit is how long a delivery may take. Its forge may hang up sooner, which must not lose the run.
const pushLimit = 90 * time.Second

// Hook starts a request for each push to a branch.
type Hook struct {
	Name            string
	Forge           forge.Kind
	Secret          string
	Project, Branch string
	Caller          string // whose allow rules bind the request
	Request         ci.Request

	// Repository, unless nil, gives the branch's head and the pushed files. StatesDir is its folder that Salt serves.
	Repository Repository
	StatesDir  string
}

// Repository is what a hook needs of *forge.Project.
type Repository interface {
	Head(ctx context.Context, branch string) (string, error)
	Changed(ctx context.Context, before, after, dir string) ([]string, error)
	SHA256(ctx context.Context, commit, path string) (digest string, found bool, _ error)
}

// NotStarted is a signed delivery that rightly starts nothing. Its text says why.
type NotStarted string

func (n NotStarted) Error() string { return string(n) }

// Delivery is a signed push to a hook's branch.
type Delivery struct {
	hook   Hook
	push   ci.Push
	source ci.Source
}

// Read checks a delivery. It fails with forge.ErrBadSignature before all else.
func (h Hook) Read(header http.Header, body []byte) (Delivery, error) {
	push, err := forge.ReadPush(h.Forge, h.Secret, header, body)
	switch {
	case errors.Is(err, forge.ErrNotAPush):
		return Delivery{}, NotStarted(err.Error())
	case errors.Is(err, forge.ErrBadSignature):
		return Delivery{}, err
	case err != nil:
		return Delivery{}, &ci.FieldError{Message: err.Error()}
	case !strings.EqualFold(push.Project, h.Project):
		return Delivery{}, NotStarted("the push is not to the hook's project")
	case push.Ref != "refs/heads/"+h.Branch:
		return Delivery{}, NotStarted("the push is not to the hook's branch")
	case push.Deleted:
		return Delivery{}, NotStarted("the push deleted the branch")
	}
	source := ci.Source{URL: push.URL, Project: h.Project, Ref: h.Branch, Commit: push.After, User: push.User}
	if source.Check() != nil {
		source.URL, source.User = "", ""
	}
	return Delivery{h, ci.Push{
		Hook: h.Name, Before: push.Before, After: push.After, Digest: fmt.Sprintf("%x", sha256.Sum256(body)),
	}, source}, nil
}

// Push starts the run of a delivery, or joins the one that it started before.
//
// A hook's runs form a chain: the idempotency key of each names the one before it. So of two
// deliveries that were judged against the same runs, on whichever replicas, the store takes one,
// and the other is judged again.
func (g Gate) Push(ctx context.Context, id auth.Identity, d Delivery) (run ci.Run, joined bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pushLimit)
	defer cancel()
	for {
		run, joined, err = g.tryPush(ctx, id, d)
		if !errors.Is(err, store.ErrKeyReused) {
			return run, joined, err
		}
	}
}

func (g Gate) tryPush(ctx context.Context, id auth.Identity, d Delivery) (run ci.Run, joined bool, err error) {
	earlier, err := g.pushRuns(ctx, id.Caller, d.hook.Name)
	if err != nil {
		return run, false, err
	}
	place, err := d.placeAmong(ctx, earlier)
	if err != nil {
		return run, false, err
	}
	if place.joins != "" {
		if run, err = g.Store.Get(ctx, place.joins); err != nil {
			err = StoreError{err}
		}
		return run, true, err
	}
	key := pushKeyPrefix(d.hook.Name)
	if len(earlier) > 0 {
		key += earlier[0].ID
	}
	s, err := g.Check(ctx, id, d.hook.Request, key)
	if err != nil {
		return run, false, err
	}
	d.addPushTo(&s)
	if s.Request.Expect.Files, s.Warnings, err = d.files(ctx, earlier); err != nil {
		return run, false, err
	}
	s.Warnings = slices.Concat(place.warnings, s.Warnings)
	return g.Submit(ctx, s)
}

// pushKeyPrefix has line breaks, which no Idempotency-Key header can hold.
func pushKeyPrefix(hook string) string { return "hook\n" + hook + "\n" }

// pushRuns gives a hook's latest runs, newest first.
func (g Gate) pushRuns(ctx context.Context, caller, hook string) ([]ci.Run, error) {
	runs, _, err := g.Store.List(ctx, store.Filter{Caller: caller, KeyPrefix: pushKeyPrefix(hook), Limit: store.MaxLimit})
	if err != nil {
		return nil, StoreError{err}
	}
	for i := range runs {
		runs[i].Push = cmp.Or(runs[i].Push, &ci.Push{}) // a damaged run has lost it
	}
	return runs, nil
}

// addPushTo adds what the caller's rules need not grant, since no caller chooses it.
func (d Delivery) addPushTo(s *runner.Submission) {
	req := &s.Request
	s.Push, req.Source = &d.push, d.source
	req.Name, req.Lock = cmp.Or(req.Name, d.hook.Name), cmp.Or(req.Lock, "hook:"+d.hook.Name)
	if req.Kind.AppliesStates() {
		req.Pillar = map[string]any{"saltproof": map[string]any{"commit": d.push.After}}
		maps.Copy(req.Pillar, d.hook.Request.Pillar)
	}
}
