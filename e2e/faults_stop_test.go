//go:build all

package e2e

import (
	"net/http"
	"path/filepath"
	"slices"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

func (tr trial) cancel(query string, all ...deployment) {
	tr.t.Helper()
	for _, d := range all {
		tr.Do(http.MethodPost, "/v1/runs/"+d.id+"/cancel"+query, nil).Want(http.StatusAccepted)
	}
}

// wantSoftlyCanceled expects that the state, or the step, that was under way ran to its end.
func (tr trial) wantSoftlyCanceled(all ...deployment) {
	tr.t.Helper()
	for _, d := range all {
		if d.orchestrated() {
			tr.wantEnd(d, "canceled", "canceled", "Canceled by admin", "told to stop after the current step", "deploy")
			tr.wantExecutions(d, executions{first: 1, last: 1})
		} else {
			tr.wantEnd(d, "canceled", "canceled", "Canceled by admin", "told to stop after the current state", "ran nothing after the state")
			tr.wantExecutions(d, executions{first: 1})
		}
	}
}

// wantKilled expects the warning that work may go on, unless an orchestration is over. Salt ends one
// 15 s after its step's job was killed, and on a busy machine the cancel can take as long.
func (tr trial) wantKilled(d deployment, named string) {
	tr.t.Helper()
	jids, phrases := tr.WaitFor(d.id, "canceled").JIDs, []string{"told to kill the work", named}
	if !d.orchestrated() || slices.ContainsFunc(tr.saltFiles(lab.Master, "proc"), func(path string) bool { return slices.Contains(jids, filepath.Base(path)) }) {
		phrases = append(phrases, "may still be running")
	}
	tr.wantEnd(d, "canceled", "canceled", phrases...)
}

// wantCutShort allows for a machine so slow that the stop came before the first state.
func (tr trial) wantCutShort(d deployment) {
	tr.t.Helper()
	want := executions{first: min(tr.lab.Executions(d.minion, d.tag), 1)}
	if d.orchestrated() {
		want.last = want.first
	}
	tr.wantExecutions(d, want)
}

// awaitStopOnMinion waits until the minion holds the stop or has no job. A run that times out waits only 10 s for that.
func (tr trial) awaitStopOnMinion(d deployment) {
	tr.t.Helper()
	harness.Eventually(tr.t, d.minion+" has the stop", func() bool { return tr.stopArmed(d) || len(tr.saltFiles(d.minion, "proc")) == 0 })
}

func TestFaultsWhileStopping(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	stopInTime := map[string]any{"timeout": timeToPublish, "on_timeout": "stop"}

	t.Run("cancel, then killed", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		both := tr.awaitStart(tr.submitBoth(nil)...)
		tr.cancel("", both...)
		tr.awaitStop(both...)
		tr.Kill()
		tr.open(both...)
		tr.awaitIdle() // the job cache now holds two successes
		tr.Start()
		tr.wantSoftlyCanceled(both...)
	})

	t.Run("cancel inside a nested orchestration", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		inner := tr.awaitStart(tr.submit(tr.orchestration().with(map[string]any{"sls": "orch.barrier_inside"})))[0]
		outer := inner
		outer.tag += "-outer"
		t.Cleanup(func() { tr.open(outer) })
		tr.cancel("", inner)
		tr.awaitStop(inner)
		tr.open(inner)
		// Salt forgets the stop when the inner one ends, so the next step may begin.
		harness.Eventually(t, "the stop is renewed", func() bool {
			return tr.Get("/v1/runs/"+inner.id).Run().Status != "running" || tr.lab.Executions("web2", outer.tag) > 0 && tr.stopArmed(inner)
		})
		tr.open(outer)
		tr.wantEnd(inner, "canceled", "canceled")
		tr.wantExecutions(inner, executions{first: 1, last: 1})
		if n := tr.lab.Executions("web2", inner.tag+"-last"); n != 0 {
			t.Errorf("the last step ran %d times after the cancel", n)
		}
	})

	t.Run("forced cancel", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		both := tr.awaitStart(tr.submitBoth(nil)...)
		tr.awaitListed(both[1].id, both[1].minion) // or the job to kill is not known yet
		tr.cancel("?force=true", both...)
		for _, d := range both {
			tr.wantKilled(d, d.minion)
		}
		tr.awaitIdle() // with the gates shut
		for _, d := range both {
			tr.wantExecutions(d, executions{first: 1})
		}
	})

	t.Run("forced cancel after a takeover", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		d := tr.awaitStart(tr.submit(tr.orchestration()))[0]
		tr.awaitListed(d.id, d.minion)
		tr.Kill()
		tr.Start()
		tr.cancel("?force=true", d)
		tr.wantKilled(d, "deploy")
		tr.awaitIdle() // with the gate shut
		tr.wantExecutions(d, executions{first: 1})
	})

	t.Run("timeout", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.awaitReady()
		d := tr.submit(tr.state().with(map[string]any{"timeout": timeToPublish}))
		tr.wantEnd(d, "error", "timeout", "not stopped in Salt", "may still be running")
		tr.open(d)
		harness.Eventually(t, "the work goes on to its end", func() bool { return l.Executions(d.minion, d.tag+"-end") > 0 })
		tr.awaitIdle()
		tr.wantExecutions(d, executions{first: 1, last: 1})
	})

	t.Run("on_timeout stop", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.awaitReady()
		both := tr.submitBoth(stopInTime)
		for _, d := range both {
			tr.wantEnd(d, "error", "timeout", "told to stop", "salt-run jobs.list_job")
		}
		tr.awaitStopOnMinion(both[0])
		tr.open(both...)
		tr.awaitIdle()
		for _, d := range both {
			tr.wantCutShort(d)
		}
	})

	t.Run("on_timeout stop, then killed", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.awaitReady()
		allow := tr.refuseVerdicts()
		both := tr.submitBoth(stopInTime)
		tr.awaitLog("no verdict", both...)
		tr.awaitStopOnMinion(both[0])
		tr.Kill()
		tr.open(both...)
		tr.awaitIdle()
		allow()
		tr.Start()
		for _, d := range both {
			tr.wantEnd(d, "error", "timeout", "told to stop")
			tr.wantCutShort(d)
		}
	})
}
