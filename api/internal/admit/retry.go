package admit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/store"
)

func cannotRetry(format string, args ...any) error {
	return &ci.FieldError{Field: "retry_of", Message: fmt.Sprintf(format, args...)}
}

// minionsOfRetry gives the minions on which a retry runs, and those that it counts as passed.
func (g Gate) minionsOfRetry(ctx context.Context, id auth.Identity, req ci.Request) (fleet, passed []string, err error) {
	earlier, err := g.Store.Get(ctx, req.RetryOf)
	switch {
	case errors.Is(err, store.ErrNotFound) || err == nil && earlier.Caller != id.Caller:
		return nil, nil, cannotRetry("there is no such run, or it is another caller's")
	case err != nil:
		return nil, nil, StoreError{err}
	case !earlier.Status.Finished():
		return nil, nil, cannotRetry("that run is still %s; wait for its end", earlier.Status)
	}
	masked := mask.New(g.Patterns, req).Request(req)
	if field := fieldOfOtherWork(earlier.Request, masked); field != "" {
		return nil, nil, cannotRetry("that run did other work: its %s differs. Send the same request again, with retry_of added", field)
	}
	passed = slices.Clone(earlier.PassedEarlier)
	for _, m := range earlier.Minions {
		if passedEveryCheck(earlier, m) {
			passed = append(passed, m.ID)
		} else {
			fleet = append(fleet, m.ID)
		}
	}
	if undone, err := g.rolledBackSince(ctx, earlier); err != nil {
		return nil, nil, StoreError{err}
	} else if undone {
		fleet, passed = slices.Sorted(slices.Values(append(fleet, passed...))), nil
	}
	if field := fieldOfNewCheck(earlier.Request, masked); field != "" && len(passed) > 0 {
		return nil, nil, cannotRetry("the minions that passed in that run were not held to this request's %s; "+
			"send the same request again, or leave retry_of out", field)
	}
	if len(fleet) == 0 {
		return nil, nil, cannotRetry("that run has no minion that did not pass; to run the request again, leave retry_of out")
	}
	if err := checkReach(id, "retry_of", fleet); err != nil {
		return nil, nil, err
	}
	return fleet, slices.Sorted(slices.Values(passed)), g.checkTarget(ctx, earlier, req)
}

func passedEveryCheck(run ci.Run, m ci.Minion) bool {
	req := run.Request
	// A run that could not be resumed gives no effects, and does not say whose wave was complete.
	waveComplete := m.Effect != "" || req.AfterWave == nil && req.AwaitRestart.After == "" && req.Expect.Files == nil
	checkedAgain := !req.CheckIdempotent || slices.ContainsFunc(run.Stages, func(s ci.Stage) bool {
		return s.Kind == ci.StageIdempotent && !s.Rollback && !s.Finally && (s.Status == ci.Passed || s.Status == ci.Failed)
	})
	return m.Status == ci.Passed && run.Rollback == nil && waveComplete && checkedAgain
}

// rolledBackSince reports whether this run, or a later one of the same work, had a rollback that may
// have reached the minions which passed before. A retry's rollback without a target has not: it
// runs only on the retry's own minions.
func (g Gate) rolledBackSince(ctx context.Context, earlier ci.Run) (bool, error) {
	undoes := func(run ci.Run) bool {
		back := run.Request.Rollback
		return run.Rollback != nil && back != nil && !back.DryRun() && (run.Request.RetryOf == "" || !back.TakesMinions()) &&
			fieldOfOtherWork(earlier.Request, run.Request) == ""
	}
	if undoes(earlier) {
		return true, nil
	}
	for filter := (store.Filter{Caller: earlier.Caller, Status: ci.Failed}); ; {
		runs, next, err := g.Store.List(ctx, filter)
		runs = slices.DeleteFunc(runs, func(run ci.Run) bool { return run.CreatedAt.Before(earlier.CreatedAt) })
		if found := slices.ContainsFunc(runs, undoes); found || err != nil || next == "" || len(runs) == 0 {
			return found, err
		}
		filter.Cursor = next
	}
}

// checkTarget asks Salt where the earlier run's list of minions may be wrong. A retry goes to them by
// name, which reaches a minion whether or not the target matches it. And a run that was cut short
// may not have learnt of them all.
func (g Gate) checkTarget(ctx context.Context, earlier ci.Run, req ci.Request) error {
	cutShort := (earlier.Status == ci.Error || earlier.Status == ci.Canceled) && req.Subset == (ci.Amount{}) && earlier.Request.RetryOf == ""
	unheard := slices.DeleteFunc(slices.Clone(earlier.Minions), func(m ci.Minion) bool { return m.Status != ci.NoReturn })
	if !cutShort && len(unheard) == 0 {
		return nil
	}
	reached, err := g.Runner.Resolve(ctx, req)
	if err != nil {
		return SaltError{err}
	}
	var gone []string
	for _, m := range unheard {
		if _, found := slices.BinarySearch(reached, m.ID); !found {
			gone = append(gone, m.ID)
		}
	}
	isNew := func(id string) bool {
		_, found := earlier.Minion(id)
		return !found
	}
	switch {
	case len(gone) > 0:
		return cannotRetry("that run had no return from %s, which the target does not reach now; leave retry_of out", strings.Join(gone[:min(len(gone), 10)], ", "))
	case cutShort && slices.ContainsFunc(reached, isNew):
		return cannotRetry("that run was cut short, and the target reaches minions that it does not list; leave retry_of out")
	}
	return nil
}
