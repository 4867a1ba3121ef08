package store

import (
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// A released format's fixtures are never written again: they are what later releases must open.
var update = flag.Bool("update", false, "write the fixtures of the current format")

const currentFormat = "testdata/format4"

func testNewerFormat(t *testing.T, d *site) {
	s := d.open(t)
	execute(t, s, `INSERT INTO format_versions (version_id, is_applied) VALUES (99, TRUE)`)
	check(t, s.Close())
	for range 2 { // a refusal leaves no lock behind
		_, err := Open(t.Context(), d.Config)
		mentions(t, err, "a newer saltproof wrote it (format 99")
	}
}

func testRestoreInstructions(t *testing.T, d *site) {
	manual, err := os.ReadFile("../../docs/operations.md")
	check(t, err)
	_, statements, _ := strings.Cut(string(manual), "```sql")
	statements, _, _ = strings.Cut(statements, "```")
	s := d.open(t)
	writeFixture(t, s)
	check(t, s.Save(t.Context(), claim(t, s)[0].Lease, Update{Results: fleetResults(5), Events: []ci.Event{{At: noon}}, Journal: [][]byte{{1}}, JIDs: []string{"1"}}))
	equal(t, count(t, s, "amendments"), 1)
	_, _, _, err = s.Create(t.Context(), New{Run: waitingAt(newRun(ci.Request{}), ci.ApproveStart), Notify: []string{"ops"}})
	check(t, err)
	if s.writeLock != nil {
		execute(t, s, `PRAGMA foreign_keys = OFF`) // as in the sqlite3 program
	}
	execute(t, s, statements)
	equal(t, listIDs(t, s, Filter{}), []string{"finished"})
	for table, want := range map[string]int{"leases": 0, "handovers": 0, "journal": 0, "amendments": 0, "run_jobs": 0, "results": 2, "events": 1, "run_minions": 3, "outbox": 1} {
		equal(t, []any{table, count(t, s, table)}, []any{table, want})
	}
}

func mentions(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func TestEverySQLiteFormatOpens(t *testing.T) {
	if *update {
		d := sqliteSite(t)
		writeFixture(t, d.open(t))
		check(t, os.RemoveAll(currentFormat+".db"))
		execute(t, d.first, `VACUUM INTO $1`, currentFormat+".db")
	}
	eachFixture(t, "testdata/format*.db", func(t *testing.T, format int, content []byte) {
		d := sqliteSite(t)
		check(t, os.WriteFile(d.Database, content, 0o600))
		readFixture(t, d.open(t), format)
	})
}

func TestSQLiteUpgrade(t *testing.T) {
	d := sqliteSite(t)
	content, err := os.ReadFile("testdata/format1.db")
	check(t, err)
	check(t, os.WriteFile(d.Database, content, 0o600))
	testUpgrade(t, d, "sqlite")
}

// testUpgrade adds to the fixture of format 1 the rows that an upgrade must take care over.
func testUpgrade(t *testing.T, d *site, driver string) {
	old, err := sql.Open(driver, d.Database)
	check(t, err)
	defer old.Close()
	exec := func(statement string, args ...any) {
		t.Helper()
		_, err := old.ExecContext(t.Context(), statement, args...)
		check(t, err)
	}
	addRun := func(id, minionIDs string, fleet []byte) {
		exec(`INSERT INTO runs (id, caller, name, dry_run, fingerprint, status, finished_at, head, minion_ids, fleet)
			SELECT $1, caller, name, dry_run, fingerprint, status, finished_at, $2, $3, $4 FROM runs WHERE id = 'finished'`,
			id, []byte(`{"id":"`+id+`"}`), minionIDs, fleet)
	}
	compress := func(text string) []byte { return compressor.EncodeAll([]byte(text), nil) }
	addRun("damaged", "\n\"db1\"\n\"db1\"", []byte("rubbish"))
	addRun("odd", "\n\"\\xff\"\n\"db1\"\n\"db1\"", compress(`{"minions":[{"id":"\ufffd","status":"passed"},{"id":"db1","status":"not_run"}],"finally_minions":[{"id":"db1","status":"failed"}]}`))
	for i := range 120 { // more than a page
		addRun(fmt.Sprint("plain", i), "\n\"zone\"", compress(`{"minions":[{"id":"zone","status":"passed"}]}`))
	}
	for minion, status := range map[string]string{"web1": "pending", "web2": "failed"} {
		exec(`INSERT INTO results (run, is_finally, stage, step, minion, head, detail) SELECT run, FALSE, $1, 0, $2, $3, $1 FROM leases`,
			[]byte{}, []byte(minion), []byte(`{"id":"`+minion+`","status":"`+status+`","reason":{"code":"busy","message":"held"}}`))
	}

	// An upgrade that fails while it adds rows leaves format 1, and can be made again.
	exec(`ALTER TABLE runs RENAME COLUMN minion_ids TO hidden`)
	_, err = Open(t.Context(), d.Config)
	mentions(t, err, "upgrade it from format 1 to 4")
	exec(`ALTER TABLE runs RENAME COLUMN hidden TO minion_ids`)

	s := d.open(t)
	equal(t, history(t, s)[:2], []string{"db1 damaged unverified -", "db1 odd not_run failed"})
	equal(t, listIDs(t, s, Filter{Minion: "\xff"}), []string{"odd"})
	equal(t, len(listIDs(t, s, Filter{Minion: "zone"})), 120)
	younger := create(t, s, newRun(ci.Request{}))
	check(t, s.Save(t.Context(), younger, Update{Results: busyResults("web1", "web2")}))
	equal(t, firstInLine(t, s, younger, "web1", "web2"), []string{"web2"})
}

func eachFixture(t *testing.T, pattern string, test func(t *testing.T, format int, content []byte)) {
	paths, _ := filepath.Glob(pattern)
	formats, err := migrations.ReadDir("migrations/sqlite")
	check(t, err)
	if len(paths) != len(formats) {
		t.Fatalf("%d formats, but the fixtures are %v: set currentFormat and run with -update", len(formats), paths)
	}
	for i, path := range paths {
		content, err := os.ReadFile(path)
		check(t, err)
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, i+1, content) })
	}
}

// fixtureUpdate is the verdict of the fixture's finished run.
func fixtureUpdate() Update {
	run, retcode := fullRun("finished"), 2
	run.End(ci.Failed, ci.CodeMinionsFailed.Because("1 of 2 failed"))
	run.FinishedAt = noon.Add(time.Minute)
	return Update{
		Run: &run, Notify: []string{"ops"},
		Events: []ci.Event{{Seq: 1, At: noon, Type: "minion", Name: "web2", Status: ci.Failed, Message: "unpack failed", Done: 2, Total: 2}},
		Results: []ci.Result{result("web1"), {
			Minion: run.Minions[1], Finally: true, Stage: ci.StageIdempotent, Step: 2, JID: run.JIDs[0], Retcode: &retcode,
			DurationMS: 12.5, Warnings: []string{"retried"},
			Detail: ci.Detail{Return: json.RawMessage(`["no top file"]`), States: []ci.State{{
				ID: "unpack", Name: "tar xf app.tar", Function: "cmd.run", SLS: "app", Status: ci.Failed, Changed: true,
				Comment: "it ran", Changes: json.RawMessage(`{"retcode":2,"stderr":"disk full"}`), DurationMS: 7.25,
			}}},
		}},
	}
}

func writeFixture(t *testing.T, s *Store) {
	ctx := t.Context()
	_, lease, _, err := s.Create(ctx, New{Run: fullRun("finished"), Key: "job-7", Fingerprint: "A"})
	check(t, err)
	check(t, s.Save(ctx, lease, fixtureUpdate()))
	_, lease, _, err = s.Create(ctx, New{Run: fullRun("unfinished"), Sealed: []byte("sealed")})
	check(t, err)
	check(t, s.Save(ctx, lease, Update{Checkpoint: []byte("published"), Journal: [][]byte{[]byte("returned")}, Amendments: map[int][]byte{1: []byte("amended")}}))
	check(t, s.RequestCancel(ctx, lease.RunID, ci.Cancel{By: "ann", Force: true}))
	check(t, s.Release(ctx, []Lease{lease}))
	record(t, s, watched("db1", "1", noon))
	check(t, s.Fleet().PutKeys(ctx, "", []string{"db1", "db2"}))
}

func readFleetFixture(t *testing.T, s *Store, format int) {
	// The jobs of a run from before format 4 are not known, so any job may be its own and hold its secrets.
	unknownJobs, err := s.Fleet().SecretStepsSince(t.Context(), time.Now())
	check(t, err)
	if format < 4 {
		equal(t, unknownJobs, true)
		equal(t, fleetIDs(t, s), nil)
		return
	}
	var want Standing
	entry := watched("db1", "1", noon)
	entry.Apply(&want)
	_, entries := readHistory(t, s, HistoryQuery{Minion: "db1", Limit: 5})
	equal(t, entries, []ci.HistoryEntry{entry.Entry})
	equal(t, standing(t, s, "db1").Failures, want.Failures)
	equal(t, fleetIDs(t, s), []string{"db1", "db2"})
}

func readFixture(t *testing.T, s *Store, format int) {
	ctx, want := t.Context(), fixtureUpdate()
	readFleetFixture(t, s, format)
	equal(t, get(t, s, "finished"), *want.Run)
	equal(t, readResults(t, s.Results(ctx, "finished", ""), nil), want.Results)
	equal(t, events(t, s, "finished", 0), want.Events)
	equal(t, take(t, s, "ops").RunID, "finished")
	equal(t, listIDs(t, s, Filter{Caller: "web-team", Name: "deploy", Minion: "web2"}), []string{"unfinished", "finished"})
	search := Filter{NameGlob: "dep*", Search: "DEPLOY", Minion: "web2", MinionStatus: ci.Failed, Since: noon, Until: noon.Add(time.Second)}
	equal(t, listIDs(t, s, search), []string{"unfinished", "finished"})
	equal(t, history(t, s), []string{"lb1 finished - pending", "web1 finished passed -", "web2 finished failed -"})
	run, _, _, err := s.Create(ctx, New{Run: fullRun("retry"), Key: "job-7", Fingerprint: "A"})
	check(t, err)
	equal(t, run.ID, "finished")

	create(t, s, fullRun("new"))
	equal(t, ahead(t, s, "new"), "unfinished")
	run, lease := fullRun("unfinished"), Lease{"unfinished", 2}
	equal(t, claim(t, s), []Claimed{{Run: run, Lease: lease, Sealed: []byte("sealed"), Checkpoint: []byte("published"), Cancel: &ci.Cancel{By: "ann", Force: true}}})
	var records, parts []string
	if format >= 2 {
		records, parts = []string{"returned"}, []string{"amended"}
	}
	equal(t, amendments(t, s, run.ID), parts)
	check(t, s.Save(ctx, lease, Update{Journal: [][]byte{[]byte("resumed")}, Results: want.Results}))
	equal(t, journal(t, s, run.ID), append(records, "resumed"))
	equal(t, readResults(t, s.Results(ctx, run.ID, ""), nil), want.Results)
	check(t, s.Save(ctx, lease, Update{Run: ended(run, ci.Canceled)}))
	equal(t, listIDs(t, s, Filter{Minion: "lb1"}), []string{"new", "unfinished", "finished"})
}
