//go:build salt

package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

// The tests named TestFaults… are the matrix in docs/faults.md. Most of them put a state run on
// web1 and an orchestration on web2 through the same fault.

// trial is a service that reaches a lab through a proxy.
type trial struct {
	*harness.Service
	t     *testing.T
	lab   *lab.Lab
	proxy *harness.Proxy
}

func newTrial(t *testing.T, l *lab.Lab, opts harness.Options) trial {
	proxy := harness.NewProxy(t, l.URL)
	opts.SaltURL = proxy.URL
	return trial{Service: harness.Serve(t, opts), t: t, lab: l, proxy: proxy}
}

// soonUncertain suits a trial in which no publish can be confirmed. A run then waits just as briefly
// for the service to log in, so call awaitReady first.
var soonUncertain = harness.Options{Env: map[string]string{"SALTPROOF_UNCERTAIN_WAIT": "3s"}}

// timeToPublish is a timeout that is meant to run out, but not before a busy machine has sent the work.
const timeToPublish = "15s"

// deployment is a run of the state barrier, by itself or as the first of an orchestration's two steps.
type deployment struct {
	id, minion, tag string
	request         map[string]any
}

func (d deployment) orchestrated() bool { return d.minion == "web2" }

// with gives the deployment more fields in its request.
func (d deployment) with(fields map[string]any) deployment {
	d.request = maps.Clone(d.request)
	maps.Copy(d.request, fields)
	return d
}

var deployments atomic.Int32

func (tr trial) state() deployment {
	tag := fmt.Sprint("state", deployments.Add(1))
	return deployment{minion: "web1", tag: tag, request: map[string]any{"target": "web1", "sls": "barrier", "pillar": map[string]any{"tag": tag}}}
}

func (tr trial) orchestration() deployment {
	tag := fmt.Sprint("orchestration", deployments.Add(1))
	return deployment{minion: "web2", tag: tag, request: map[string]any{
		"kind": "orchestration", "sls": "orch.barrier", "pillar": map[string]any{"tag": tag, "scratch": tr.lab.Scratch("web2")},
	}}
}

func (tr trial) submit(d deployment) deployment {
	tr.t.Helper()
	d.id = tr.SubmitAsync(d.request)
	tr.t.Cleanup(func() { tr.open(d) }) // or a failed trial would keep the minion from the next
	return d
}

// submitBoth submits a state run and an orchestration, with more fields if they are given.
func (tr trial) submitBoth(fields map[string]any) []deployment {
	tr.t.Helper()
	return []deployment{tr.submit(tr.state().with(fields)), tr.submit(tr.orchestration().with(fields))}
}

// awaitStart waits until the deployments are under way on their minions.
func (tr trial) awaitStart(all ...deployment) []deployment {
	tr.t.Helper()
	for _, d := range all {
		harness.Eventually(tr.t, d.tag+" has begun", func() bool {
			if tr.lab.Executions(d.minion, d.tag) > 0 {
				return true
			}
			tr.WaitFor(d.id, "queued", "running")
			return false
		})
	}
	return all
}

// open lets the deployments through their gates.
func (tr trial) open(all ...deployment) {
	for _, d := range all {
		harness.Must(tr.t, os.WriteFile(filepath.Join(tr.lab.Scratch(d.minion), d.tag+".open"), nil, 0o600))
	}
}

// executions counts a deployment's first state, its last state and an orchestration's second step.
type executions struct{ first, last, next int }

func (tr trial) wantExecutions(d deployment, want executions) {
	tr.t.Helper()
	count := func(suffix string) int { return tr.lab.Executions(d.minion, d.tag+suffix) }
	if !d.orchestrated() {
		want.next = 0
	}
	if got := (executions{count(""), count("-end"), count("-next")}); got != want {
		tr.t.Errorf("%s was executed %+v times, want %+v", d.tag, got, want)
	}
}

// wantPassedOnce also checks that each run's history holds one verdict.
func (tr trial) wantPassedOnce(all ...deployment) {
	tr.t.Helper()
	for _, d := range all {
		if run := tr.WaitFor(d.id, "passed"); !maps.Equal(run.Statuses(), map[string]string{d.minion: "passed"}) {
			tr.t.Errorf("%s passed with the minions %v", d.tag, run.Statuses())
		}
		tr.wantExecutions(d, executions{1, 1, 1})
		if events := tr.File(d.id, "events"); strings.Count(events, `"type":"run","status":"passed"`) != 1 {
			tr.t.Errorf("%s has not exactly one verdict:\n%s", d.tag, events)
		}
	}
}

// wantEnd waits for a run that does not pass, and looks for phrases in its report.
func (tr trial) wantEnd(d deployment, status, code string, phrases ...string) {
	tr.t.Helper()
	run := tr.WaitFor(d.id, status)
	if run.Passed || run.Reason.Code != code || slices.Contains(slices.Collect(maps.Values(run.Statuses())), "pending") {
		tr.t.Errorf("%s ended as %+v, want the reason %s and no minion pending", d.tag, run, code)
	}
	report := tr.File(d.id, "report.txt")
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(report), " "), phrase) {
			tr.t.Errorf("the report of %s lacks %q", d.tag, phrase)
		}
	}
	if junit := tr.File(d.id, "junit.xml"); !strings.Contains(junit, "<failure") && !strings.Contains(junit, "<error") {
		tr.t.Errorf("the JUnit of %s is not red:\n%s", d.tag, junit)
	}
	if tr.t.Failed() {
		tr.t.Log(report)
	}
}

func (tr trial) wantPublishes(want int) {
	tr.t.Helper()
	if got := tr.proxy.Count(harness.Publish); got != want {
		tr.t.Errorf("saltproof published %d times, want %d", got, want)
	}
}

// awaitReady waits until the service has its database and Salt's events.
func (tr trial) awaitReady() {
	tr.t.Helper()
	harness.Eventually(tr.t, "saltproof is ready", func() bool { return tr.Get("/readyz").Status == http.StatusOK })
}

func (tr trial) awaitCalls(call harness.Call, count int) {
	tr.t.Helper()
	harness.Eventually(tr.t, fmt.Sprintf("the proxy has had %d %s calls", count, call), func() bool { return tr.proxy.Count(call) >= count })
}

// awaitLog waits for a message about each of the deployments.
func (tr trial) awaitLog(message string, all ...deployment) {
	tr.t.Helper()
	for _, d := range all {
		harness.Eventually(tr.t, fmt.Sprintf("the log says %q of %s", message, d.tag), func() bool {
			return slices.ContainsFunc(strings.Split(tr.Log(), "\n"), func(line string) bool {
				return strings.Contains(line, message) && strings.Contains(line, d.id)
			})
		})
	}
}

// saltFiles lists what a process of the lab keeps by jid: running jobs in "proc", and soft kills
// that are still to take effect in "state_pause".
func (tr trial) saltFiles(process, folder string) []string {
	role := "minion"
	if process == lab.Master {
		role = "master"
	}
	paths, err := filepath.Glob(filepath.Join(tr.lab.Dir, process, "var/cache/salt", role, folder, "*"))
	harness.Must(tr.t, err)
	return paths
}

// awaitIdle waits until Salt runs nothing, so that the counts are final.
func (tr trial) awaitIdle() {
	tr.t.Helper()
	harness.Eventually(tr.t, "Salt is idle", func() bool {
		return len(slices.Concat(tr.saltFiles(lab.Master, "proc"), tr.saltFiles("web1", "proc"), tr.saltFiles("web2", "proc"))) == 0
	})
}

// stopArmed reports whether Salt holds a soft kill for the deployment.
func (tr trial) stopArmed(d deployment) bool {
	process, jids := d.minion, tr.Get("/v1/runs/"+d.id).Run().JIDs
	if d.orchestrated() {
		process = lab.Master
	}
	return slices.ContainsFunc(tr.saltFiles(process, "state_pause"), func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Size() > 0 && slices.Contains(jids, filepath.Base(path))
	})
}

func (tr trial) awaitStop(all ...deployment) {
	tr.t.Helper()
	for _, d := range all {
		harness.Eventually(tr.t, "Salt holds a stop for "+d.tag, func() bool { return tr.stopArmed(d) })
	}
}
