package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// Update is what one Save changes in a run.
type Update struct {
	Run        *ci.Run // nil leaves it as it is
	Checkpoint []byte  // what a later owner resumes from; nil leaves it as it is
	// Amendments are numbered parts of the checkpoint that have changed since. Each replaces the one
	// with its number, and a new Checkpoint replaces all earlier ones.
	Amendments map[int][]byte
	Journal    [][]byte    // sealed records to append, which Store.Journal gives a later owner
	Discard    []ci.Result // deleted by what identifies a result, before Results are stored
	Results    []ci.Result // each replaces the stored one that is identified alike
	Events     []ci.Event
	JIDs       []string // of jobs that are the run's own, which the fleet must know before they return
	Notify     []string // the destinations to tell, if Run is finished or awaits an approval
}

// Save stores an update, all of it or none, and extends the lease. It returns once that is durable.
// A finished run loses its lease, sealed secrets, checkpoint and journal, and never changes again.
//
// After an error the same update may be saved again, also with more added at its end. If it did
// commit, its journal records are there twice; if it also finished the run, the answer is ErrLeaseLost.
// Save makes such a second attempt itself if a transaction that it shared with other saves fails.
func (s *Store) Save(ctx context.Context, lease Lease, update Update) error {
	// Encoding costs more than storing, so it is done before others have to wait.
	v, err := newSave(lease, update)
	if err == nil {
		err = s.saves.do(ctx, v)
	}
	if err == nil && v.leaseLost {
		err = ErrLeaseLost
	}
	return wrapError("save run "+lease.RunID, err)
}

// save is an update with its rows encoded.
type save struct {
	lease            Lease
	update           Update
	stored           storedRun
	results, minions [][]any
	events           [][]byte

	leaseLost bool
}

func newSave(lease Lease, update Update) (v *save, err error) {
	v = &save{lease: lease, update: update}
	if run := update.Run; run != nil {
		if run.ID != lease.RunID {
			return nil, fmt.Errorf("the update is for another run, %q", run.ID)
		}
		if v.stored, err = encodeRun(*run); err != nil {
			return nil, err
		}
		if v.finishes() {
			v.minions = minionRows(listsOf(*run))
		}
	}
	if v.results, err = resultRows(update.Results); err != nil {
		return nil, err
	}
	v.events, err = encodeEvents(update.Events)
	return v, err
}

func (v *save) finishes() bool { return v.update.Run != nil && v.update.Run.Status.Finished() }

func (s *Store) commitSaves(ctx context.Context, saves []*save) error {
	leases, ids := make([]Lease, len(saves)), make([]string, len(saves))
	for i, v := range saves {
		leases[i], ids[i] = v.lease, v.lease.RunID
	}
	if slices.ContainsFunc(saves, (*save).finishes) {
		defer s.erased.Store(true)
	}
	return s.writeAndNotify(ctx, ids, func(ctx context.Context, tx *sql.Tx) error {
		held, err := s.lockLeases(ctx, tx, leases...)
		if err != nil {
			return err
		}
		for _, v := range saves {
			run, holds := held[v.lease]
			v.leaseLost = !holds
			if v.leaseLost {
				continue
			}
			if err := s.putSave(ctx, tx, run, v); err != nil {
				return err
			}
			if v.finishes() {
				delete(held, v.lease)
			}
		}
		return nil
	})
}

func (s *Store) putSave(ctx context.Context, tx *sql.Tx, run int64, v *save) error {
	if err := discardResults(ctx, tx, run, v.update.Discard); err != nil {
		return err
	}
	if err := putResults(ctx, tx, run, v.results); err != nil {
		return err
	}
	if err := appendEvents(ctx, tx, run, v.events); err != nil {
		return err
	}
	if err := putJIDs(ctx, tx, run, v.update.JIDs); err != nil {
		return err
	}
	if v.update.Run != nil {
		if err := s.putRun(ctx, tx, run, v.update.Run.Status, v.stored); err != nil {
			return err
		}
	}
	if v.update.Run != nil && !v.finishes() {
		if err := s.enqueueApproval(ctx, tx, run, *v.update.Run, v.update.Notify); err != nil {
			return err
		}
	}
	if v.finishes() {
		if _, err := tx.ExecContext(ctx, `DELETE FROM leases WHERE run = $1`, run); err != nil {
			return err
		}
		if err := putMinions(ctx, tx, run, v.minions); err != nil {
			return err
		}
		return s.enqueue(ctx, tx, run, "", v.update.Notify)
	}
	if err := appendJournal(ctx, tx, run, v.update.Journal); err != nil {
		return err
	}
	return putCheckpoint(ctx, tx, run, v.update.Checkpoint, v.update.Amendments)
}

func (s *Store) putRun(ctx context.Context, tx *sql.Tx, run int64, status ci.Status, stored storedRun) error {
	set := "status = $2, head = $3, minion_ids = $4, fleet = $5"
	if status.Finished() {
		set += ", finished_at = " + s.now
	}
	_, err := tx.ExecContext(ctx, `UPDATE runs SET `+set+` WHERE seq = $1`, run, string(status), stored.head, stored.minionIDs, stored.fleet)
	return err
}
