package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// withWriter runs work once this caller may write.
func (s *Store) withWriter(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	if err := ctx.Err(); err != nil {
		return err
	}
	if s.writeLock == nil {
		return work(ctx)
	}
	select {
	case s.writeLock <- struct{}{}:
		defer func() { <-s.writeLock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// A local write ends soon anyway, and watching a context costs a goroutine for each statement.
	return work(context.WithoutCancel(ctx))
}

// write runs work in one durable transaction.
func (s *Store) write(ctx context.Context, work func(context.Context, *sql.Tx) error) error {
	return s.withWriter(ctx, func(ctx context.Context) error {
		tx, err := s.writer.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // it follows a commit, or an error that says more
		if err := work(ctx, tx); err != nil {
			return err
		}
		return tx.Commit()
	})
}

// exec runs one statement as a transaction of its own, and counts the rows that it changed.
func (s *Store) exec(ctx context.Context, statement string, args ...any) (changed int64, err error) {
	err = s.withWriter(ctx, func(ctx context.Context) error {
		result, err := s.writer.ExecContext(ctx, statement, args...)
		if err == nil {
			changed, err = result.RowsAffected()
		}
		return err
	})
	return changed, err
}

// row reads one row. Having none is ErrNotFound.
func (s *Store) row(ctx context.Context, query string, args []any, into ...any) error {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	err := s.reader.QueryRowContext(ctx, query, args...).Scan(into...)
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	return err
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// collect reads every row of a query, and has let go of the connection when it returns.
func collect[T any](ctx context.Context, db querier, query string, args []any, scan func(*sql.Rows, *T) error) ([]T, error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		var one T
		if err := scan(rows, &one); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

// params gathers the arguments of a statement that is put together piece by piece.
type params []any

// add gives the placeholders of values, separated by commas.
func (p *params) add(values ...any) string {
	marks := make([]string, len(values))
	for i, value := range values {
		*p = append(*p, value)
		marks[i] = "$" + strconv.Itoa(len(*p))
	}
	return strings.Join(marks, ",")
}

// insert adds rows that belong to a run, several to a statement to save round trips.
func insert(ctx context.Context, tx *sql.Tx, into string, run int64, rows [][]any, onConflict string) error {
	for chunk := range slices.Chunk(rows, 25) {
		args := params{run}
		tuples := make([]string, len(chunk))
		for i, row := range chunk {
			tuples[i] = "($1," + args.add(row...) + ")"
		}
		if _, err := tx.ExecContext(ctx, "INSERT INTO "+into+" VALUES "+strings.Join(tuples, ",")+" "+onConflict, args...); err != nil {
			return err
		}
	}
	return nil
}

// key is foreign text as an indexed column holds it. PostgreSQL takes neither NUL nor invalid
// UTF-8 as text, and indexes no value of more than about 2,700 bytes.
func key(text string) []byte {
	const longest = 512
	if len(text) <= longest {
		return []byte(text)
	}
	digest := sha256.Sum256([]byte(text))
	return append([]byte(text[:longest]), digest[:]...)
}

// keyOrNull is key for a column that is NULL when there is no text.
func keyOrNull(text string) any {
	if text == "" {
		return nil
	}
	return key(text)
}

// validText lets a mistyped run id or status be compared with a text column, where it matches nothing.
func validText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
