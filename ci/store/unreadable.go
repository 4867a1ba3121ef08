package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// unreadable marks the error of decoding a row, if there is one.
func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnreadable, err)
}

// rebuildRun gives what the plain columns say of a run whose row cannot be decoded. If only its
// minions and steps are damaged, the head adds the request and the jobs.
func (s *Store) rebuildRun(ctx context.Context, id string) (ci.Run, error) {
	run := ci.Run{ID: id}
	var stored storedRun
	var status ci.Status
	var created int64
	var finished sql.NullInt64
	var lock []byte
	if err := s.row(ctx, `SELECT caller, name, dry_run, status, coalesce(created_at, finished_at, `+s.now+`), finished_at, lock_name, head
		FROM runs LEFT JOIN leases ON run = seq WHERE runs.id = $1`, []any{id},
		&run.Caller, &run.Request.Name, &run.Request.Test, &status, &created, &finished, &lock, &stored.head); err != nil {
		return ci.Run{}, err
	}
	run.End(status, nil)
	run.CreatedAt, run.Request.Lock = time.UnixMilli(created).UTC(), string(lock)
	if finished.Valid {
		run.FinishedAt = time.UnixMilli(finished.Int64).UTC()
	}
	if head, err := stored.decodeHead(); err == nil {
		run.Request, run.JIDs, run.CreatedAt, run.StartedAt = head.Request, head.JIDs, head.CreatedAt, head.StartedAt
	}
	run.Warnings = []string{"the stored run is damaged in the database, so only a part of it is shown"}
	return withLists(run, runLists{}), nil
}

// damagedResult is served in place of a finished run's result that cannot be decoded. The
// verdict on the minion is kept if only the detail is damaged.
func damagedResult(stored storedResult) ci.Result {
	result, err := stored.decodeHead()
	if err == nil {
		const notice = "the details are damaged in the database, and cannot be shown"
		if result.Reason != nil { // it stands where the failed states would, in notifications too
			result.Reason = result.Reason.Code.Because("%s (%s)", result.Reason.Message, notice)
		} else {
			result.Warnings = append([]string{notice}, result.Warnings...)
		}
		return result
	}
	reason := ci.CodeInternal.Because("this result is damaged in the database, and cannot be shown; the run's verdict was reached before that")
	stage, rollback := strings.CutPrefix(stored.stage, rollbackPrefix)
	stage, wave, _ := strings.Cut(stage, " ")
	return ci.Result{
		Minion:  ci.Minion{ID: stored.minion, Status: ci.Unverified, Reason: reason},
		Finally: stored.finally, Rollback: rollback, Stage: stage, Wave: wave, Step: stored.step,
	}
}
