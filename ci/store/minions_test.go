package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/saltproof/saltproof/ci"
)

// history gives each row of run_minions as a line.
func history(t *testing.T, s *Store) []string {
	t.Helper()
	lines, err := collect(t.Context(), s.reader, `SELECT minion, id, coalesce(work_status, '-'), coalesce(finally_status, '-')
		FROM run_minions JOIN runs ON seq = run ORDER BY minion, run`, nil, func(rows *sql.Rows, line *string) error {
		var minion, run, work, finally string
		err := rows.Scan(&minion, &run, &work, &finally)
		*line = fmt.Sprintf("%s %s %s %s", minion, run, work, finally)
		return err
	})
	check(t, err)
	return lines
}

func testListByMinion(t *testing.T, d *site) {
	s, ctx := d.open(t), t.Context()
	run := newRun(ci.Request{})
	run.ID, run.Minions = "rollout", []ci.Minion{{ID: "stranger", Status: ci.Pending}, {ID: "web1", Status: ci.Pending}}
	lease := create(t, s, run)
	equal(t, listIDs(t, s, Filter{Minion: "stranger"}), []string{run.ID})

	// None of them has a result.
	run.Minions = []ci.Minion{{ID: "web1", Status: ci.Failed}, {ID: "web2", Status: ci.NotRun}}
	run.Finally = &ci.Outcome{Minions: []ci.Minion{{ID: "lb1", Status: ci.NoReturn}, {ID: "web1", Status: ci.Passed}}}
	for _, saved := range []*ci.Run{&run, ended(run, ci.Failed)} {
		check(t, s.Save(ctx, lease, Update{Run: saved}))
		for minion, want := range map[string][]string{"web1": {run.ID}, "web2": {run.ID}, "lb1": {run.ID}, "stranger": nil, "WEB1": nil, "web": nil} {
			equal(t, listIDs(t, s, Filter{Minion: minion}), want)
		}
	}
	equal(t, history(t, s), []string{"lb1 rollout - no_return", "web1 rollout failed passed", "web2 rollout not_run -"})
	_, err := s.Prune(ctx, 0)
	check(t, err)
	equal(t, count(t, s, "run_minions"), 0)

	// Pages go through finished and unfinished runs in one order.
	var all, named []string
	for i := range 12 {
		run := newRun(ci.Request{Name: []string{"web", "db"}[i%2]})
		run.Minions = []ci.Minion{{ID: "web1"}}
		if i%3 == 0 {
			create(t, s, run)
		} else {
			finish(t, s, run, ci.Passed)
		}
		if all = slices.Insert(all, 0, run.ID); run.Request.Name == "web" {
			named = slices.Insert(named, 0, run.ID)
		}
	}
	for _, limit := range []int{1, 2, 5, 12} {
		equal(t, listIDs(t, s, Filter{Minion: "web1", Limit: limit}), all)
		equal(t, listIDs(t, s, Filter{Minion: "web1", Name: "web", Limit: limit}), named)
	}
}

func testListsLeaveRoom(t *testing.T, d *site) {
	s := d.open(t)
	s.listLock <- struct{}{} // a slow list is reading
	ctx, cancel := context.WithCancel(t.Context())
	var lists sync.WaitGroup
	errs := make([]error, 2*poolSize)
	for i := range errs {
		lists.Go(func() { _, _, errs[i] = s.List(ctx, Filter{}) })
	}
	equal(t, get(t, s, finish(t, s, newRun(ci.Request{}), ci.Passed)).Status, ci.Passed)
	cancel()
	lists.Wait()
	for _, err := range errs {
		refused(t, err, context.Canceled)
	}
}
