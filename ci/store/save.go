package store

import (
	"context"
	"database/sql"
	"fmt"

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
	Discard    []ci.Result // deleted by Finally, Stage, Step and ID, before Results are stored
	Results    []ci.Result // each replaces a stored one with the same Finally, Stage, Step and ID
	Events     []ci.Event
	Notify     []string // the webhooks to tell, if Run is finished
}

// Save stores an update in one durable transaction and extends the lease. A finished run loses
// its lease, sealed secrets, checkpoint and journal, and never changes again.
//
// After an error the same update may be saved again, also with more added at its end. If it did
// commit, its journal records are there twice; if it also finished the run, the answer is ErrLeaseLost.
func (s *Store) Save(ctx context.Context, lease Lease, update Update) (err error) {
	defer func() { err = wrapError("save run "+lease.RunID, err) }()
	// Encoding costs more than storing, so it is done before others have to wait.
	var stored storedRun
	if update.Run != nil {
		if update.Run.ID != lease.RunID {
			return fmt.Errorf("the update is for another run, %q", update.Run.ID)
		}
		if stored, err = encodeRun(*update.Run); err != nil {
			return err
		}
	}
	results, err := resultRows(update.Results)
	if err != nil {
		return err
	}
	events, err := encodeEvents(update.Events)
	if err != nil {
		return err
	}
	finished := update.Run != nil && update.Run.Status.Finished()
	if finished {
		defer s.erased.Store(true)
	}
	return s.writeAndNotify(ctx, lease.RunID, func(ctx context.Context, tx *sql.Tx) error {
		run, err := s.lockLease(ctx, tx, lease)
		if err != nil {
			return err
		}
		if err := discardResults(ctx, tx, run, update.Discard); err != nil {
			return err
		}
		if err := putResults(ctx, tx, run, results); err != nil {
			return err
		}
		if err := appendEvents(ctx, tx, run, events); err != nil {
			return err
		}
		if update.Run != nil {
			if err := s.putRun(ctx, tx, run, update.Run.Status, stored); err != nil {
				return err
			}
		}
		if finished {
			if _, err := tx.ExecContext(ctx, `DELETE FROM leases WHERE run = $1`, run); err != nil {
				return err
			}
			return s.enqueue(ctx, tx, run, update.Notify)
		}
		if err := appendJournal(ctx, tx, run, update.Journal); err != nil {
			return err
		}
		return putCheckpoint(ctx, tx, run, update.Checkpoint, update.Amendments)
	})
}

func (s *Store) putRun(ctx context.Context, tx *sql.Tx, run int64, status ci.Status, stored storedRun) error {
	set := "status = $2, head = $3, minion_ids = $4, fleet = $5"
	if status.Finished() {
		set += ", finished_at = " + s.now
	}
	_, err := tx.ExecContext(ctx, `UPDATE runs SET `+set+` WHERE seq = $1`, run, string(status), stored.head, stored.minionIDs, stored.fleet)
	return err
}
