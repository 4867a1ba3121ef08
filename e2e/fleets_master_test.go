//go:build all

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

func TestFleetsWithOtherCaches(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{NoGhost: true, Master: map[string]any{"master_job_cache": "salt_cache", "minion_data_cache": false}})
	both := causes{"web1": "passed", "web2": "passed"}

	t.Run("a finished job is judged from salt_cache", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		jid := tr.Submit(`{target: "web*", sls: ok}`).Run().JIDs[0]
		tr.wantVerdict(tr.SubmitAsync(fmt.Sprintf(`{kind: job, jid: "%s"}`, jid)), "passed", both)
	})

	t.Run("a step's job is read from salt_cache after a restart", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		d := tr.awaitStart(tr.submit(tr.orchestration()))[0]
		tr.Kill()
		tr.open(d)
		tr.awaitIdle()
		tr.Start()
		tr.wantVerdict(d.id, "passed", causes{"web2": "passed"})
	})

	// Without its data cache, the master lists every minion for a grain target.
	t.Run("a step leaves out a minion that does not match", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		harness.Must(t, l.WriteState("orch.by_grain", "check:\n  salt.function:\n    - name: test.true\n    - tgt: id:web1\n    - tgt_type: grain\n"))
		tr.wantVerdict(tr.SubmitAsync(`{kind: orchestration, sls: orch.by_grain}`), "passed", causes{"web1": "passed"})

		harness.Must(t, l.Stop("web2")) // nobody can now say that it does not match
		if run := tr.Submit(`{kind: orchestration, sls: orch.by_grain, silence: 10s}`).Run(); run.Passed {
			t.Errorf("passed, although web2 may match and is down: %+v", run)
		}
	})
}

// newPillarLab starts a lab whose one minion has the pillar that set was last given.
func newPillarLab(t *testing.T, first string) (l *lab.Lab, set func(text string)) {
	root := folderWith(t, "top.sls", "base: {'*': [all]}")
	set = func(text string) { harness.Must(t, os.WriteFile(filepath.Join(root, "all.sls"), []byte(text), 0o600)) }
	set(first)
	return lab.New(t, lab.Options{Minions: 1, NoGhost: true, Master: map[string]any{"pillar_roots": map[string]any{"base": []string{root}}}}), set
}

// The work is a function, since a state run would stop at the same pillar by itself.
func TestFleetsWhosePillarIsNotRefreshed(t *testing.T) {
	t.Parallel()
	l, setPillar := newPillarLab(t, "version: 1")
	submit := func(g gate, timeout string) harness.Run {
		return g.Submit(fmt.Sprintf(`{kind: function, function: cmd.shell, args: ["echo %s >> %s/executions"], target: web1, refresh: true, timeout: %s}`,
			g.tag, l.Scratch("web1"), timeout)).Run()
	}
	wantNoWork := func(g gate, run harness.Run, codes ...string) {
		g.t.Helper()
		if !slices.Contains(codes, run.Reason.Code) {
			g.t.Errorf("got %+v, want one of %v", run, codes)
		}
		g.wantCount(0, "web1")
	}

	t.Run("it is only slow", func(t *testing.T) {
		g := newTrial(t, l, harness.Options{}).holdOn()
		setPillar("{% do salt['cmd.run']('sleep 3') %}version: 2")
		if run := submit(g, "4m"); !run.Passed {
			t.Errorf("got %+v", run)
		}
		g.wantCount(1, "web1")
	})

	// Left to itself, saltutil.refresh_pillar gives up after 30 s and returns true.
	t.Run("it takes longer than the run may", func(t *testing.T) {
		g := newTrial(t, l, harness.Options{}).holdOn("web1")
		setPillar(fmt.Sprintf("{%% do salt['cmd.shell']('for i in $(seq 1500); do test -e %s || break; sleep 0.2; done') %%}version: 3", g.path("web1", ".hold")))
		wantNoWork(g, submit(g, "50s"), "refresh_failed", "timeout")
	})
}

// Salt allows a runner 300 s, and a first fetch of a large repository needs them.
func TestFleetsWithASlowFileServer(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, harness.Borrow(t), harness.Options{})
	var first sync.Once
	tr.proxy.Inject(harness.Publish, func(w http.ResponseWriter, r *http.Request, salt http.Handler) {
		first.Do(func() { time.Sleep(95 * time.Second) }) // fileserver.update
		salt.ServeHTTP(w, r)
	})
	tr.wantVerdict(tr.SubmitAsync(`{target: web1, sls: ok, refresh: true}`), "passed", causes{"web1": "passed"})
}

// A wildcard reaches the resources of Salt 3008. Their minion applies the state, and returns only for them.
func TestFleetsWithResources(t *testing.T) {
	t.Parallel()
	l, _ := newPillarLab(t, "resources: {dummy: {resource_ids: [switch1]}}")
	tr := newTrial(t, l, harness.Options{})
	tr.wantVerdict(tr.SubmitAsync(`{target: web1, sls: ok}`), "passed", causes{"web1": "passed"})

	g := tr.holdOn("web1")
	id := tr.SubmitAsync(g.request(`target: "web*"`))
	g.awaitBegun("web1")
	probed := tr.proxy.Count(harness.Probe) + 2
	tr.awaitOrEnd(id, "web1 has answered a probe", func(harness.Run) bool { return tr.proxy.Count(harness.Probe) >= probed })
	g.pass("web1")
	run := tr.Wait(id)
	for _, minion := range run.Minions {
		if minion.ID == "web1" && !run.Passed && strings.Contains(minion.Reason.Message, "resource") {
			return
		}
	}
	t.Errorf("web1 must not pass, and its cause must be its resources: %+v", run)
}
