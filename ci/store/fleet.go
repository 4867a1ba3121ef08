package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	fastjson "github.com/go-json-experiment/json"

	"github.com/saltproof/saltproof/ci"
)

// Fleet is the part of a store that keeps what is known of each minion from watching Salt's events.
type Fleet struct{ s *Store }

// Fleet gives that part.
func (s *Store) Fleet() Fleet { return Fleet{s} }

// Standing is what the results so far add up to on one minion.
type Standing struct {
	ID       string
	Since    time.Time // when it was first listed, began to pass or began to fail
	LastSeen time.Time // zero before its first real result
	Failing  bool
	Failures []Failure
}

// Failure is a ci.Failure with what decides which later result ends it.
type Failure struct {
	ci.Failure
	Key     string   `json:"key"`     // the SLS, or whatever else was applied
	Work    string   `json:"work"`    // a keyed hash of the arguments of the job that found it
	Pending []string `json:"pending"` // keyed hashes of the states that have not passed since
}

// Watched is a new entry in a minion's history.
type Watched struct {
	Minion string
	// Function tells apart entries with one jid and status, as of a job of several functions.
	Function string
	Entry    ci.HistoryEntry
	// Apply changes the minion's standing by it. It may be called again if the transaction is.
	Apply func(*Standing)
}

// write runs work after all other writes to the fleet, of any replica.
func (f Fleet) write(ctx context.Context, work func(context.Context, *sql.Tx) error) error {
	return f.s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if f.s.serializeFleet != "" {
			if _, err := tx.ExecContext(ctx, f.s.serializeFleet); err != nil {
				return err
			}
		}
		return work(ctx, tx)
	})
}

// fleetChunk is how many minions one transaction changes. On SQLite, a verdict waits for that many.
const fleetChunk = 25

// Record stores those of the entries that no replica has stored yet, in order, and counts them.
func (f Fleet) Record(ctx context.Context, all []Watched) (added int, err error) {
	for chunk := range slices.Chunk(all, fleetChunk) {
		rows := make([][]any, len(chunk))
		for i, w := range chunk {
			if rows[i], err = w.row(); err != nil {
				return added, wrapError("encode a watched result", err)
			}
		}
		fresh := 0
		if err := f.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
			for i, w := range chunk {
				isNew, err := recordWatched(ctx, tx, w, rows[i])
				if err != nil {
					return err
				}
				if isNew {
					fresh++
				}
			}
			return nil
		}); err != nil {
			return added, wrapError("store watched results", err)
		}
		added += fresh
	}
	return added, nil
}

func (w Watched) row() ([]any, error) {
	var detail any
	if len(w.Entry.States) > 0 {
		detail, w.Entry.States = encodeDetail(ci.Detail{States: w.Entry.States}), nil
	}
	head, err := fastjson.Marshal(&w.Entry, lenient)
	return []any{key(w.Minion), key(w.Entry.JID), w.Function, string(w.Entry.Status), w.Entry.At.UnixMilli(), head, detail}, err
}

func recordWatched(ctx context.Context, tx *sql.Tx, w Watched, row []any) (isNew bool, err error) {
	result, err := tx.ExecContext(ctx, `INSERT INTO fleet_results (minion, jid, function, status, at, head, detail)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`, row...)
	if err != nil {
		return false, err
	}
	if inserted, err := result.RowsAffected(); err != nil || inserted == 0 || w.Apply == nil {
		return inserted > 0, err
	}
	known, err := collect(ctx, tx, `SELECT `+standingColumns+` FROM fleet_minions WHERE id = $1`, row[:1], scanStanding)
	if err != nil {
		return false, err
	}
	standing := Standing{ID: w.Minion, Since: w.Entry.At}
	if len(known) > 0 {
		standing = known[0]
	}
	w.Apply(&standing)
	var failures any
	if len(standing.Failures) > 0 {
		if failures, err = fastjson.Marshal(standing.Failures, lenient); err != nil {
			return false, err
		}
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO fleet_minions (id, listed_by, since, last_seen, failures) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET since = excluded.since, last_seen = excluded.last_seen, failures = excluded.failures`,
		row[0], []byte{}, standing.Since.UnixMilli(), millisecondsOf(standing.LastSeen), failures)
	return true, err
}

// Has reports whether a minion's answer to a job is stored.
func (f Fleet) Has(ctx context.Context, minion, jid string) (found bool, err error) {
	err = f.s.row(ctx, `SELECT EXISTS (SELECT 1 FROM fleet_results WHERE minion = $1 AND jid = $2)`, []any{key(minion), key(jid)}, &found)
	return found, wrapError("look for a watched result", err)
}

// JIDsFrom gives the jids of the stored results from that one on, sorted.
func (f Fleet) JIDsFrom(ctx context.Context, first string) ([]string, error) {
	// The condition on the minion lets the database use its index.
	jids, err := collect(ctx, f.s.reader, `SELECT DISTINCT jid FROM fleet_results WHERE minion IN (SELECT id FROM fleet_minions) AND jid >= $1 ORDER BY jid`,
		[]any{key(first)}, func(rows *sql.Rows, jid *string) error { return rows.Scan(jid) })
	return jids, wrapError("list the watched jobs", err)
}

const standingColumns = "id, since, last_seen, failures IS NOT NULL, failures"

func scanStanding(rows *sql.Rows, s *Standing) error {
	var since, lastSeen int64
	var failures []byte
	if err := rows.Scan(&s.ID, &since, &lastSeen, &s.Failing, &failures); err != nil {
		return err
	}
	s.Since, s.LastSeen = timeOf(since), timeOf(lastSeen)
	if failures != nil && (fastjson.Unmarshal(failures, &s.Failures, lenient) != nil || len(s.Failures) == 0) {
		s.Failures = []Failure{{Pending: []string{""}, Failure: ci.Failure{SLS: "unknown", Since: s.Since, At: s.LastSeen,
			Reason: *ci.CodeInternal.Because("Its failures are damaged in the database. Apply its states again, and dismiss this."),
		}}}
	}
	return nil
}

// inFleet leaves out deleted keys, and the key of a syndic that is not also a minion.
const inFleet = `gone_at IS NULL AND (last_seen > 0 OR id NOT IN (SELECT listed_by FROM fleet_minions WHERE length(listed_by) > 0))`

// Standings gives every minion of the fleet, in no order and without its Failures.
func (f Fleet) Standings(ctx context.Context) ([]Standing, error) {
	all, err := collect(ctx, f.s.reader, `SELECT id, since, last_seen, failures IS NOT NULL, NULL FROM fleet_minions WHERE `+inFleet, nil, scanStanding)
	return all, wrapError("read the fleet", err)
}

// Standing gives one minion with its Failures, or ErrNotFound if it is not in the fleet.
func (f Fleet) Standing(ctx context.Context, id string) (Standing, error) {
	found, err := collect(ctx, f.s.reader, `SELECT `+standingColumns+` FROM fleet_minions WHERE id = $1 AND gone_at IS NULL`, []any{key(id)}, scanStanding)
	if err != nil || len(found) == 0 {
		return Standing{}, wrapError("read a minion of the fleet", cmp.Or(err, ErrNotFound))
	}
	return found[0], nil
}

// Prune deletes the history that is older than that, and the minions whose keys have been gone for so long.
func (f Fleet) Prune(ctx context.Context, olderThan time.Duration) error {
	for {
		began := time.Now()
		deleted, err := f.s.exec(ctx, `DELETE FROM fleet_results WHERE seq IN (
			SELECT seq FROM (SELECT seq, at FROM fleet_results ORDER BY seq LIMIT 50) AS oldest WHERE at <= `+f.s.now+` - $1)`, olderThan.Milliseconds())
		if deleted == 0 {
			_, goneErr := f.s.exec(ctx, `DELETE FROM fleet_minions WHERE gone_at <= `+f.s.now+` - $1`, olderThan.Milliseconds())
			return wrapError("delete the fleet's old history", errors.Join(err, goneErr))
		}
		// SQLite overwrites what it deletes. Without a pause, verdicts wait for the disk behind that.
		time.Sleep(min(3*time.Since(began), time.Second))
	}
}

func millisecondsOf(t time.Time) int64 { return max(0, t.UnixMilli()) }

func timeOf(milliseconds int64) time.Time {
	if milliseconds == 0 {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds).UTC()
}
