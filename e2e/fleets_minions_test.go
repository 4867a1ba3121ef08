//go:build all

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/saltclient"
)

// An executor that delays probes, as Salt's own splay executor does by a random time.
const lateProbeExecutor = `
import time

def execute(opts, data, func, args, kwargs):
    if data["fun"] == "saltutil.find_job":
        time.sleep(8)
    return func(*args, **kwargs)
`

func TestFleetsWhoseMinionsAnswerProbesOddly(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	passed := causes{"web1": "passed"}

	t.Run("after 8 s", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.reconfigure("web1", map[string]any{
			"executor_dirs": []string{folderWith(t, "late_probe.py", lateProbeExecutor)}, "module_executors": []string{"late_probe"},
		})
		g := tr.holdOn("web1")
		id := tr.SubmitAsync(g.request(`target: web1, silence: 24s`))
		tr.outlastSilence(id)
		g.pass("web1")
		tr.wantVerdict(id, "passed", passed)
	})

	t.Run("in a blackout that began during the job", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		g := tr.holdOn("web1")
		id := tr.SubmitAsync(g.request(`target: web1`))
		g.awaitBegun("web1")
		t.Cleanup(func() {
			harness.Must(t, os.Remove(filepath.Join(l.Dir, "web1", "grains")))
			harness.Must(t, l.Restart("web1"))
		})
		runAsOther(t, l, "web1", "grains.setval", nil, "minion_blackout", true)
		tr.outlastSilence(id)
		g.pass("web1")
		tr.wantVerdict(id, "passed", passed)
	})

	// These releases answer a probe for a queued state run as they do for a job that they never had.
	queueBehind := func(tr trial) (first gate, start func(map[string]any) string) {
		salt := otherUser(tr.t, l)
		start = func(kwargs map[string]any) string {
			jid := saltclient.NewJID()
			_, err := salt.Publish(tr.t.Context(), saltclient.Command{JID: jid, Target: "web1", Function: "state.apply", Kwargs: kwargs})
			harness.Must(tr.t, err)
			return jid
		}
		first = tr.holdOn("web1")
		start(map[string]any{"mods": "gated", "pillar": map[string]any{"tag": first.tag}})
		first.awaitBegun("web1")
		return first, start
	}

	t.Run("for someone else's job with queue=True", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		first, start := queueBehind(tr)
		id := tr.SubmitAsync(fmt.Sprintf(`{kind: job, jid: "%s"}`, start(map[string]any{"mods": "ok", "queue": true})))
		tr.outlastSilence(id)
		first.pass("web1")
		tr.wantVerdict(id, "passed", passed)
	})

	t.Run("with state_queue set", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.reconfigure("web1", map[string]any{"state_queue": true})
		first, _ := queueBehind(tr)
		g := tr.holdOn()
		id := tr.SubmitAsync(g.request(`target: web1`))
		// saltproof's own runs say queue=False, so the minion refuses this one as busy.
		tr.awaitOrEnd(id, "the run tries again", func(harness.Run) bool { return tr.proxy.Count(harness.Publish) >= 2 })
		first.pass("web1")
		tr.wantVerdict(id, "passed", passed)
		g.wantCount(1, "web1")
	})
}

func TestFleetsWhoseMinionsHaveOtherSettings(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)

	t.Run("force spares a daemon that runs jobs in threads", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.reconfigure("web1", map[string]any{"multiprocessing": false})
		d := tr.submit(tr.state().with(map[string]any{"target": "web*"}))
		forked := d
		forked.minion = "web2"
		tr.awaitStart(d, forked)
		tr.cancel("?force=true", d)
		tr.WaitFor(d.id, "canceled")
		harness.Eventually(t, "the job on web2 is killed", func() bool { return len(tr.saltFiles("web2", "proc")) == 0 })
		tr.open(d, forked)
		// A daemon that is told to end works on for 5 s, so this must last longer.
		tr.wantVerdict(tr.SubmitAsync(`{target: web1, sls: counted, pillar: {tag: alive, seconds: 8}}`), "passed", causes{"web1": "passed"})
		tr.wantExecutions(forked, executions{first: 1})
	})

	t.Run("state_data terse", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.reconfigure("web1", map[string]any{"state_data": "terse"})
		tr.wantVerdict(tr.SubmitAsync(`{target: web1, sls: ok}`), "failed", causes{"web1": "no_states"}, "state_data")
		tr.wantVerdict(tr.SubmitAsync(`{target: web1, sls: changes}`), "passed", causes{"web1": "passed"})
	})

	// The minion cuts such a return before it sends it, so the job cache has no more than the event.
	t.Run("a return over max_event_size", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		const large = "yes | head -c 1500000"
		harness.Must(t, l.WriteState("oversized", "large:\n  cmd.run:\n    - name: "+large+"\n"))
		tr.wantVerdict(tr.SubmitAsync(`{target: web1, sls: oversized}`), "passed", causes{"web1": "passed"})
		run := tr.Submit(`{kind: function, target: web1, function: cmd.shell, args: ["` + large + `"]}`).Run()
		if report := tr.File(run.ID, "report.txt"); run.Passed || !strings.Contains(report, "max_event_size") {
			t.Errorf("a return that is gone must not pass, and the setting must be named:\n%s", report)
		}
	})
}
