package sim_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

const request = `{"target": "web*", "sls": "app", "pillar": {"tag": "mine"}, "silence": "%s"}`

func TestVerdictMatchesTheTrueOutcome(t *testing.T) {
	for name, c := range map[string]struct {
		faults sim.Faults
		minion string
	}{
		"healthy":             {sim.Faults{}, "passed"},
		"failing":             {sim.Faults{Failing: 1}, "failed"},
		"silent":              {sim.Faults{Silent: 1}, "no_return"},
		"500 after a publish": {sim.Faults{FailPublish: 1}, "passed"},
		"lost events":         {sim.Faults{DropEvent: 0.2}, "passed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			salt := sim.Start(t, sim.Options{Minions: 20, States: 30, Noise: 50, Faults: c.faults})
			silence := "30s"
			if c.faults.Silent == 1 {
				silence = "2s" // no minion is left that a slow machine could make look silent
			}
			run := harness.Serve(t, harness.Options{SaltURL: salt.URL}).Submit(fmt.Sprintf(request, silence)).Run()
			stats := salt.Stats()
			if stats.Publishes("mine") != 1 || stats.Jobs[0].Passed != run.Passed || len(run.Minions) != 20 {
				t.Fatalf("the simulator saw %+v, saltproof says %+v", stats, run)
			}
			for id, status := range run.Statuses() {
				if status != c.minion {
					t.Errorf("%s is %s, want %s", id, status, c.minion)
				}
			}
		})
	}
}

func TestReturnsReleasedDuringAStallComeFromTheCache(t *testing.T) {
	t.Parallel()
	salt := sim.Start(t, sim.Options{Hold: true})
	proxy := harness.NewProxy(t, salt.URL)
	service := harness.Serve(t, harness.Options{SaltURL: proxy.URL})
	gate := proxy.HoldAnswers(harness.Publish)
	id := service.SubmitAsync(fmt.Sprintf(request, "15s"))
	gate.Await()
	if job := salt.Stats().Jobs[0]; job.Running != 2 || job.Passed {
		t.Fatalf("a held job is %+v", job)
	}
	gate.Release()

	resume := proxy.StallEvents()
	salt.Release("mine")
	harness.Eventually(t, "saltproof reads the job cache", func() bool { return proxy.Count(harness.Cache) > 0 })
	resume()
	proxy.CutEvents()
	service.WaitFor(id, "passed")
	if got := proxy.Count(harness.Publish); got != 1 {
		t.Errorf("%d publishes, want 1", got)
	}

	if code := service.Term(); code != 0 {
		t.Errorf("exit code %d after SIGTERM", code)
	}
	service.Start()
	service.Get("/v1/runs/" + id + "/verdict").Want(http.StatusOK)
}
