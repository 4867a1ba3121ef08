package store

import (
	"context"
	"database/sql"
	"strconv"

	"github.com/saltproof/saltproof/ci"
)

// A run is found by minion in one of two ways. Few runs are unfinished, and their minions change with
// every save, so such a run has them as one text in its row. With its verdict they go into run_minions.

func minionIDs(f runLists) string {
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
func minionRows(f runLists) (rows [][]any) {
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
