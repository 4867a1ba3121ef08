package store

import (
	"context"
	"database/sql"
	"maps"
	"slices"
)

func putCheckpoint(ctx context.Context, tx *sql.Tx, run int64, whole []byte, amendments map[int][]byte) error {
	if whole != nil {
		if _, err := tx.ExecContext(ctx, `UPDATE handovers SET checkpoint = $2 WHERE run = $1`, run, whole); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM amendments WHERE run = $1`, run); err != nil {
			return err
		}
	}
	var rows [][]any
	for _, part := range slices.Sorted(maps.Keys(amendments)) {
		rows = append(rows, []any{part, amendments[part]})
	}
	return insert(ctx, tx, "amendments (run, part, record)", run, rows, "ON CONFLICT (run, part) DO UPDATE SET record = excluded.record")
}

// Amendments reads, in the order of their numbers, the amendments to a claimed run's checkpoint.
func (s *Store) Amendments(ctx context.Context, runID string) ([][]byte, error) {
	records, err := collect(ctx, s.reader, `SELECT record FROM amendments WHERE run = (SELECT seq FROM runs WHERE id = $1) ORDER BY part`,
		[]any{validText(runID)}, func(rows *sql.Rows, record *[]byte) error { return rows.Scan(record) })
	return records, wrapError("read a run's checkpoint", err)
}
