package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// rules are what a status depends on besides the minion's own standing.
type rules struct {
	now        time.Time
	staleAfter time.Duration
	missed     time.Time // when results were last lost
	syncError  error     // why results may be waiting to be read
}

func (f *Fleet) rules(ctx context.Context, staleAfter time.Duration) (rules, error) {
	r := rules{now: time.Now(), staleAfter: cmp.Or(staleAfter, DefaultStaleAfter), syncError: f.syncs.lastError()}
	_, err := f.store.Note(ctx, missedNote, &r.missed)
	return r, err
}

func (r rules) minion(s store.Standing) ci.FleetMinion {
	m := ci.FleetMinion{ID: s.ID, Status: ci.Stale, Since: s.Since, LastSeen: s.LastSeen}
	switch {
	case s.Failing:
		m.Status = ci.Failed
		for _, failure := range s.Failures {
			m.Failures = append(m.Failures, failure.Failure)
		}
		// Causes come before what they blocked, and the latest first.
		slices.SortStableFunc(m.Failures, func(a, b ci.Failure) int {
			return cmp.Or(blockedRank(a)-blockedRank(b), b.At.Compare(a.At), strings.Compare(a.SLS, b.SLS))
		})
		if len(m.Failures) > 0 {
			m.Reason = &m.Failures[0].Reason
		}
	case s.LastSeen.IsZero():
		m.Reason = ci.CodeNoResult.Because("No state run has been seen on it. Check that its salt-minion runs, and that it has a schedule.")
	case r.now.Sub(s.LastSeen) > r.staleAfter:
		m.Since = s.LastSeen.Add(r.staleAfter)
		m.Reason = ci.CodeNoResult.Because("No state run for over %s. Check that its salt-minion runs, and that it has a schedule.", inWords(r.staleAfter))
	case s.LastSeen.Before(r.missed):
		m.Since = r.missed
		m.Reason = ci.CodeNotWatched.Because("It passed before a gap in Salt's events that the job cache could not fill, and has had no state run since. The service's log has the cause.")
	case r.syncError != nil:
		m.Since = time.Time{}
		m.Reason = ci.CodeNotWatched.Because("It has passed, but saltproof cannot tell whether that is its latest result: %v", r.syncError)
	default:
		m.Status = ci.Passed
	}
	return m
}

func blockedRank(f ci.Failure) int {
	if f.Reason.Code == ci.CodeBlocked {
		return 1
	}
	return 0
}

// inWords is "24h", not "24h0m0s".
func inWords(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
