package fleet

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// Dismiss ends a minion's failure in an SLS that will never be applied there again, such as a misspelt one.
func (f *Fleet) Dismiss(ctx context.Context, minion, sls, caller string) error {
	dismissed := func(failure store.Failure) bool { return failure.SLS == sls }
	switch s, err := f.store.Standing(ctx, minion); {
	case errors.Is(err, store.ErrNotFound):
		return ErrNoMinion
	case err != nil:
		return err
	case !slices.ContainsFunc(s.Failures, dismissed):
		return ErrNoFailure
	}
	now := time.Now().UTC()
	entry := ci.HistoryEntry{At: now, Status: ci.NotRun, Origin: ci.OriginDismissal, By: caller, Work: sls}
	apply := func(s *store.Standing) {
		wasLatest := slices.ContainsFunc(s.Failures, func(failure store.Failure) bool { return dismissed(failure) && !failure.At.Before(s.LastSeen) })
		s.Failures = slices.DeleteFunc(s.Failures, dismissed)
		if len(s.Failures) == 0 {
			s.Since = now
		}
		if wasLatest { // a failed result must not become the proof of a pass, now or at the next dismissal
			s.LastSeen = latestOf(s.Failures)
		}
	}
	// A dismissal has no jid, so its time tells it apart from the others.
	_, err := f.store.Record(ctx, []store.Watched{{Minion: minion, Function: now.Format(time.RFC3339Nano), Entry: entry, Apply: apply}})
	return err
}

// latestOf gives the time of the latest failure, or zero if there is none.
func latestOf(failures []store.Failure) (latest time.Time) {
	for _, failure := range failures {
		if failure.At.After(latest) {
			latest = failure.At
		}
	}
	return latest
}
