package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// lockHolder is the SQL for what Ahead gives, in a query of the table runs.
const lockHolder = `(SELECT (SELECT id FROM leases WHERE lock_name = ours.lock_name AND lock_turn < ours.lock_turn ORDER BY lock_turn LIMIT 1)
	FROM leases AS ours WHERE ours.run = runs.seq)`

// lastTurn is the SQL for the place behind all the runs that hold or wait for a lock. It needs lockQueues.
func lastTurn(lock string) string {
	return `(SELECT coalesce(max(lock_turn), 0) + 1 FROM leases WHERE lock_name = ` + lock + `)`
}

// lockQueues keeps other transactions from adding a run, or giving one a turn, until this one ends.
func (s *Store) lockQueues(ctx context.Context, tx *sql.Tx) (err error) {
	if s.serializeCreates != "" {
		_, err = tx.ExecContext(ctx, s.serializeCreates)
	}
	return err
}

// Ahead gives the first unfinished run with the same lock that asked for it earlier, or "" if the lock
// is this run's. A run that is not unfinished is in no queue, and gets ErrLeaseLost.
func (s *Store) Ahead(ctx context.Context, runID string) (id string, err error) {
	return s.firstAhead(ctx, runID, "lock_turn")
}

// JustAhead is like Ahead, but gives the last of those runs.
func (s *Store) JustAhead(ctx context.Context, runID string) (id string, err error) {
	return s.firstAhead(ctx, runID, "lock_turn DESC")
}

func (s *Store) firstAhead(ctx context.Context, runID, order string) (string, error) {
	var ahead sql.NullString
	err := s.row(ctx, `
		SELECT (SELECT id FROM leases WHERE lock_name = ours.lock_name AND lock_turn < ours.lock_turn ORDER BY `+order+` LIMIT 1)
		FROM leases AS ours WHERE id = $1`, []any{validText(runID)}, &ahead)
	if errors.Is(err, ErrNotFound) {
		return "", ErrLeaseLost
	}
	return ahead.String, wrapError("look for runs with the same lock", err)
}

// waitsForTurn gives the value of the column busy.
func waitsForTurn(m ci.Minion) bool {
	return m.Status == ci.Pending && m.ReasonCode() == ci.CodeBusy
}

// FirstInLine gives those of a run's busy minions that no older unfinished run is waiting for. It
// goes by the saved results that are pending with the reason busy, this run's too.
func (s *Store) FirstInLine(ctx context.Context, runID string, busy []string) ([]string, error) {
	taken, err := collect(ctx, s.reader, `
		SELECT minion FROM results AS ours WHERE busy AND run = (SELECT seq FROM runs WHERE id = $1) AND EXISTS (
			SELECT 1 FROM results AS older CROSS JOIN leases
			WHERE older.busy AND older.minion = ours.minion AND older.run < ours.run AND leases.run = older.run)`,
		[]any{validText(runID)}, func(rows *sql.Rows, minion *string) error { return rows.Scan(minion) })
	if err != nil {
		return nil, wrapError("look for runs that wait for the same minions", err)
	}
	slices.Sort(taken)
	return slices.DeleteFunc(slices.Clone(busy), func(id string) bool {
		_, found := slices.BinarySearch(taken, string(key(id)))
		return found
	}), nil
}
