package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/machine"
	"github.com/saltproof/saltproof/ci/store"
)

// turnStore is the part of the store by which runs take turns, at a lock and at busy minions.
type turnStore interface {
	Ahead(ctx context.Context, id string) (string, error)
	Watch(id string) (changed <-chan struct{}, stop func())
	List(ctx context.Context, filter store.Filter) (runs []ci.Run, next string, err error)
	Get(ctx context.Context, id string) (ci.Run, error)
}

// awaitLock gives the run that is first under this run's lock, or "" if this one is, once that is
// no longer the known one.
func (s *runRows) awaitLock(ctx context.Context, known string) (ahead string, err error) {
	changed, stop := s.store.Watch(known)
	defer stop()
	for {
		err = s.retry(ctx, func() (err error) {
			ahead, err = s.store.Ahead(ctx, s.lease.RunID)
			return err
		})
		if err != nil || ahead == "" || ahead != known {
			return ahead, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// notClaimedByOlderRuns leaves out the busy minions that an older run, on any replica, is waiting
// for too. If the database cannot say, it is better to go out of turn than not at all.
func (s *runRows) notClaimedByOlderRuns(ctx context.Context, busy []string) []string {
	free := slices.Clone(busy)
	running, _, _ := s.store.List(ctx, store.Filter{Status: ci.Running, Limit: store.MaxLimit})
	for _, rival := range running {
		if len(free) == 0 || rival.ID >= s.lease.RunID { // ids begin with their time
			continue
		}
		rival, _ = s.store.Get(ctx, rival.ID) // a listed run has no minions
		current := cmp.Or(rival.Finally, &rival.Outcome)
		free = slices.DeleteFunc(free, func(id string) bool {
			m, _ := current.Minion(id)
			return machine.WaitsForTurn(m)
		})
	}
	return free
}
