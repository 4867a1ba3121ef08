package store

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// A run is found by minion in one of two ways. While it is unfinished, its minions change with every
// save and few runs are, so they are one text in its row. With its verdict they go into run_minions.

func minionIDs(f fleet) string {
	var ids []byte
	for _, minions := range [][]ci.Minion{f.Minions, f.FinallyMinions} {
		for _, minion := range minions {
			ids = appendMinionID(ids, minion.ID)
		}
	}
	return string(ids)
}

// appendMinionID writes an id so that it is found in a list of them only as a whole.
func appendMinionID(list []byte, id string) []byte {
	return strconv.AppendQuoteToASCII(append(list, '\n'), id)
}

// minionRows gives the rows of run_minions, one for each minion.
func minionRows(f fleet) (rows [][]any) {
	byID := make(map[string][]any, len(f.Minions))
	for part, minions := range [][]ci.Minion{f.Minions, f.FinallyMinions} {
		for _, m := range minions {
			if byID[m.ID] == nil {
				byID[m.ID] = []any{key(m.ID), nil, nil}
				rows = append(rows, byID[m.ID])
			}
			byID[m.ID][1+part] = string(m.Status)
		}
	}
	return rows
}

func putMinions(ctx context.Context, tx *sql.Tx, run int64, rows [][]any) error {
	return insert(ctx, tx, "run_minions (run, minion, work_status, finally_status)", run, rows, "")
}

// putFormat1Minions fills run_minions for the runs that finished in format 1.
func putFormat1Minions(ctx context.Context, tx *sql.Tx) error {
	type row struct {
		seq int64
		storedRun
	}
	for last := (row{}); ; {
		// A page is small, since PostgreSQL ends a transaction that is idle while it is decoded.
		page, err := collect(ctx, tx, `SELECT seq, minion_ids, fleet FROM runs WHERE seq > $1 AND status NOT IN ('queued', 'running') ORDER BY seq LIMIT 50`,
			[]any{last.seq}, func(rows *sql.Rows, r *row) error { return rows.Scan(&r.seq, &r.minionIDs, &r.fleet) })
		if err != nil || len(page) == 0 {
			return err
		}
		for _, last = range page {
			if err := putMinions(ctx, tx, last.seq, minionRows(format1Minions(last.storedRun))); err != nil {
				return err
			}
		}
	}
}

// format1Minions takes the ids from minion_ids, by which format 1 found a run: JSON mends an id that is
// not UTF-8, and the fleet may be damaged. In that case the minions are Unverified.
func format1Minions(stored storedRun) fleet {
	var minions []ci.Minion
	for line := range strings.SplitSeq(stored.minionIDs, "\n") {
		if id, err := strconv.Unquote(line); err == nil {
			minions = append(minions, ci.Minion{ID: id, Status: ci.Unverified})
		}
	}
	f, err := decodeFleet(stored.fleet)
	if err != nil || len(f.Minions)+len(f.FinallyMinions) != len(minions) {
		return fleet{Minions: minions}
	}
	for i, m := range slices.Concat(f.Minions, f.FinallyMinions) {
		minions[i].Status = m.Status
	}
	return fleet{Minions: minions[:len(f.Minions)], FinallyMinions: minions[len(f.Minions):]}
}
