package store

import (
	"context"
	"database/sql"
	"iter"
)

// A page of the journal ends after this many records, or with the record that reaches this size.
const (
	journalPage      = 256
	journalPageBytes = 4 << 20
)

func appendJournal(ctx context.Context, tx *sql.Tx, run int64, records [][]byte) error {
	if len(records) == 0 {
		return nil
	}
	var last int64
	if err := tx.QueryRowContext(ctx, `SELECT coalesce(max(seq), 0) FROM journal WHERE run = $1`, run).Scan(&last); err != nil {
		return err
	}
	rows := make([][]any, len(records))
	for i, record := range records {
		rows[i] = []any{last + 1 + int64(i), record}
	}
	return insert(ctx, tx, "journal (run, seq, record)", run, rows, "")
}

// Journal reads the records that Save has appended for a run, in order. It reads a page at a time
// and holds no connection in between. A finished run has none. If the run finishes during the
// reading, the last answer is ErrLeaseLost. An unknown run yields ErrNotFound.
func (s *Store) Journal(ctx context.Context, runID string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		if err := s.walkJournal(ctx, runID, yield); err != nil {
			yield(nil, wrapError("read a run's journal", err))
		}
	}
}

type journalRow struct {
	seq    int64
	record []byte
}

func (s *Store) walkJournal(ctx context.Context, runID string, yield func([]byte, error) bool) error {
	run, err := s.runNumber(ctx, runID)
	if err != nil {
		return err
	}
	var last journalRow
	for {
		page, err := s.journalAfter(ctx, run, last.seq)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			break
		}
		for _, last = range page {
			if !yield(last.record, nil) {
				return nil
			}
		}
	}
	// A journal that was deleted meanwhile must not look like a shorter one.
	var exists bool
	err = s.row(ctx, `SELECT EXISTS (SELECT 1 FROM journal WHERE run = $1)`, []any{run}, &exists)
	if err == nil && last.seq > 0 && !exists {
		return ErrLeaseLost
	}
	return err
}

func (s *Store) journalAfter(ctx context.Context, run, after int64) ([]journalRow, error) {
	// Both databases know the length of a record without reading it.
	return collect(ctx, s.reader, `
		WITH sizes AS (SELECT seq, coalesce(length(record), 0) AS size FROM journal WHERE run = $1 AND seq > $2 ORDER BY seq LIMIT $3),
			starts AS (SELECT seq, sum(size) OVER (ORDER BY seq) - size AS start FROM sizes)
		SELECT seq, record FROM journal
		WHERE run = $1 AND seq > $2 AND seq <= (SELECT max(seq) FROM starts WHERE start < $4) ORDER BY seq`,
		[]any{run, after, journalPage, journalPageBytes},
		func(rows *sql.Rows, r *journalRow) error { return rows.Scan(&r.seq, &r.record) })
}
