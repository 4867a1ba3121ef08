package store

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/gob"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// What it takes to read, and to upgrade, the rows that format 1 wrote.

// Format 1 kept a detail as gob, which goes by the Go names of fields. These are the types as it
// had them. They must never change.
type (
	format1Detail struct {
		States []format1State
		Return []byte
	}
	format1State struct {
		ID, Name, Function, SLS, Status string
		Changed                         bool
		Comment                         string
		Changes                         []byte
		DurationMS                      float64
	}
)

// decodeGobDetail reads two values: format 1 wrote an empty detail before each real one.
func decodeGobDetail(stored []byte) (ci.Detail, error) {
	plain, err := decompressor.DecodeAll(stored, nil)
	if err != nil {
		return ci.Detail{}, err
	}
	var old format1Detail
	decoder := gob.NewDecoder(bytes.NewReader(plain))
	if err := errors.Join(decoder.Decode(&format1Detail{}), decoder.Decode(&old)); err != nil {
		return ci.Detail{}, err
	}
	detail := ci.Detail{Return: old.Return}
	for _, s := range old.States {
		detail.States = append(detail.States, ci.State{
			ID: s.ID, Name: s.Name, Function: s.Function, SLS: s.SLS, Status: ci.Status(s.Status),
			Changed: s.Changed, Comment: s.Comment, Changes: s.Changes, DurationMS: s.DurationMS,
		})
	}
	return detail, nil
}

// addFormat1Kinds is for format 1, which stored the kind of a stage around the work as its name.
func addFormat1Kinds(stages []ci.Stage) {
	for i, s := range stages {
		if s.Kind == "" && (s.Name == ci.StageRequireUp || s.Name == ci.StageRefresh || s.Name == ci.StageIdempotent) {
			stages[i].Kind = s.Name
		}
	}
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
func format1Minions(stored storedRun) runLists {
	var minions []ci.Minion
	for line := range strings.SplitSeq(stored.minionIDs, "\n") {
		if id, err := strconv.Unquote(line); err == nil {
			minions = append(minions, ci.Minion{ID: id, Status: ci.Unverified})
		}
	}
	f, err := decodeLists(stored.fleet)
	if err != nil || len(f.Minions)+len(f.FinallyMinions) != len(minions) {
		return runLists{Minions: minions}
	}
	for i, m := range slices.Concat(f.Minions, f.FinallyMinions) {
		minions[i].Status = m.Status
	}
	return runLists{Minions: minions[:len(f.Minions)], FinallyMinions: minions[len(f.Minions):]}
}
