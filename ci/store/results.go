package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/saltproof/saltproof/ci"
)

const (
	resultKey   = "is_finally, stage, step, minion"
	resultsPage = 256
)

// resultRows encodes results. Of two with one key the later wins, since PostgreSQL refuses to
// upsert a row twice in one statement.
func resultRows(results []ci.Result) ([][]any, error) {
	type identity struct {
		finally   bool
		stage, id string
		step      int
	}
	seen := make(map[identity]bool, len(results))
	rows := make([][]any, 0, len(results))
	for _, r := range slices.Backward(results) {
		id := identity{r.Finally, stageOf(r), r.ID, r.Step}
		if seen[id] {
			continue
		}
		seen[id] = true
		head, detail, err := encodeResult(r)
		if err != nil {
			return nil, err
		}
		rows = append(rows, append(keyOf(r), head, detail, protobufDetail, waitsForTurn(r.Minion)))
	}
	slices.Reverse(rows)
	return rows, nil
}

// keyOf gives the values of the columns in resultKey.
func keyOf(r ci.Result) []any { return []any{r.Finally, key(stageOf(r)), r.Step, key(r.ID)} }

// stageOf gives the column stage, which also tells the rollback's results from the work's, and one
// wave's from another's. The rollback's sort last.
func stageOf(r ci.Result) string {
	switch {
	case r.Rollback:
		return rollbackPrefix + r.Stage
	case r.Wave != "":
		return r.Stage + " " + r.Wave
	}
	return r.Stage
}

const rollbackPrefix = "~"

// isResult selects one row by its key and its run.
const isResult = "is_finally = $1 AND stage = $2 AND step = $3 AND minion = $4 AND run = $5"

func discardResults(ctx context.Context, tx *sql.Tx, run int64, results []ci.Result) error {
	for _, r := range results {
		if _, err := tx.ExecContext(ctx, `DELETE FROM results WHERE `+isResult, append(keyOf(r), run)...); err != nil {
			return err
		}
	}
	return nil
}

func putResults(ctx context.Context, tx *sql.Tx, run int64, rows [][]any) error {
	return insert(ctx, tx, "results (run, "+resultKey+", head, detail, detail_version, busy)", run, rows, "ON CONFLICT (run, "+resultKey+`)
		DO UPDATE SET head = excluded.head, detail = excluded.detail, detail_version = excluded.detail_version, busy = excluded.busy`)
}

// Results reads a run's results, or only one minion's. It reads a page at a time and holds no
// connection in between, so a slow reader costs nothing. An unknown run yields ErrNotFound.
//
// A row that cannot be decoded yields ErrUnreadable while the run is unfinished, since a verdict
// may depend on it. Afterwards it yields a result that says so, and the reading goes on.
func (s *Store) Results(ctx context.Context, id, minion string) ci.Results {
	return func(detailed func(ci.Result) bool) iter.Seq2[ci.Result, error] {
		return func(yield func(ci.Result, error) bool) {
			if err := s.walkResults(ctx, id, minion, detailed, yield); err != nil {
				yield(ci.Result{}, wrapError("read a run's results", err))
			}
		}
	}
}

func (r storedResult) key() []any { return []any{r.finally, []byte(r.stage), r.step, []byte(r.minion)} }

func (s *Store) walkResults(ctx context.Context, id, minion string, detailed func(ci.Result) bool, yield func(ci.Result, error) bool) error {
	run, err := s.runNumber(ctx, id)
	if err != nil {
		return err
	}
	for after := (storedResult{step: -1}); ; {
		page, err := s.resultsAfter(ctx, run, minion, after)
		if err != nil {
			return err
		}
		for _, after = range page { // its last row is where the next page begins
			result, err := after.decodeHead()
			if err == nil && (detailed == nil || detailed(result)) {
				result, err = s.wholeResult(ctx, run, after)
			}
			if errors.Is(err, ErrUnreadable) {
				result, err = s.replaceDamaged(ctx, id, after, err)
			}
			if err != nil || !yield(result, nil) {
				return err
			}
		}
		if len(page) < resultsPage {
			// A run that was pruned meanwhile must not look like one with fewer results.
			_, err := s.runNumber(ctx, id)
			return err
		}
	}
}

func (s *Store) replaceDamaged(ctx context.Context, id string, stored storedResult, damage error) (ci.Result, error) {
	_, status, err := s.Peek(ctx, id)
	if err != nil || !status.Finished() {
		return ci.Result{}, cmp.Or(err, fmt.Errorf("the result of %q: %w", stored.minion, damage))
	}
	s.log.Warn("a stored result cannot be read", "run", id, "minion", stored.minion, "error", damage)
	return damagedResult(stored), nil
}

func (s *Store) resultsAfter(ctx context.Context, run int64, minion string, after storedResult) ([]storedResult, error) {
	args := params{run, resultsPage}
	where := "run = $1 AND (" + resultKey + ") > (" + args.add(after.key()...) + ")"
	if minion != "" {
		where += " AND minion = " + args.add(key(minion))
	}
	return collect(ctx, s.reader, `SELECT `+resultKey+`, head FROM results WHERE `+where+` ORDER BY `+resultKey+` LIMIT $2`, args,
		func(rows *sql.Rows, r *storedResult) error {
			return rows.Scan(&r.finally, &r.stage, &r.step, &r.minion, &r.head)
		})
}

// wholeResult reads the head again with the detail: an unfinished run may have replaced both.
func (s *Store) wholeResult(ctx context.Context, run int64, r storedResult) (result ci.Result, err error) {
	var detail []byte
	var version int
	if err := s.row(ctx, `SELECT head, detail, detail_version FROM results WHERE `+isResult, append(r.key(), run), &r.head, &detail, &version); err != nil {
		return result, err
	}
	if result, err = r.decodeHead(); err != nil {
		return result, err
	}
	result.Detail, err = decodeDetail(version, detail)
	return result, unreadable(err)
}

// runNumber gives the number by which other tables know a run.
func (s *Store) runNumber(ctx context.Context, id string) (run int64, err error) {
	err = s.row(ctx, `SELECT seq FROM runs WHERE id = $1`, []any{validText(id)}, &run)
	return run, err
}
