package runner

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// rowsOf opens a database of testdata/format1 with the real store, and gives its unfinished runs.
func rowsOf(t *testing.T, name string) (rows []*simRow) {
	dump, err := os.ReadFile(filepath.Join("testdata", "format1", name+".sql"))
	must(t, err)
	path := filepath.Join(t.TempDir(), "runs.db")
	db, err := sql.Open("sqlite", path)
	must(t, err)
	_, err = db.ExecContext(t.Context(), string(dump))
	must(t, err)
	must(t, db.Close())
	s, err := store.Open(t.Context(), store.Config{Database: path})
	must(t, err)
	defer s.Close()
	claimed, err := s.Claim(t.Context())
	must(t, err)
	for _, c := range claimed {
		must(t, c.Unreadable)
		row := &simRow{run: c.Run, sealed: c.Sealed, checkpoint: c.Checkpoint, cancel: c.Cancel, released: true, results: map[string]ci.Result{}}
		for result, err := range s.Results(t.Context(), c.RunID, "")(nil) {
			must(t, err)
			row.results[resultKey(result)] = result
		}
		rows = append(rows, row)
	}
	return rows
}

// resume lets a new owner finish stored runs, at the time that testdata/format1/README.md gives.
func resume(t *testing.T, rows []*simRow, prepare func(*simSalt)) (w *world) {
	synctest.Test(t, func(*testing.T) {
		time.Sleep(time.Until(time.Date(2026, 12, 25, 17, 23, 0, 0, time.UTC)))
		key := sha256.Sum256([]byte("format-1-test-key"))
		w = newWorld(1, &scenario{Minions: []*simMinion{{ID: "web1", Work: time.Second}, {ID: "web2", Work: time.Minute}}})
		w.key, w.rows = key[:], rows
		w.mu.Lock()
		for _, row := range rows {
			w.giveTurn(row)
		}
		prepare(w.salt)
		w.startProcess()
		w.mu.Unlock()
		w.awaitEnd()
	})
	return w
}

// underWay gives Salt a job on these minions, on which web1 has returned and web2 is working.
func (s *simSalt) underWay(jid string, minions ...string) {
	job := &simJob{jid: jid, function: "state.apply", target: strings.Join(minions, ","), targetType: "list", minions: minions, returns: object{}, tag: jid}
	if s.jobs[jid] = job; slices.Contains(minions, "web1") {
		job.returns["web1"] = object{"return": stateResults(true, false, false), "retcode": 0}
	}
	if slices.Contains(minions, "web2") {
		s.runWork(s.Minions[1], job)
	}
}

func orchestrationUnderWay(s *simSalt) {
	const jid = "20261225172234297982"
	s.runners[jid] = []any{object{"mods": "orch.app", "orchestration_jid": "20261225172234031650", "pillar_enc": nil}}
	steps := object{}
	for n, id := range []string{"web1", "web2"} {
		child := fmt.Sprint("2026122517223500000", n)
		s.underWay(child, id)
		steps[fmt.Sprintf("salt_|-%s_|-%s_|-state", id, id)] = object{"result": true, "__jid__": child, "__run_num__": n, "changes": object{}}
	}
	s.after(2*time.Minute, func() {
		delete(s.runners, jid)
		s.fire("salt/run/"+jid+"/ret", object{"success": true, "return": object{"data": object{"master": steps}, "outputter": "highstate"}}, false)
	})
}

func TestUnfinishedRunsOfFormat1Resume(t *testing.T) {
	underWay := func(jid string, minions ...string) func(*simSalt) {
		return func(s *simSalt) { s.underWay(jid, minions...) }
	}
	for name, c := range map[string]struct {
		prepare         func(*simSalt)
		ends, published string
	}{
		"mid-job":           {underWay("20261225172218575972", "web1", "web2"), "passed 2/2", ""},
		"queued":            {underWay("20261225172224759201", "web2"), "passed 1/1, passed 1/1", `web1 at 17:24 {"db_password":"correct horse"}`},
		"between-waves":     {func(*simSalt) {}, "passed 2/2", "web2 at 17:32 "},
		"mid-orchestration": {orchestrationUnderWay, "passed 2/2", ""},
		"in-finally":        {underWay("20261225172243106779", "web2"), "passed 1/1 finally passed", ""},
		"unconfirmed":       {func(*simSalt) {}, "error 0/0 publish_unknown", ""},
		"canceling":         {underWay("20261225172251768990", "web1", "web2"), "canceled 1/2 canceled", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := resume(t, rowsOf(t, name), c.prepare)
			if got := w.ends(); got != c.ends || len(w.violations) > 0 {
				t.Errorf("it ended as %q, want %q; %v", got, c.ends, w.violations)
			}
			if got := w.published(); got != c.published {
				t.Errorf("it published %q, want %q", got, c.published)
			}
		})
	}
}

func TestARunThatCannotBeReadEndsAndFreesItsLock(t *testing.T) {
	key := sha256.Sum256([]byte("format-1-test-key"))
	sealer, err := newSealer(key[:])
	must(t, err)
	rewrite := func(old, changed string) func(*simRow) {
		return func(row *simRow) {
			plain, err := unsealAndDecode(sealer, row.run.ID, row.checkpoint, func(plain []byte) (string, error) { return string(plain), nil })
			if must(t, err); !strings.Contains(plain, old) {
				t.Fatalf("%s lacks %s", plain, old)
			}
			row.checkpoint = sealer.seal(row.run.ID, []byte(strings.Replace(plain, old, changed, 1)))
		}
	}
	replace := func(plain string) func(*simRow) {
		return func(row *simRow) { row.checkpoint = sealer.seal(row.run.ID, []byte(plain)) }
	}
	for name, damage := range map[string]func(*simRow){
		"a field renamed":     rewrite(`"Sent"`, `"Published"`),
		"a jid lost":          rewrite(`"JID":"20261225172224759201"`, `"JID":""`),
		"a later format":      replace(`{"version": 99}`),
		"empty":               replace(`{}`),
		"empty in format 2":   replace(`{"version": 2}`),
		"not JSON":            replace(`{"Work": `),
		"missing":             func(row *simRow) { row.checkpoint = nil },
		"damaged":             func(row *simRow) { row.checkpoint[20]++ },
		"its request damaged": func(row *simRow) { row.sealed[20]++ },
	} {
		t.Run(name, func(t *testing.T) {
			rows := rowsOf(t, "queued")
			damage(rows[0])
			w := resume(t, rows, func(*simSalt) {})
			if got := w.ends(); !strings.HasPrefix(got, "error 0/") || !strings.HasSuffix(got, " outcome_unknown, passed 1/1") {
				t.Errorf("the runs ended as %q", got)
			}
			if got := w.published(); !strings.HasPrefix(got, "web1 ") || strings.Contains(got, "web2") {
				t.Errorf("%q was published, want just the second run", got)
			}
			if message := w.rows[0].run.Reason.Message; !strings.Contains(message, "20261225172224759201") {
				t.Errorf("the reason does not name the job: %s", message)
			}
		})
	}
}

func (w *world) ends() string {
	var ends []string
	for _, row := range w.rows {
		run := row.run
		end := fmt.Sprintf("%s %d/%d", run.Status, run.Summary.Passed, run.Summary.Total)
		if run.Reason != nil {
			end += " " + string(run.Reason.Code)
		}
		if run.Finally != nil {
			end += " finally " + string(run.Finally.Status)
		}
		ends = append(ends, end)
	}
	return strings.Join(ends, ", ")
}

// published lists the work that the new owner sent: its target, the minute and its pillar.
func (w *world) published() string {
	var jobs []string
	for _, jid := range slices.Sorted(maps.Keys(w.salt.jobs)) {
		if job := w.salt.jobs[jid]; job.tag != "" && job.tag != jid || job.function == "runner.state.orchestrate" {
			jobs = append(jobs, fmt.Sprintf("%s at %s:%s %s", job.target, jid[8:10], jid[10:12], valueOf(job.args).Get("0.pillar").Raw))
		}
	}
	return strings.Join(jobs, "; ")
}
