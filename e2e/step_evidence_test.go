//go:build salt

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

func openGates(t *testing.T, l *lab.Lab, tag string) {
	for _, minion := range l.Minions {
		harness.Must(t, os.WriteFile(filepath.Join(l.Scratch(minion), tag+".open"), nil, 0o600))
	}
}

// The first batch is under way when saltproof dies, and the second begins and ends while it is dead.
func TestStepsInBatchesSurviveARestart(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	service := harness.Serve(t, harness.Options{Lab: l})
	for exit, status := range map[int]string{0: "passed", 4: "failed"} {
		tag := fmt.Sprint("batches", exit)
		id := service.SubmitAsync(fmt.Sprintf(`{"kind": "orchestration", "sls": "orch.barrier_batch", "pillar": {"tag": %q, "exit": %d}}`, tag, exit))
		harness.Eventually(t, "the first wave is stored", func() bool { return len(service.WaitFor(id, "running").Minions) > 0 })
		runner := service.WaitFor(id, "running").JIDs[1]
		service.Kill()
		openGates(t, l, tag)
		awaitCachedReturn(t, otherUser(t, l), runner)
		service.Start()
		if run := service.Wait(id); run.Status != status || !cmp.Equal(run.Statuses(), map[string]string{"web1": status, "web2": status}) {
			t.Errorf("with exit %d: %s", exit, service.File(id, "report.txt"))
		}
		if run := service.Submit(map[string]any{"kind": "job", "jid": runner}).Run(); run.Status != status {
			t.Errorf("with exit %d, judged by its jid: %s", exit, service.File(run.ID, "report.txt"))
		}
	}
}

func TestStepsInBatchesSurviveABrokenStream(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	proxy := harness.NewProxy(t, l.URL)
	service := harness.Serve(t, harness.Options{SaltURL: proxy.URL})
	id := service.SubmitAsync(`{"kind": "orchestration", "sls": "orch.barrier_batch", "pillar": {"tag": "broken", "exit": 0}}`)
	harness.Eventually(t, "the first wave is stored", func() bool { return len(service.WaitFor(id, "running").Minions) > 0 })
	resume := proxy.DropEvents(func(tag string) bool { return strings.HasPrefix(tag, "salt/job/") })
	proxy.CutEvents()
	openGates(t, l, "broken")
	harness.Eventually(t, "the second wave has begun", func() bool { return l.Executions("web1", "broken")+l.Executions("web2", "broken") == 2 })
	resume()
	proxy.CutEvents()
	if run := service.Wait(id); !run.Passed {
		t.Error(service.File(id, "report.txt"))
	}
}

// The first step loses its announcement, which causes a listing. The second loses its ping's list of minions.
func TestStepsInBatchesShowADeadMinionWhenEventsAreDropped(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	proxy := harness.NewProxy(t, l.URL)
	service := harness.Serve(t, harness.Options{SaltURL: proxy.URL})
	var announcements, published atomic.Int32
	proxy.DropEvents(func(tag string) bool {
		if strings.HasSuffix(tag, "/args") {
			return announcements.Add(1) == 1
		}
		return announcements.Load() == 2 && strings.HasPrefix(tag, "salt/job/") && strings.HasSuffix(tag, "/new") && published.Add(1) == 1
	})
	run := service.Submit(`{"kind": "orchestration", "sls": "orch.plain_then_batch_ghost"}`).Run()
	if run.Status != "failed" || run.Statuses()["ghost"] != "no_return" || published.Load() == 0 {
		t.Error(service.File(run.ID, "report.txt"))
	}
}

func TestStepThatSomeoneElseStops(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	service := harness.Serve(t, harness.Options{Lab: l})
	id := service.SubmitAsync(map[string]any{"kind": "orchestration", "sls": "orch.barrier", "pillar": map[string]any{"tag": "stopped", "scratch": l.Scratch("web2")}})
	harness.Eventually(t, "the step has begun", func() bool { return l.Executions("web2", "stopped") > 0 })
	running, err := saltCommand(l, "web2", "saltutil.is_running", "state.sls", "--out=json", "--static").Output()
	harness.Must(t, err)
	_, jid, _ := strings.Cut(string(running), `"jid": "`)
	jid, _, _ = strings.Cut(jid, `"`)
	harness.Must(t, saltCommand(l, "web2", "state.soft_kill", jid).Run())
	openGates(t, l, "stopped")
	if run := service.Wait(id); run.Status != "failed" || run.Minions[0].Reason.Code != "stopped" || l.Executions("web2", "stopped-end") != 0 {
		t.Error(service.File(id, "report.txt"))
	}
}

func TestStepsWithoutTheMinionDataCache(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{NoGhost: true, Master: map[string]any{"minion_data_cache": false, "gather_job_timeout": 5}})
	service := harness.Serve(t, harness.Options{Lab: l})
	const onWeb1 = "tgt: 'id:web1'}, {tgt_type: grain"
	for i, c := range []struct {
		step, status, says string
	}{
		{"salt.function: [{name: test.true}, {" + onWeb1 + "}]", "passed", "does not match them: web2"},
		{"salt.state: [{sls: ok}, {batch: 1}, {" + onWeb1 + "}]", "passed", "does not match them: web2"},
		{"salt.state: [{sls: ok}, {" + onWeb1 + "}]", "failed", "for want of a return from web2"},
	} {
		sls := fmt.Sprint("orch.guessed", i)
		harness.Must(t, l.WriteState(sls, "step:\n  "+c.step))
		run := service.Submit(map[string]any{"kind": "orchestration", "sls": sls}).Run()
		report := strings.Join(strings.Fields(service.File(run.ID, "report.txt")), " ")
		if run.Status != c.status || !strings.Contains(report, c.says) || !cmp.Equal(run.Statuses(), map[string]string{"web1": "passed"}) {
			t.Errorf("%s: %s", c.step, report)
		}
	}
}
