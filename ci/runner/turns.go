package runner

import "context"

// turnStore is the part of the store by which runs take turns, at a lock and at busy minions.
type turnStore interface {
	Ahead(ctx context.Context, id string) (string, error)
	JustAhead(ctx context.Context, id string) (string, error)
	Watch(id string) (changed <-chan struct{}, stop func())
	FirstInLine(ctx context.Context, id string, busy []string) ([]string, error)
}

// awaitLock is called twice for a run that must wait. With no holder known it answers at once: the
// holder, or "" if the lock is this run's. With one known it waits for the lock. It watches only the
// run just ahead, so that a run's end wakes one other and not the whole queue. The store tells
// readers who holds the lock meanwhile.
func (s *runRows) awaitLock(ctx context.Context, known string) (holder string, err error) {
	if known == "" {
		return s.ahead(ctx, s.store.Ahead)
	}
	previous, err := s.ahead(ctx, s.store.JustAhead)
	for err == nil && previous != "" {
		previous, err = s.awaitEnd(ctx, previous)
	}
	return "", err
}

// awaitEnd waits until previous is no longer just ahead, and gives the run that is, if any.
func (s *runRows) awaitEnd(ctx context.Context, previous string) (string, error) {
	changed, stop := s.store.Watch(previous)
	defer stop()
	for {
		if now, err := s.ahead(ctx, s.store.JustAhead); err != nil || now != previous {
			return now, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

func (s *runRows) ahead(ctx context.Context, ask func(context.Context, string) (string, error)) (id string, err error) {
	err = s.retry(ctx, func() (err error) {
		id, err = ask(ctx, s.lease.RunID)
		return err
	})
	return id, err
}

// notClaimedByOlderRuns leaves out the busy minions that an older run, on any replica, is waiting
// for too. If the database cannot say, it is better to go out of turn than not at all.
func (s *runRows) notClaimedByOlderRuns(ctx context.Context, busy []string) []string {
	free, err := s.store.FirstInLine(ctx, s.lease.RunID, busy)
	if err != nil {
		return busy
	}
	return free
}
