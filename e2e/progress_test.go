//go:build salt

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

// Only the last state shows that the second one's id holds a password. Each gate holds until the
// test opens it, for five minutes at most.
const progressStates = `
{% for id in ['migrate', 'add user Xk29fjqPw7', 'reload the configuration'] %}
{{ id }}: test.succeed_without_changes
gate{{ loop.index }}:
  cmd.run:
    - name: for i in $(seq 3000); do test -e {{ pillar.tag }}.{{ loop.index }} && break; sleep 0.1; done
    - cwd: {{ grains.scratch }}
{% endfor %}
login:
  cmd.run:
    - name: "{{ 'true' if grains.id == 'web1' else 'false' }} --password Xk29fjqPw7"
`

const oddStates = `
in parallel:
  cmd.run: [{name: "true"}, {parallel: true}]
several:
  test.succeed_with_changes: [{names: [a, b]}]
own event:
  test.nop: [{fire_event: true}]
broken: test.fail_without_changes
blocked:
  test.nop: [{require: [broken]}]
`

const latin1State = `
not UTF-8:
  module.run: [{name: hashutil.base64_b64decode}, {instr: Y2Fm6Q==}]
after: test.nop
`

// A long silence gives minions on a busy machine time to say that they can send events.
func TestProgress(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	for name, text := range map[string]string{"progress": progressStates, "progress_odd": oddStates, "progress_latin1": latin1State, "progress_slow": "sleep 5: cmd.run"} {
		harness.Must(t, l.WriteState(name, text))
	}
	service := harness.Serve(t, harness.Options{Lab: l, Env: map[string]string{"SALTPROOF_STATE_PROGRESS": "true"}})
	read := func(t *testing.T, id string) (run ci.Run) {
		service.For(t).Get("/v1/runs/" + id).Decode(&run)
		return run
	}

	// The second run may name a state that the first one's report has shown.
	for i, third := range []string{"", "reload the configuration"} {
		t.Run(fmt.Sprint("run ", i+1, " shows what has finished, and no secret"), func(t *testing.T) {
			client, tag := service.For(t), fmt.Sprint("progress", i)
			job := startJob(t, service.URL, "{target: web*, sls: progress, silence: 3m, pillar: {tag: "+tag+"}}",
				harness.Binary(t), "run", "-f", "request.yaml", "--junit", "salt-report/junit.xml")
			id := job.runID(t)
			for gate, state := range []string{"migrate", "", third} {
				want := []ci.Progress{{Minion: "web1", Done: 2*gate + 1, Total: 7, ID: state, SLS: "progress"}, {Minion: "web2", Done: 2*gate + 1, Total: 7, ID: state, SLS: "progress"}}
				harness.Eventually(t, fmt.Sprint("the run shows ", want), func() bool { return slices.Equal(read(t, id).Progress, want) })
				page := string(client.Get("/runs/" + id).Body)
				if run := read(t, id); run.Summary.Pending != 2 || !strings.Contains(page, fmt.Sprint(">", 2*gate+1, "/7<")) || strings.Contains(page, "Xk29") {
					t.Errorf("%+v\n%s", run.Summary, page)
				}
				harness.Eventually(t, "the log has it", func() bool { return strings.Contains(job.read(t, "log"), "running  web2  1/7  last finished: migrate") })
				for _, minion := range l.Minions {
					harness.Must(t, os.WriteFile(filepath.Join(l.Scratch(minion), fmt.Sprint(tag, ".", gate+1)), nil, 0o600))
				}
			}
			code, run := job.wait(), read(t, id)
			if code != 1 || run.Summary.Passed != 1 || run.Summary.Failed != 1 || len(run.Progress) > 0 {
				t.Errorf("exit code %d, %+v\n%s", code, run, job.log)
			}
			events := client.File(id, "events?states=true")
			if all := events + job.log + client.File(id, "results"); strings.Contains(all, "Xk29") || !strings.Contains(events, "3/7  last finished: a state of progress") {
				t.Error(all)
			}
			if events := client.File(id, "events"); strings.Contains(events, `"state"`) || !strings.Contains(events, `"minion"`) {
				t.Errorf("a released client gets %s", events)
			}
		})
	}

	without := harness.Serve(t, harness.Options{Lab: l, Env: map[string]string{"SALTPROOF_STATE_PROGRESS": "false"}})
	// judge gives each minion's verdict, and whether the master's record of the job has state_events.
	judge := func(t *testing.T, s *harness.Service, sls string) (verdicts map[string]string, asked bool) {
		var run ci.Run
		s.For(t).Submit(`{"target": "web1", "silence": "3m", "sls": "` + sls + `"}`).Decode(&run)
		verdicts = map[string]string{"": string(run.Status)}
		for _, m := range run.Minions {
			verdicts[m.ID] = fmt.Sprint(m.Status, m.Counts)
		}
		job, err := l.Command("salt-run", "jobs.list_job", run.JIDs[0], "--out=yaml").Output()
		harness.Must(t, err)
		return verdicts, strings.Contains(string(job), "state_events")
	}
	for sls, status := range map[string]string{"progress_odd": "failed", "progress_latin1": "passed"} {
		t.Run(sls+" has the same verdict with and without", func(t *testing.T) {
			want, askedWithout := judge(t, without, sls)
			got, asked := judge(t, service, sls)
			if !maps.Equal(got, want) || got[""] != status || !asked || askedWithout {
				t.Errorf("with: %v, asked %t; without: %v, asked %t", got, asked, want, askedWithout)
			}
		})
	}
	t.Run("by default, work is asked unless it was quick", func(t *testing.T) {
		auto := harness.Serve(t, harness.Options{Lab: l})
		for sls, wants := range map[string][]bool{"progress_slow": {true, true}, "ok": {true, false}} {
			for i, want := range wants {
				if got, asked := judge(t, auto, sls); asked != want || got[""] != "passed" {
					t.Errorf("run %d of %s: %v, asked %t", i+1, sls, got, asked)
				}
			}
		}
	})
}

func TestTheCheckBeforeProgress(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Minions: 2, NoGhost: true})
	harness.Must(t, l.Reconfigure("web2", map[string]any{"disable_modules": []string{"event"}}))
	service := harness.Serve(t, harness.Options{Lab: l, Env: map[string]string{"SALTPROOF_STATE_PROGRESS": "true"}})

	t.Run("a minion without the event module runs all its states, and is asked once in a run", func(t *testing.T) {
		run := service.For(t).Submit(`{target: web*, sls: [ok, counted], pillar: {tag: whole}, batch: 1, after_wave: {sls: ok}}`).Run()
		if !run.Passed || l.Executions("web2", "whole") != 1 {
			t.Errorf("%+v after %d executions", run, l.Executions("web2", "whole"))
		}
		jobs, err := l.Command("salt-run", "jobs.list_jobs", "--out=yaml").Output()
		harness.Must(t, err)
		if asked := strings.Count(string(jobs), "sys.argspec"); asked != 2 {
			t.Errorf("two minions were asked %d times:\n%s", asked, jobs)
		}
	})
	t.Run("so does one that answers too late", func(t *testing.T) {
		harness.Must(t, l.Freeze("web2"))
		id := service.For(t).SubmitAsync(`{target: web*, sls: [ok, counted], pillar: {tag: late}, silence: 1m}`)
		harness.Eventually(t, "the job has reached web1", func() bool { return l.Executions("web1", "late") == 1 })
		harness.Must(t, l.Thaw("web2"))
		if run := service.For(t).Wait(id); !run.Passed || l.Executions("web2", "late") != 1 {
			t.Errorf("%+v after %d executions", run, l.Executions("web2", "late"))
		}
	})
}
