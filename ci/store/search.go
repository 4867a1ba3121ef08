package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/saltproof/saltproof/ci"
)

const (
	// searchTime is how long a search goes on before it gives what it has, with a cursor. Proxies
	// cut a silent request, often after a minute.
	searchTime = 5 * time.Second
	// searchBatch is how many runs one query of a search covers, whether or not they match.
	searchBatch = 500
)

func (f Filter) needsSearch() bool {
	return f.NameGlob != "" || f.SLS != "" || f.Search != "" || f.MinionStatus != "" || !f.Since.IsZero() || !f.Until.IsZero()
}

// search reads the runs in batches, from the newest. Its cursor is "" only if it has looked at them all.
func (s *Store) search(ctx context.Context, filter Filter, before int64, limit int) (runs []ci.Run, next string, err error) {
	var oldest, newest sql.NullInt64
	if err := s.row(ctx, `SELECT (SELECT min(seq) FROM runs), (SELECT max(seq) FROM runs)`, nil, &oldest, &newest); err != nil {
		return nil, "", err
	}
	if before == 0 || before > newest.Int64 {
		before = newest.Int64 + 1
	}
	p := searchPage{store: s, matcher: newMatcher(filter), runs: []ci.Run{}, limit: limit, before: before, deadline: time.Now().Add(s.searchTime)}
	for newest.Valid && p.before > oldest.Int64 {
		// Each page moves the cursor, however slow the database is.
		if p.before < before && p.ends() {
			return p.runs, strconv.FormatInt(p.before, 10), nil
		}
		if err := p.readBatch(ctx); err != nil {
			return nil, "", err
		}
	}
	return p.runs, "", nil
}

// searchPage is one page of a search while it is being filled.
type searchPage struct {
	store    *Store
	matcher  matcher
	limit    int
	deadline time.Time

	runs   []ci.Run
	bytes  int
	before int64 // every run from this one up has been looked at
}

func (p *searchPage) ends() bool {
	// Older clients take an empty page for the last. The only search that they can ask for is by name.
	besidesName := p.matcher.Filter
	besidesName.NameGlob = ""
	if len(p.runs) == 0 && !besidesName.needsSearch() {
		return false
	}
	return len(p.runs) == p.limit || p.bytes >= maxPageBytes || !time.Now().Before(p.deadline)
}

// readBatch takes turns with other searches, so that all together use one connection and one processor.
func (p *searchPage) readBatch(ctx context.Context) error {
	s := p.store
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	select {
	case s.searchLock <- struct{}{}:
		defer func() { <-s.searchLock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	type row struct {
		seq      int64
		id       string
		mayMatch bool
	}
	batch := seqRange{from: max(1, p.before-searchBatch), before: p.before}
	query, args := s.listQuery("seq, id, head", p.matcher.Filter, batch, searchBatch)
	// No head is kept, as a batch of them may take hundreds of megabytes.
	rows, err := collect(ctx, s.reader, query, slices.Concat(s.planEachTime, args), func(rows *sql.Rows, r *row) error {
		var head sql.RawBytes
		err := rows.Scan(&r.seq, &r.id, &head)
		r.mayMatch = err == nil && p.matcher.mayMatch(head)
		return err
	})
	if err != nil {
		return err
	}
	for _, r := range rows {
		if !r.mayMatch {
			continue
		}
		if err := p.addIfMatching(ctx, r.id); err != nil && !errors.Is(err, ErrNotFound) { // it may have been pruned since
			return err
		}
		p.before = r.seq
		if p.ends() {
			return nil
		}
	}
	p.before = batch.from
	return nil
}

func (p *searchPage) addIfMatching(ctx context.Context, id string) error {
	var stored storedRun
	columns, into := "head, "+lockHolder, []any{&stored.head, &stored.lockHolder}
	if p.matcher.MinionStatus != "" {
		columns, into = columns+", fleet", append(into, &stored.fleet)
	}
	if err := p.store.row(ctx, `SELECT `+columns+` FROM runs WHERE id = $1`, []any{id}, into...); err != nil {
		return err
	}
	run, err := p.store.runWithoutLists(ctx, id, stored)
	if err != nil || !p.matcher.matches(searchFieldsOf(run)) {
		return err
	}
	if p.matcher.MinionStatus != "" {
		// A run whose minions are damaged is listed: it cannot be ruled out.
		if f, err := decodeLists(stored.fleet); err == nil && !p.matcher.matchesMinions(f) {
			return nil
		}
	}
	p.runs, p.bytes = append(p.runs, run), p.bytes+len(stored.head)
	return nil
}
