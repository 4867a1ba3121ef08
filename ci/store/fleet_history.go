package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"

	fastjson "github.com/go-json-experiment/json"

	"github.com/saltproof/saltproof/ci"
)

// HistoryQuery asks for one page of a minion's history.
type HistoryQuery struct {
	Minion string
	Caller string // if set, other callers' runs are left out
	Cursor string // where the last page ended
	Limit  int
}

// historyRow is a run, or else a watched result.
type historyRow struct {
	seq, at int64
	run     string
}

// History gives a minion's runs and watched results, newest first. A job of a run is shown only as
// that run. The next page's cursor is "" on the last page.
func (f Fleet) History(ctx context.Context, q HistoryQuery) (entries []ci.HistoryEntry, next string, err error) {
	beforeRun, beforeResult := int64(math.MaxInt64), int64(math.MaxInt64)
	if _, err := fmt.Sscanf(q.Cursor, "%d-%d", &beforeRun, &beforeResult); err != nil && q.Cursor != "" {
		return nil, "", ErrBadCursor
	}
	scan := func(rows *sql.Rows, r *historyRow) error { return rows.Scan(&r.seq, &r.at, &r.run) }
	args := params{key(q.Minion), beforeRun, q.Limit + 1, string(appendMinionID(nil, q.Minion))}
	where := "seq = run AND run < $2"
	if q.Caller != "" {
		where += " AND caller = " + args.add(key(q.Caller))
	}
	runs, err := collect(ctx, f.s.reader, `SELECT seq, coalesce(created_at, finished_at, 0), id FROM runs WHERE seq IN (
		SELECT run FROM (SELECT run FROM run_minions CROSS JOIN runs WHERE minion = $1 AND `+where+` ORDER BY run DESC LIMIT $3) AS finished
		UNION ALL
		SELECT run FROM leases CROSS JOIN runs WHERE `+where+` AND `+f.s.position+`(minion_ids, $4) > 0) ORDER BY seq DESC LIMIT $3`, args, scan)
	if err != nil {
		return nil, "", wrapError("read a minion's runs", err)
	}
	results, err := collect(ctx, f.s.reader, `SELECT seq, at, '' FROM fleet_results WHERE minion = $1 AND seq < $2
		AND NOT EXISTS (SELECT 1 FROM run_jobs WHERE run_jobs.jid = fleet_results.jid) ORDER BY seq DESC LIMIT $3`,
		[]any{key(q.Minion), beforeResult, q.Limit + 1}, scan)
	if err != nil {
		return nil, "", wrapError("read a minion's history", err)
	}
	entries = []ci.HistoryEntry{}
	for len(runs)+len(results) > 0 {
		if len(entries) == q.Limit {
			return entries, fmt.Sprintf("%d-%d", beforeRun, beforeResult), nil
		}
		var entry ci.HistoryEntry
		if len(results) == 0 || len(runs) > 0 && runs[0].at >= results[0].at {
			entry, err = f.entryOfRun(ctx, runs[0], q.Minion)
			beforeRun, runs = runs[0].seq, runs[1:]
		} else {
			entry, err = f.entryOfResult(ctx, results[0].seq)
			beforeResult = results[0].seq
			entry.At = cmp.Or(entry.At, timeOf(results[0].at)) // a damaged entry has none
			results = results[1:]
		}
		switch {
		case errors.Is(err, ErrUnreadable):
			entry.Status, entry.Reason = ci.Unverified, ci.CodeInternal.Because("This entry is damaged in the database.")
		case errors.Is(err, ErrNotFound): // it has just been pruned, and so has all that is older
			return entries, "", nil
		case err != nil:
			return nil, "", wrapError("read a minion's history", err)
		}
		entries = append(entries, entry)
	}
	return entries, "", nil
}

// entryOfRun gives the minion's verdict in the work or, if that passed, the first that did not in the rollback or finally.
func (f Fleet) entryOfRun(ctx context.Context, row historyRow, minion string) (ci.HistoryEntry, error) {
	run, err := f.s.Get(ctx, row.run)
	entry := ci.HistoryEntry{
		At: timeOf(row.at), Origin: ci.OriginRun, Run: row.run, By: run.Caller, Status: ci.Pending,
		Work: cmp.Or(run.Request.Name, run.Request.Title()), DryRun: run.Request.DryRun(),
	}
	var verdicts []ci.Minion
	for _, outcome := range []*ci.Outcome{&run.Outcome, run.Rollback, run.Finally} {
		if m, found := cmp.Or(outcome, &ci.Outcome{}).Minion(minion); found {
			verdicts = append(verdicts, m)
		}
	}
	if len(verdicts) > 0 {
		m := verdicts[max(0, slices.IndexFunc(verdicts, func(m ci.Minion) bool { return m.Status != ci.Passed }))]
		entry.Status, entry.Reason, entry.Counts = m.Status, m.Reason, m.Counts
	}
	return entry, err
}

func (f Fleet) entryOfResult(ctx context.Context, seq int64) (entry ci.HistoryEntry, err error) {
	var head, stored []byte
	if err := f.s.row(ctx, `SELECT head, detail FROM fleet_results WHERE seq = $1`, []any{seq}, &head, &stored); err != nil {
		return entry, err
	}
	if err = fastjson.Unmarshal(head, &entry, lenient); err == nil && stored != nil {
		var detail ci.Detail
		detail, err = decodeProtobufDetail(stored)
		entry.States = detail.States
	}
	if err != nil {
		entry = ci.HistoryEntry{Origin: ci.OriginJob}
	}
	return entry, unreadable(err)
}
