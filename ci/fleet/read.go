package fleet

import (
	"context"
	"errors"
	"slices"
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

func (q Query) wantsStatus(status ci.Status) bool { return q.Status == "" || q.Status == status }

// Minions gives each of the minions to take, in the order of ci.CompareIDs, until that returns false.
func (f *Fleet) Minions(ctx context.Context, q Query, take func(ci.FleetMinion) bool) error {
	if q.After == "" {
		if err := f.syncs.await(ctx); err != nil {
			return err
		}
	}
	return f.each(ctx, q, take)
}

// each is Minions without the wait for a sync.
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
		if s.Failing && q.wantsStatus(ci.Failed) { // Standings leaves the failures out
			s, err = f.store.Standing(ctx, s.ID)
			if errors.Is(err, store.ErrNotFound) {
				continue
			}
			if err != nil {
				return err
			}
		}
		m := r.minion(s)
		if q.wantsStatus(m.Status) && !take(m) {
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
