package runner

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/machine"
	"github.com/saltproof/saltproof/ci/store"
)

// runStore is what the shell needs of a *store.Store. The simulation has another.
type runStore interface {
	Create(ctx context.Context, n store.New) (run ci.Run, lease store.Lease, joined bool, err error)
	Save(ctx context.Context, lease store.Lease, update store.Update) error
	Results(ctx context.Context, id, minion string) ci.Results
	Journal(ctx context.Context, id string) iter.Seq2[[]byte, error]
	Amendments(ctx context.Context, id string) ([][]byte, error)
	leaseStore
	turnStore
}

// runRows reads and writes one run's rows, under its lease. Its methods wait out a database that is
// away or full, and fail only if the run is no longer this owner's or cannot be read.
type runRows struct {
	store  runStore
	sealer sealer
	lease  store.Lease
	notify func(ci.Run) []string
	log    *slog.Logger

	leaseSeen atomic.Pointer[time.Time] // the lease held at this time, or later

	request    ci.Request
	run        *ci.Run // as it was last stored, or later
	checkpoint checkpoint.Writer
	finished   bool

	backlog    sync.WaitGroup
	backlogErr error
}

func unreadable(err error) error { return fmt.Errorf("%w: %w", store.ErrUnreadable, err) }

// load gives the machine of a run, with all that earlier owners stored of it.
func (s *runRows) load(ctx context.Context, config machine.Config, claimed store.Claimed) (*machine.Machine, error) {
	if claimed.Unreadable != nil {
		return nil, claimed.Unreadable
	}
	order, err := unsealAndDecode(s.sealer, s.lease.RunID, claimed.Sealed, checkpoint.DecodeOrder)
	if err != nil {
		return nil, unreadable(err)
	}
	s.request = order.Request
	var state checkpoint.Run
	if len(claimed.Checkpoint) > 0 {
		if state, err = s.loadCheckpoint(ctx, claimed.Checkpoint); err != nil {
			return nil, err
		}
	}
	m, err := machine.New(config, claimed.Run, order, state, time.Now())
	if err != nil {
		return nil, unreadable(err)
	}
	if claimed.Run.Status == ci.Queued {
		return m, nil
	}
	noDetail := func(ci.Result) bool { return false }
	return m, s.retry(ctx, func() error {
		for result, err := range s.store.Results(ctx, s.lease.RunID, "")(noDetail) {
			if err != nil {
				return err
			}
			m.Recall(result)
		}
		return nil
	})
}

func (s *runRows) loadCheckpoint(ctx context.Context, sealed []byte) (state checkpoint.Run, err error) {
	var records [][]byte
	if err := s.retry(ctx, func() (err error) {
		records, err = s.store.Amendments(ctx, s.lease.RunID)
		return err
	}); err != nil {
		return state, err
	}
	for i, record := range records {
		if records[i], err = s.sealer.unseal(s.lease.RunID, record); err != nil {
			return state, unreadable(err)
		}
	}
	if state, err = unsealAndDecode(s.sealer, s.lease.RunID, sealed, checkpoint.Decode); err != nil {
		return state, unreadable(err)
	}
	if err := state.Amend(records); err != nil {
		return state, unreadable(err)
	}
	return state, nil
}

// save stores an update in one transaction, after all earlier ones. Nothing that is sent depends on
// a backlog, so the next returns are judged while that is stored, and its error comes with the next save.
func (s *runRows) save(ctx context.Context, u machine.Update) error {
	isBacklog := u.Run == nil && u.Checkpoint == nil
	if isBacklog && len(u.Results)+len(u.Journal) == 0 {
		return nil
	}
	if err := s.awaitBacklog(); err != nil {
		return err
	}
	if !isBacklog {
		return s.write(ctx, u)
	}
	s.backlog.Go(func() {
		defer catchPanic(&s.backlogErr)
		s.backlogErr = s.write(ctx, u)
	})
	return nil
}

func (s *runRows) awaitBacklog() (err error) {
	s.backlog.Wait()
	err, s.backlogErr = s.backlogErr, nil
	return err
}

func (s *runRows) write(ctx context.Context, u machine.Update) error {
	update := store.Update{Run: u.Run, Discard: u.Discard, Results: u.Results, Events: u.Events, JIDs: u.JIDs}
	for _, evidence := range u.Journal {
		update.Journal = append(update.Journal, s.sealer.seal(s.lease.RunID, evidence.Encode()))
	}
	if u.Checkpoint != nil {
		whole, amendments, err := s.checkpoint.Changes(u.Checkpoint)
		if err != nil {
			return unreadable(err)
		}
		if whole != nil {
			update.Checkpoint = s.sealer.seal(s.lease.RunID, whole)
		}
		for number, plain := range amendments {
			amendments[number] = s.sealer.seal(s.lease.RunID, plain)
		}
		update.Amendments = amendments
	}
	if isEmpty(update) {
		return nil
	}
	if u.Run != nil {
		s.run, s.finished = u.Run, u.Run.Status.Finished()
		if (s.finished || u.Run.AwaitingApproval) && s.notify != nil {
			update.Notify = s.notify(*u.Run)
		}
	}
	return s.retry(ctx, func() error {
		began := time.Now()
		err := s.store.Save(ctx, s.lease, update)
		if err == nil {
			s.leaseSeen.Store(&began)
		}
		return err
	})
}

func isEmpty(u store.Update) bool {
	return u.Run == nil && len(u.Discard)+len(u.Results)+len(u.Events)+len(u.Journal)+len(u.JIDs)+len(u.Checkpoint)+len(u.Amendments) == 0
}

// replay gives the machine each record of the journal once, and stores what that brings.
func (s *runRows) replay(ctx context.Context, m *machine.Machine) error {
	if err := s.awaitBacklog(); err != nil { // it may hold the journal's last records
		return err
	}
	replayed := 0
	return s.retry(ctx, func() error {
		read := 0
		for record, err := range s.store.Journal(ctx, s.lease.RunID) {
			if err != nil {
				return err
			}
			read++
			if read <= replayed {
				continue
			}
			evidence, err := unsealAndDecode(s.sealer, s.lease.RunID, record, checkpoint.DecodeEvidence)
			if err != nil {
				return unreadable(err)
			}
			replayed = read
			if err := s.save(ctx, m.Replay(&exchange.Round{Now: time.Now()}, evidence)); err != nil {
				return err
			}
		}
		return nil
	})
}

// confirmLease returns once the lease is known to hold for half its time more. The wall clock is
// asked too, since the monotonic one stands still while a machine is suspended.
func (s *runRows) confirmLease(ctx context.Context) error {
	for {
		seen := *s.leaseSeen.Load()
		if max(time.Since(seen), time.Since(seen.Round(0))) < s.store.LeaseTime()/2 {
			return ctx.Err()
		}
		if err := s.retry(ctx, func() error {
			began := time.Now()
			held, err := s.store.Renew(ctx, []store.Lease{s.lease})
			if err == nil && len(held) == 0 {
				return store.ErrLeaseLost
			}
			if err == nil {
				s.leaseSeen.Store(&began)
			}
			return err
		}); err != nil {
			return err
		}
	}
}

// retry waits out a database that is away or full. Nothing is published meanwhile.
func (s *runRows) retry(ctx context.Context, try func() error) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: 2 * time.Second}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := try()
		_, crashed := errors.AsType[crashError](err)
		if crashed || errors.Is(err, store.ErrLeaseLost) || errors.Is(err, store.ErrUnreadable) || errors.Is(err, store.ErrNotFound) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, _ time.Duration) {
		s.log.Warn("the database failed; trying again", "error", err)
	}))
	if stopped, ok := errors.AsType[*backoff.RetryError](err); ok {
		return stopped.LastErr
	}
	return err
}
