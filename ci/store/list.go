package store

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// The sizes of a page of runs.
const (
	DefaultLimit = 50
	MaxLimit     = 500
)

// maxPageBytes ends a page of large runs early: a request may take a megabyte.
const maxPageBytes = 8 << 20

// Filter narrows a list of runs. All that is set must hold.
type Filter struct {
	Caller, Name, Minion string // exactly
	Status               ci.Status
	KeyPrefix            string // of the idempotency key; it needs Caller
	Cursor               string // where the last page ended
	Limit                int    // DefaultLimit if unset, and at most MaxLimit

	// No index serves the rest. With one of them, a page may be short or empty and still have a next.

	NameGlob string // the name is this text or, if no run of Caller has that name, fits it as a glob
	SLS      string // one of the work's SLS is this text, or fits it as a glob
	// Search is words, in any letter case. Each must be part of the name, kind, SLS, function or
	// target, or one of the jids, or the start of the id or the commit.
	Search string
	// MinionStatus is that of Minion, or else of any minion, in the work or in finally. A minion
	// has passed only if it passed wherever it took part.
	MinionStatus ci.Status
	Since, Until time.Time // the run was created at Since or later, and before Until
}

// List gives runs, newest first, with their minions and steps left empty. The next page's cursor
// is "" on the last page.
func (s *Store) List(ctx context.Context, filter Filter) (runs []ci.Run, next string, err error) {
	limit := min(filter.Limit, MaxLimit)
	if limit <= 0 {
		limit = DefaultLimit
	}
	var within seqRange
	if filter.Cursor != "" {
		if within.before, err = strconv.ParseInt(filter.Cursor, 10, 64); err != nil || within.before <= 0 {
			return nil, "", ErrBadCursor
		}
	}
	if filter, err = s.withExactName(ctx, filter); err != nil {
		return nil, "", wrapError("list runs", err)
	}
	if filter.needsSearch() {
		runs, next, err = s.search(ctx, filter, within.before, limit)
		return runs, next, wrapError("search the runs", err)
	}
	query, args := s.listQuery("seq, id, head, "+lockHolder, filter, within, limit+1)
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	// A list whose filters seldom hold together reads many runs. One at a time leaves connections and
	// processors to new runs and verdicts.
	select {
	case s.listLock <- struct{}{}:
		defer func() { <-s.listLock }()
	case <-ctx.Done():
		return nil, "", wrapError("list runs", ctx.Err())
	}
	type row struct {
		seq int64
		id  string
		storedRun
	}
	room := maxPageBytes
	// One query plan cannot suit both a minion that is in every run and one that is in few.
	rows, err := collect(ctx, s.reader, query, slices.Concat(s.planEachTime, args), func(rows *sql.Rows, r *row) error {
		if room <= 0 {
			return nil // and the row stays zero
		}
		err := rows.Scan(&r.seq, &r.id, &r.head, &r.lockHolder)
		room -= len(r.head)
		return err
	})
	if err != nil {
		return nil, "", wrapError("list runs", err)
	}
	runs = make([]ci.Run, 0, len(rows))
	for i, r := range rows {
		if pageIsFull := i == limit || r.seq == 0; pageIsFull {
			return runs, strconv.FormatInt(rows[i-1].seq, 10), nil
		}
		run, err := s.runWithoutLists(ctx, r.id, r.storedRun)
		if err != nil {
			return nil, "", wrapError("list runs", err)
		}
		runs = append(runs, run)
	}
	return runs, "", nil
}

// withExactName takes NameGlob for a name if it has no glob character, or if a run has just that name.
// A program that asks for its own run "deploy web*" must not be given "deploy web3".
func (s *Store) withExactName(ctx context.Context, filter Filter) (Filter, error) {
	if filter.Name != "" {
		return filter, nil
	}
	isName := !strings.ContainsAny(filter.NameGlob, "*?[")
	if !isName {
		query, args := s.listQuery("seq", Filter{Caller: filter.Caller, Name: filter.NameGlob}, seqRange{}, 1)
		if err := s.row(ctx, `SELECT EXISTS (`+query+`)`, args, &isName); err != nil {
			return filter, err
		}
	}
	if isName {
		filter.Name, filter.NameGlob = filter.NameGlob, ""
	}
	return filter, nil
}

// seqRange is a range of runs in the order of their arrival. An end that is zero is open.
type seqRange struct{ from, before int64 }

// listQuery applies as much of a filter as the columns can.
func (s *Store) listQuery(columns string, filter Filter, within seqRange, limit int) (query string, args params) {
	where, number := "TRUE", "seq"
	if filter.Minion != "" {
		number = "run" // PostgreSQL does not carry a range over a join
	}
	if within.before > 0 {
		where += " AND " + number + " < " + args.add(within.before)
	}
	if within.from > 0 {
		where += " AND " + number + " >= " + args.add(within.from)
	}
	if filter.Caller != "" {
		where += " AND caller = " + args.add(key(filter.Caller))
	}
	if filter.KeyPrefix != "" { // no UTF-8 text has the byte 0xff
		where += " AND idempotency_key >= " + args.add(key(filter.KeyPrefix)) + " AND idempotency_key < " + args.add(key(filter.KeyPrefix+"\xff"))
	}
	if filter.Name != "" {
		where += " AND name = " + args.add(key(filter.Name))
	}
	if filter.Status != "" {
		where += " AND status = " + args.add(validText(string(filter.Status)))
	}
	// The column has only milliseconds, and is NULL for the runs of format 1, so the search checks again.
	if !filter.Since.IsZero() {
		where += " AND (created_at IS NULL OR created_at >= " + args.add(filter.Since.UnixMilli()) + ")"
	}
	if !filter.Until.IsZero() {
		where += " AND (created_at IS NULL OR created_at <= " + args.add(filter.Until.UnixMilli()) + ")"
	}
	page := " LIMIT " + args.add(limit)
	if filter.Minion != "" {
		finished := where
		if filter.MinionStatus != "" {
			finished += " AND " + args.add(validText(string(filter.MinionStatus))) + " IN (work_status, finally_status)"
		}
		// CROSS JOIN makes SQLite begin with the table on its left.
		where = `seq IN (
			SELECT run FROM (SELECT run FROM run_minions CROSS JOIN runs
				WHERE minion = ` + args.add(key(filter.Minion)) + ` AND seq = run AND ` + finished + ` ORDER BY run DESC` + page + `) AS finished
			UNION ALL
			SELECT run FROM leases CROSS JOIN runs
				WHERE seq = run AND ` + where + ` AND ` + s.position + `(minion_ids, ` + args.add(string(appendMinionID(nil, filter.Minion))) + `) > 0)`
	}
	return `SELECT ` + columns + ` FROM runs WHERE ` + where + ` ORDER BY seq DESC` + page, args
}
