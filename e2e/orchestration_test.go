//go:build salt

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
)

func TestOrchestrationsAtOnce(t *testing.T) {
	t.Parallel()
	service := harness.Serve(t, harness.Options{Lab: harness.Borrow(t)})
	for _, batch := range []bool{false, true} {
		request := func(exit int) string {
			return fmt.Sprintf(`{"kind": "orchestration", "sls": "orch.says", "pillar": {"exit": %d, "batch": %t}}`, exit, batch)
		}
		good, bad := service.SubmitAsync(request(0)), service.SubmitAsync(request(4))
		if run := service.Wait(good); !run.Passed {
			t.Errorf("batch %t: the good one is %s: %+v", batch, run.Status, run.Reason)
		}
		if run := service.Wait(bad); run.Status != "failed" || run.Statuses()["web1"] != "failed" {
			t.Errorf("batch %t: the bad one is %s: %+v", batch, run.Status, run.Reason)
		}
	}
}

func TestOrchestrationWaitsForAnEvent(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	service := harness.Serve(t, harness.Options{Lab: l})
	id := service.SubmitAsync(`{"kind": "orchestration", "sls": "orch.waits", "pillar": {"seconds": 240}}`)
	var run harness.Run
	harness.Eventually(t, "the event has been heard", func() bool {
		harness.Must(t, saltCommand(l, "web2", "event.send", "lab/rebooted").Run())
		run = service.Get("/v1/runs/" + id + "?wait=1s").Run()
		return run.Status != "queued" && run.Status != "running"
	})
	if !run.Passed {
		t.Errorf("got %s: %+v", run.Status, run.Reason)
	}
}

func TestSixHundredStepsFold(t *testing.T) {
	t.Parallel()
	service := harness.Serve(t, harness.Options{Lab: harness.Borrow(t)})
	report := service.File(service.Submit(`{"kind": "orchestration", "sls": "orch.many"}`).Run().ID, "report.txt")
	if strings.Count(report, "\n") > 60 || !strings.Contains(report, "check 411") || !strings.Contains(report, "clean up") {
		t.Errorf("the report should be one page with the cause and the blocked clean-up:\n%s", report)
	}
}
