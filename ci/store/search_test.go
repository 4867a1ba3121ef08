package store

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// wantFound checks each filter, in pages of one and in one page. The ids are separated by blanks.
func wantFound(t *testing.T, s *Store, cases map[Filter]string) {
	t.Helper()
	for filter, want := range cases {
		for _, filter.Limit = range []int{1, 0} {
			if got := listIDs(t, s, filter); !slices.Equal(got, strings.Fields(want)) {
				t.Errorf("%+v gave %q, want %q", filter, got, want)
			}
		}
	}
}

func testSearch(t *testing.T, d *site) {
	s := d.open(t)
	wantFound(t, s, map[Filter]string{{Search: "anything"}: ""})
	for i, request := range []ci.Request{
		{Name: "deploy [prod]", Kind: ci.KindState, SLS: []string{"app", "nginx.tls"}, Target: "web*", Source: ci.Source{Commit: "DB2a9c1d77"}},
		{Name: "deploy p", Kind: ci.KindState, SLS: []string{"app.config"}, Target: "G@role:<shop>", Pillar: map[string]any{"note": "nginx"}},
		{Name: "Größe 100%", Kind: ci.KindFunction, Function: "disk.usage", Target: "db1"},
		{Kind: ci.KindJob, JID: "20260304120000000009"},
	} {
		run := newRun(request)
		run.ID, run.CreatedAt = []string{"aaaa-0", "bbbb-1", "cccc-2", "cccc-3"}[i], noon.Add(time.Duration(i)*time.Hour)
		run.Caller, run.JIDs = []string{"ann", "bob"}[i%2], []string{"2026030412000000000" + run.ID[5:]}
		finish(t, s, run, []ci.Status{ci.Failed, ci.Passed}[min(i, 1)])
	}
	second := noon.Add(time.Hour)
	wantFound(t, s, map[Filter]string{
		{NameGlob: "deploy*"}:                          "bbbb-1 aaaa-0",
		{NameGlob: "deploy [prod]"}:                    "aaaa-0", // a run has just that name
		{NameGlob: "deploy [prod]", Caller: "bob"}:     "bbbb-1",
		{NameGlob: "deploy ["}:                         "",
		{NameGlob: "deploy"}:                           "",
		{NameGlob: "deploy p"}:                         "bbbb-1",
		{NameGlob: "Gr??e*"}:                           "cccc-2",
		{Name: "deploy*"}:                              "",
		{Name: "deploy p", NameGlob: "other"}:          "",
		{NameGlob: "deploy*", Caller: "ann"}:           "aaaa-0",
		{NameGlob: "deploy*", Status: ci.Passed}:       "bbbb-1",
		{SLS: "app"}:                                   "aaaa-0",
		{SLS: "app*"}:                                  "bbbb-1 aaaa-0",
		{SLS: "nginx.tls"}:                             "aaaa-0",
		{Search: "NGINX"}:                              "aaaa-0", // not in a pillar
		{Search: " app  <shop> "}:                      "bbbb-1",
		{Search: "GRÖßE"}:                              "cccc-2",
		{Search: "%"}:                                  "cccc-2",
		{Search: "disk.us"}:                            "cccc-2",
		{Search: "db"}:                                 "cccc-2", // too short for a commit
		{Search: "db2a"}:                               "aaaa-0",
		{Search: "2a9c"}:                               "",
		{Search: "cccc"}:                               "cccc-3 cccc-2",
		{Search: "cccc", Caller: "bob"}:                "cccc-3",
		{Search: "CCCC-2"}:                             "cccc-2",
		{Search: "20260304120000000001"}:               "bbbb-1",
		{Search: "20260304120000000009"}:               "cccc-3",
		{Search: "\xff\x00", SLS: "\xff["}:             "",
		{Since: second}:                                "cccc-3 cccc-2 bbbb-1",
		{Since: second.Add(1)}:                         "cccc-3 cccc-2",
		{Until: second}:                                "aaaa-0",
		{Since: second, Until: second.Add(1)}:          "bbbb-1",
		{Search: "app", Cursor: "9223372036854775807"}: "bbbb-1 aaaa-0",
	})
}

func testSearchByMinionStatus(t *testing.T, d *site) {
	s := d.open(t)
	outcome := func(minions ...ci.Minion) ci.Outcome {
		return ci.Outcome{Status: ci.Running, Minions: minions, Summary: ci.Summarize(minions)}
	}
	minion := func(id string, status ci.Status) ci.Minion { return ci.Minion{ID: id, Status: status} }
	runOf := func(id string, work ci.Outcome, finally *ci.Outcome) ci.Run {
		run := newRun(ci.Request{})
		run.ID, run.Outcome, run.Finally = id, work, finally
		return run
	}
	finish(t, s, runOf("tolerant", outcome(minion("web1", ci.Passed), minion("web2", ci.Failed)), nil), ci.Passed)
	finish(t, s, runOf("cleaned", outcome(minion("web1", ci.Failed)), new(outcome(minion("lb1", ci.NoReturn), minion("web1", ci.Passed)))), ci.Failed)
	finish(t, s, runOf("unproved", outcome(minion("web1", ci.Unverified), minion("web2", ci.NotRun)), nil), ci.Failed)
	create(t, s, runOf("running", outcome(minion("web1", ci.Pending), minion("web2", ci.Failed)), nil))
	wantFound(t, s, map[Filter]string{
		{MinionStatus: ci.Failed}:                    "running cleaned tolerant",
		{MinionStatus: ci.Failed, Status: ci.Passed}: "tolerant",
		{MinionStatus: ci.Failed, Minion: "web1"}:    "cleaned",
		{MinionStatus: ci.Failed, Minion: "web2"}:    "running tolerant",
		{MinionStatus: ci.Failed, Caller: "another"}: "",
		{MinionStatus: ci.Passed}:                    "tolerant",
		{MinionStatus: ci.Passed, Minion: "web1"}:    "tolerant",
		{MinionStatus: ci.NoReturn}:                  "cleaned",
		{MinionStatus: ci.NoReturn, Minion: "lb1"}:   "cleaned",
		{MinionStatus: ci.NotRun}:                    "unproved",
		{MinionStatus: ci.Unverified}:                "unproved",
		{MinionStatus: ci.Pending}:                   "running",
		{MinionStatus: ci.Pending, Minion: "web2"}:   "",
		{Minion: "web2", Since: noon}:                "running unproved tolerant",
	})
}

// copyRun stores a finished run so many times more, without its minions' rows. The copies' heads keep its id.
func copyRun(t testing.TB, s *Store, id string, copies int) {
	t.Helper()
	execute(t, s, `WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < $1)
		INSERT INTO runs (id, caller, name, dry_run, fingerprint, status, finished_at, head, minion_ids, fleet, created_at)
		SELECT id || '-' || n, caller, name, dry_run, fingerprint, status, finished_at, head, minion_ids, fleet, created_at
		FROM runs, numbers WHERE id = $2`, copies, id)
}

func testSearchCutShort(t *testing.T, d *site) {
	s := d.open(t)
	var wanted []string
	for range 3 { // on both sides of a batch's end
		wanted = slices.Insert(wanted, 0, finish(t, s, newRun(ci.Request{Name: "wanted"}), ci.Passed))
	}
	copyRun(t, s, finish(t, s, newRun(ci.Request{Name: "other"}), ci.Passed), 2*searchBatch-2)
	runs, next, err := s.List(t.Context(), Filter{Search: "absent"})
	check(t, err)
	equal(t, []any{len(runs), next}, []any{0, ""})
	equal(t, listIDs(t, s, Filter{Search: "wanted"}), wanted)

	s.searchTime = 0
	runs, next, err = s.List(t.Context(), Filter{Search: "wanted"})
	check(t, err)
	equal(t, []any{len(runs), next != ""}, []any{0, true})
	equal(t, listIDs(t, s, Filter{Search: "wanted"}), wanted)
	runs, _, err = s.List(t.Context(), Filter{NameGlob: "want*"})
	check(t, err)
	equal(t, len(runs), 1)
}

func testSearchOfOldAndDamagedRuns(t *testing.T, d *site) {
	s := d.open(t)
	for _, id := range []string{"format-1", "bad-head", "bad-fleet"} {
		run := newRun(ci.Request{Name: "deploy"})
		run.ID, run.Minions = id, []ci.Minion{{ID: "web1", Status: ci.Failed}}
		run.Summary = ci.Summarize(run.Minions)
		finish(t, s, run, ci.Failed)
	}
	execute(t, s, `UPDATE runs SET created_at = NULL WHERE id = 'format-1'`)
	execute(t, s, `UPDATE runs SET head = $1 WHERE id = 'bad-head'`, []byte("{"))
	execute(t, s, `UPDATE runs SET fleet = $1 WHERE id = 'bad-fleet'`, []byte("x"))
	const all = "bad-fleet bad-head format-1"
	wantFound(t, s, map[Filter]string{
		{NameGlob: "dep*"}: all, {Search: "deploy"}: all, {MinionStatus: ci.Failed}: all, {Since: noon.Add(-time.Second)}: all,
		{NameGlob: "x*"}: "", {Since: noon.Add(time.Second)}: "", {Until: noon.Add(-time.Second)}: "", {Search: "bad-h"}: "bad-head",
	})
}

func testSearchesLeaveRoom(t *testing.T, d *site) {
	s := d.open(t)
	finish(t, s, newRun(ci.Request{}), ci.Passed)
	s.searchLock <- struct{}{} // a slow search is reading
	ctx, cancel := context.WithCancel(t.Context())
	var searches sync.WaitGroup
	errs := make([]error, 2*poolSize)
	for i := range errs {
		searches.Go(func() { _, _, errs[i] = s.List(ctx, Filter{Search: "absent"}) })
	}
	id := finish(t, s, newRun(ci.Request{Name: "deploy"}), ci.Passed)
	equal(t, get(t, s, id).Status, ci.Passed)
	equal(t, listIDs(t, s, Filter{NameGlob: "deploy"}), []string{id})
	cancel()
	searches.Wait()
	for _, err := range errs {
		refused(t, err, context.Canceled)
	}
}
