package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// The refusals that callers tell apart. Any other error is the store's.
var (
	ErrNoMinion  = errors.New("the fleet has no such minion")
	ErrNoFailure = errors.New("the minion has no such failure")
)

// Query says which minions to read.
type Query struct {
	Wants      func(id string) bool // nil wants all
	Status     ci.Status            // if set, only those that have it
	After      string               // if set, only those that come after this id, as of the last sync
	StaleAfter time.Duration        // DefaultStaleAfter if unset
}

// Minions gives each of the minions to take, in the order of ci.CompareIDs, until that returns false.
func (f *Fleet) Minions(ctx context.Context, q Query, take func(ci.FleetMinion) bool) error {
	if q.After == "" {
		if err := f.syncs.await(ctx); err != nil {
			return err
		}
	}
	return f.each(ctx, q, take)
}

func (f *Fleet) each(ctx context.Context, q Query, take func(ci.FleetMinion) bool) error {
	r, err := f.rules(ctx, q.StaleAfter)
	if err != nil {
		return err
	}
	all, err := f.store.Standings(ctx)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(s store.Standing) bool {
		return q.Wants != nil && !q.Wants(s.ID) || q.After != "" && ci.CompareIDs(s.ID, q.After) <= 0
	})
	slices.SortFunc(all, func(a, b store.Standing) int { return ci.CompareIDs(a.ID, b.ID) })
	for _, s := range all {
		if s.Failing && cmp.Or(q.Status, ci.Failed) == ci.Failed {
			if s, err = f.store.Standing(ctx, s.ID); errors.Is(err, store.ErrNotFound) {
				continue
			} else if err != nil {
				return err
			}
		}
		if m := r.minion(s); cmp.Or(q.Status, m.Status) == m.Status && !take(m) {
			break
		}
	}
	return nil
}

// History gives a minion with one page of its history. Only the first page waits for a sync.
func (f *Fleet) History(ctx context.Context, q store.HistoryQuery, staleAfter time.Duration) (h ci.History, err error) {
	if q.Cursor == "" {
		if err := f.syncs.await(ctx); err != nil {
			return h, err
		}
	}
	r, err := f.rules(ctx, staleAfter)
	if err != nil {
		return h, err
	}
	if h.Entries, h.Next, err = f.store.History(ctx, q); err != nil {
		return h, err
	}
	switch s, err := f.store.Standing(ctx, q.Minion); {
	case err == nil:
		h.FleetMinion = r.minion(s)
	case !errors.Is(err, store.ErrNotFound):
		return h, err
	case len(h.Entries) == 0:
		return h, ErrNoMinion
	}
	h.ID = q.Minion
	return h, nil
}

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
	_, err := f.store.Record(ctx, []store.Watched{{Minion: minion, Function: now.Format(time.RFC3339Nano), Entry: entry, Apply: func(s *store.Standing) {
		wasLatest := slices.ContainsFunc(s.Failures, func(failure store.Failure) bool { return dismissed(failure) && !failure.At.Before(s.LastSeen) })
		if s.Failures = slices.DeleteFunc(s.Failures, dismissed); len(s.Failures) == 0 {
			s.Since = now
		}
		if wasLatest { // a failed result must not become the proof of a pass, now or at the next dismissal
			s.LastSeen = time.Time{}
			for _, failure := range s.Failures {
				if failure.At.After(s.LastSeen) {
					s.LastSeen = failure.At
				}
			}
		}
	}}})
	return err
}

// rules are what a status depends on besides the minion's own standing.
type rules struct {
	now        time.Time
	staleAfter time.Duration
	missed     time.Time // when results were last lost
	trouble    error     // why results may be waiting to be read
}

func (f *Fleet) rules(ctx context.Context, staleAfter time.Duration) (rules, error) {
	r := rules{now: time.Now(), staleAfter: cmp.Or(staleAfter, DefaultStaleAfter), trouble: f.syncs.lastTrouble()}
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
	case r.trouble != nil:
		m.Since = time.Time{}
		m.Reason = ci.CodeNotWatched.Because("It has passed, but saltproof cannot tell whether that is its latest result: %v", r.trouble)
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
