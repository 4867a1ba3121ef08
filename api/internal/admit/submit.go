package admit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner"
	"github.com/saltproof/saltproof/ci/store"
)

const (
	submitPatience = 10 * time.Second
	submitPause    = 500 * time.Millisecond
	lookTimeout    = 5 * time.Second
)

// Submit stores what Check gave, or joins the run that its key started. A commit whose answer was
// lost still made a run, and to call that a failure would have it deployed twice. So there is always
// a key, and after an error a second attempt under it finds out what happened.
func (g Gate) Submit(ctx context.Context, s runner.Submission) (run ci.Run, joined bool, err error) {
	// Before any commit, a failure is certain. Ping does not queue behind other requests, and has a
	// longer limit of its own than /readyz gives it: a slow database is no reason to refuse a run.
	if err := g.Store.Ping(ctx); err != nil {
		return run, false, StoreError{err}
	}
	callersKey := s.IdempotencyKey
	if callersKey == "" {
		s.IdempotencyKey = uuid.NewString()
	}
	for attempt, start := 1, time.Now(); ; attempt++ {
		// A client that hangs up does not interrupt the commit.
		commit, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		run, joined, err = g.Runner.Submit(commit, s)
		cancel()
		switch {
		case err == nil || errors.Is(err, store.ErrKeyReused) || errors.Is(err, store.ErrTooMany):
			return run, joined && callersKey != "", err
		case attempt > 1 && g.surelyAbsent(ctx, s):
			return run, false, StoreError{err}
		case time.Since(start) <= submitPatience:
			select {
			case <-time.After(submitPause):
				continue
			case <-ctx.Done():
			}
		}
		return run, false, fmt.Errorf("%w: %w", ErrInDoubt, err)
	}
}

func (g Gate) surelyAbsent(ctx context.Context, s runner.Submission) bool {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	known, err := g.keyIsUsed(ctx, s)
	return err == nil && !known
}
