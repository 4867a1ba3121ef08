//go:build all

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/saltclient"
)

func TestFleetsWhereOthersStopJobs(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	begin := func(tr trial, d deployment) (deployment, string) {
		d = tr.awaitStart(tr.submit(d))[0]
		return d, tr.WaitFor(d.id, "running").JIDs[0]
	}

	for name, stop := range map[string]func(t *testing.T, jid string){
		"by position": func(t *testing.T, jid string) { runAsOther(t, l, "web1", "state.soft_kill", nil, jid) },
		"by keyword, at a state": func(t *testing.T, jid string) {
			runAsOther(t, l, "web1", "state.soft_kill", map[string]any{"jid": jid, "state_id": "count the end"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t, l, harness.Options{})
			d, jid := begin(tr, tr.state())
			stop(t, jid)
			tr.open(d)
			tr.wantVerdict(d.id, "failed", causes{"web1": "stopped"}, "soft_kill")
			tr.awaitIdle()
			tr.wantExecutions(d, executions{first: 1})
		})
	}

	t.Run("an orchestration", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		d, jid := begin(tr, tr.orchestration())
		harness.Must(t, l.Command("salt-run", "state.soft_kill", jid).Run())
		tr.open(d)
		if run := tr.Wait(d.id); run.Passed || run.Reason.Code != "stopped" {
			t.Errorf("got %+v", run)
		}
		tr.awaitIdle()
		tr.wantExecutions(d, executions{first: 1, last: 1})
	})

	t.Run("a step's job", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		d, _ := begin(tr, tr.orchestration())
		runAsOther(t, l, "web2", "state.soft_kill", nil, filepath.Base(slices.Min(tr.saltFiles("web2", "proc"))))
		tr.open(d)
		tr.wantVerdict(d.id, "failed", causes{"web2": "stopped"})
		tr.awaitIdle()
	})

	t.Run("another job than ours", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		d, _ := begin(tr, tr.state())
		runAsOther(t, l, "web1", "state.soft_kill", nil, saltclient.NewJID())
		tr.open(d)
		tr.wantPassedOnce(d)
	})
}

const batchedGate = `
deploy:
  salt.state:
    - tgt: {{ pillar.minion }}
    - sls: gated
    - batch: 1
    - pillar: {tag: {{ pillar.tag }}}
`

// A batch's jobs do not name their step, and the other team's differ from ours only in the minion.
func TestFleetsWhereOthersMakeTheSameCall(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	harness.Must(t, l.WriteState("orch.batched_gate", batchedGate))
	begin := func(t *testing.T) (g gate, ours, theirs string) {
		g = newTrial(t, l, harness.Options{}).holdOn("web1", "web2")
		ours = g.SubmitAsync(fmt.Sprintf(`{kind: orchestration, sls: orch.batched_gate, pillar: {minion: web1, tag: %s}}`, g.tag))
		g.awaitBegun("web1")
		g.awaitListed(ours, "web1")
		_, err := otherUser(t, l).Start(t.Context(), "state.orchestrate", nil, map[string]any{
			"mods": "orch.batched_gate", "pillar": map[string]any{"minion": "web2", "tag": g.tag},
		})
		harness.Must(t, err)
		g.awaitBegun("web2")
		return g, ours, filepath.Base(slices.Min(g.saltFiles("web2", "proc")))
	}
	endTheirs := func(g gate) {
		events := otherUser(g.t, l).Subscribe()
		defer events.Close()
		g.fail("web2")
		awaitReturns(g.t, events, "state.sls")
	}
	wantOursAlone := func(g gate, id, status, theirs string) {
		g.t.Helper()
		run := g.Wait(id)
		if results := g.File(id, "results"); run.Status != status || slices.Contains(run.JIDs, theirs) || strings.Contains(results, "web2") {
			g.t.Errorf("want %s, with nothing of web2 or job %s; got %+v\n%s", status, theirs, run, results)
		}
	}

	t.Run("theirs fails", func(t *testing.T) {
		g, ours, theirs := begin(t)
		endTheirs(g)
		g.pass("web1")
		wantOursAlone(g, ours, "passed", theirs)
		g.awaitIdle()
	})

	t.Run("theirs fails and ours is canceled", func(t *testing.T) {
		g, ours, theirs := begin(t)
		endTheirs(g)
		g.cancel("?force=true", deployment{id: ours})
		wantOursAlone(g, ours, "canceled", theirs)
		g.pass("web1")
		g.awaitIdle()
	})

	t.Run("ours is canceled by force", func(t *testing.T) {
		g, ours, theirs := begin(t)
		g.cancel("?force=true", deployment{id: ours})
		wantOursAlone(g, ours, "canceled", theirs)
		harness.Eventually(t, "our job is killed", func() bool { return len(g.saltFiles("web1", "proc")) == 0 })
		g.pass("web2")
		awaitCachedReturn(t, otherUser(t, l), theirs) // a killed job has none
		g.awaitIdle()
	})
}
