//go:build all

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

// killOrchestration kills the process in which the lab's master runs the deployment.
func (tr trial) killOrchestration(d deployment) {
	tr.awaitListed(d.id, d.minion) // the run then has the runner's jid too
	running, err := otherUser(tr.t, tr.lab).Run(tr.t.Context(), "jobs.master", nil)
	harness.Must(tr.t, err)
	for _, job := range running.Value.Array() {
		if pid := int(job.Get("pid").Int()); pid > 1 && slices.Contains(tr.WaitFor(d.id, "running").JIDs, job.Get("jid").String()) {
			process, err := os.FindProcess(pid)
			harness.Must(tr.t, err)
			harness.Must(tr.t, process.Kill())
			return
		}
	}
	tr.t.Fatalf("the master does not run %s: %s", d.tag, running.Value.Raw)
}

func TestFaultsOfSalt(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)

	t.Run("salt-api restarted", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		both := tr.awaitStart(tr.submitBoth(nil)...)
		harness.Must(t, l.Stop(lab.API))
		tr.open(both...)
		tr.awaitIdle()
		harness.Must(t, l.Start(lab.API))
		tr.wantPassedOnce(both...)
		tr.wantPublishes(2)
	})

	t.Run("master stalled during the publish", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.awaitReady()
		harness.Must(t, l.Freeze(lab.Master))
		both := tr.submitBoth(nil)
		tr.open(both...)
		tr.awaitCalls(harness.Publish, 2)
		time.Sleep(12 * time.Second) // left to itself, salt-api publishes again every 5 s
		harness.Must(t, l.Thaw(lab.Master))
		tr.wantPassedOnce(both...)
		tr.wantPublishes(2)
	})

	t.Run("orchestration long alive, then killed", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		d := tr.awaitStart(tr.submit(tr.orchestration().with(map[string]any{"silence": "1s"})))[0]
		// Each check makes two calls, and three checks that miss it would end the run.
		tr.awaitCalls(harness.Cache, tr.proxy.Count(harness.Cache)+8)
		tr.killOrchestration(d)
		tr.wantEnd(d, "error", "outcome_unknown", "no longer running", "deploy")
		tr.open(d)
		tr.awaitIdle()
		tr.wantExecutions(d, executions{first: 1, last: 1})
	})

	t.Run("minion restarted mid-state", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		both := tr.awaitStart(tr.submitBoth(nil)...)
		harness.Must(t, l.Restart("web1", "web2"))
		tr.open(both...)
		tr.wantEnd(both[0], "failed", "minions_failed", "web1", "state is unknown")
		tr.wantEnd(both[1], "failed", "step_failed", "web2")
		tr.wantExecutions(both[0], executions{first: 1})
		tr.wantExecutions(both[1], executions{first: 1, next: min(l.Executions("web2", both[1].tag+"-next"), 1)}) // web2 may not be back in time
		tr.wantPublishes(2)
	})

	t.Run("master restarted", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		d := tr.awaitStart(tr.submit(tr.state().with(map[string]any{"silence": "1m"})))[0]
		orchestration := tr.awaitStart(tr.submit(tr.orchestration().with(map[string]any{"silence": "3s"})))[0]
		// A restart by systemd ends the orchestration's process too.
		tr.killOrchestration(orchestration)
		harness.Must(t, l.Restart(lab.Master))
		tr.open(d, orchestration)
		tr.wantPassedOnce(d)
		tr.wantEnd(orchestration, "error", "outcome_unknown", "the master restarted")
		tr.awaitIdle()
		tr.wantExecutions(orchestration, executions{first: 1, last: 1})
		tr.wantPublishes(2)
	})
}

func TestFaultsOfAnExpiringToken(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{TLS: true, Master: map[string]any{"token_expire": 30}})
	tr := trial{Service: harness.Serve(t, harness.Options{Lab: l}), t: t, lab: l}
	both := tr.awaitStart(tr.submitBoth(nil)...)
	logins := func() int { return tr.Metric("saltproof_salt_calls_total", `call="login"`) }
	before := logins()
	harness.Eventually(t, "saltproof has logged in again", func() bool { return logins() > before })
	tr.open(both...)
	tr.wantPassedOnce(both...)

	t.Run("without the CA", func(t *testing.T) {
		untrusting := trial{Service: harness.Serve(t, harness.Options{SaltURL: l.URL}), t: t, lab: l}
		d := untrusting.submit(untrusting.state())
		untrusting.wantEnd(d, "error", "salt_unreachable", "SALTPROOF_SALT_CA_FILE")
		untrusting.wantExecutions(d, executions{})
	})
}

func TestFaultsWithoutAJobCache(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Master: map[string]any{"job_cache": false}})

	t.Run("events whole", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		both := tr.submitBoth(nil)
		tr.open(both...)
		tr.wantPassedOnce(both...)
	})

	t.Run("events lost", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		both := tr.awaitStart(tr.submitBoth(nil)...)
		events := otherUser(t, l).Subscribe()
		defer events.Close()
		remove := tr.proxy.Inject(harness.Events, harness.HangUp)
		tr.proxy.CutEvents()
		tr.open(both...)
		// Salt looks idle before it has sent the returns, which a new stream could still catch.
		awaitReturns(t, events, "state.apply", "runner.state.orchestrate")
		remove()
		for _, d := range both {
			if run := tr.WaitFor(d.id, "error"); !strings.Contains(tr.File(d.id, "report.txt"), "job_cache") {
				t.Errorf("the report does not name job_cache: %+v\n%s", run, tr.File(d.id, "report.txt"))
			}
			tr.wantExecutions(d, executions{1, 1, 1})
		}
		tr.wantPublishes(2)
	})
}
