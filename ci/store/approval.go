package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// Approve stores an approval for the run's owner, who sees it on Renew. An approval of the start also
// puts the run last in the queue for its lock. The first approval of a point stands; a later one
// changes nothing, and stored is false. It gives ErrNotAwaiting unless the run is waiting at that point.
func (s *Store) Approve(ctx context.Context, runID string, point ci.ApprovalPoint, by string) (stored bool, err error) {
	err = s.answerWait(ctx, runID, func(ctx context.Context, tx *sql.Tx, w approvalWait) error {
		switch {
		case !w.canceled && w.approved == point:
			return nil
		case w.canceled || w.open != point || point == "":
			return ErrNotAwaiting
		}
		set, args := "approved_point = $2, approved_by = $3", []any{runID, string(point), []byte(by)}
		if point == ci.ApproveStart {
			set, args = set+", lock_name = $4, lock_turn = "+lastTurn("$4"), append(args, keyOrNull(w.lock))
		}
		_, err := tx.ExecContext(ctx, `UPDATE leases SET `+set+` WHERE id = $1`, args...)
		stored = err == nil
		return err
	})
	return stored && err == nil, wrapError("store an approval", err)
}

// TurnDown requests a cancel, but only of a run that is waiting for an approval and has not been given
// it; otherwise it gives ErrNotAwaiting. It gives the point of that wait, or "" if the run is being
// canceled already.
func (s *Store) TurnDown(ctx context.Context, runID, by string) (point ci.ApprovalPoint, err error) {
	err = s.answerWait(ctx, runID, func(ctx context.Context, tx *sql.Tx, w approvalWait) error {
		switch {
		case w.canceled:
			return nil
		case w.open == "":
			return ErrNotAwaiting
		}
		point = w.open
		_, err := tx.ExecContext(ctx, `UPDATE leases SET cancel_by = $2, cancel_force = $3 WHERE id = $1`, runID, []byte(by), false)
		return err
	})
	return point, wrapError("turn a run down", err)
}

// Answered reports whether a run has finished, is being canceled, or was last approved at this point. The
// run itself shows an approval or a cancel only once its owner has taken that up.
func (s *Store) Answered(ctx context.Context, runID string, point ci.ApprovalPoint) (answered bool, err error) {
	err = s.row(ctx, `SELECT NOT EXISTS (SELECT 1 FROM leases WHERE id = $1 AND cancel_by IS NULL AND COALESCE(approved_point, '') <> $2)`,
		[]any{validText(runID), string(point)}, &answered)
	return answered, wrapError("look up an approval", err)
}

// approvalWait is what an answer to an unfinished run's wait depends on.
type approvalWait struct {
	open     ci.ApprovalPoint // where the run waits, unless that has its approval or the time is up
	approved ci.ApprovalPoint // the latest, which the owner may not have taken up yet
	canceled bool
	lock     string
}

// answerWait calls answer in a transaction that keeps out other approvals and cancels of the run.
func (s *Store) answerWait(ctx context.Context, runID string, answer func(context.Context, *sql.Tx, approvalWait) error) error {
	return s.writeAndNotify(ctx, []string{signalTopic}, func(ctx context.Context, tx *sql.Tx) error {
		if err := s.lockQueues(ctx, tx); err != nil {
			return err
		}
		var w approvalWait
		var number int64
		err := tx.QueryRowContext(ctx, `SELECT run, COALESCE(approved_point, ''), cancel_by IS NOT NULL FROM leases WHERE id = $1`+s.forUpdate,
			validText(runID)).Scan(&number, &w.approved, &w.canceled)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrNotAwaiting
		}
		if err != nil {
			return err
		}
		var stored storedRun
		if err := tx.QueryRowContext(ctx, `SELECT head FROM runs WHERE seq = $1`, number).Scan(&stored.head); err != nil {
			return err
		}
		run, err := stored.decodeHead()
		if err != nil {
			return err
		}
		if awaited, waits := run.Awaited(); waits && awaited.Point != w.approved && !time.Now().After(awaited.Until) {
			w.open = awaited.Point
		}
		w.lock = run.Request.Lock
		return answer(ctx, tx, w)
	})
}
