//go:build salt

package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

// rollouts is a service in front of four minions, as one subtest sees it.
type rollouts struct {
	*testing.T
	harness.Client
	lab        *lab.Lab
	pillarRoot string
}

// The subtests take turns with one lab.
func TestRollouts(t *testing.T) {
	t.Parallel()
	shared := rollouts{T: t, pillarRoot: t.TempDir()}
	shared.lab = lab.New(t, lab.Options{Minions: 4, NoGhost: true, States: []string{"../docs/examples"}, Master: shared.pillarSettings()})
	service := harness.Serve(t, harness.Options{Lab: shared.lab, Config: rolloutCallers})
	for _, sub := range []struct {
		name string
		test func(rollouts)
	}{
		{"failing canary", rollouts.failingCanary},
		{"allow.failures between waves", rollouts.failuresBetweenWaves},
		{"client flags", rollouts.clientFlags},
		{"unmet expectation", rollouts.unmetExpectation},
		{"cancel between waves", rollouts.cancelBetweenWaves},
		{"kill -9", rollouts.killed},
		{"lock", rollouts.lockOnSQLite},
		{"busy minions", rollouts.busyMinions},
		{"drift", rollouts.drift},
		{"check_idempotent", rollouts.idempotence},
		{"finally fails", rollouts.finallyFails},
		{"finally after a timeout", rollouts.finallyAfterTimeout},
		{"a limited caller", rollouts.limitedCaller},
		{"refresh", rollouts.refresh},
		{"example passes", rollouts.examplePasses},
		{"example fails", rollouts.exampleFails},
		{"example is canceled", rollouts.exampleCanceled},
		{"example migrates", rollouts.exampleMigrates},
		{"dead minion", rollouts.deadMinion}, // last: web3 stays down
	} {
		t.Run(sub.name, func(t *testing.T) {
			r := shared
			r.T, r.Client = t, service.For(t)
			sub.test(r)
		})
	}
}

// on gives the same subtest with another service.
func (r rollouts) on(service *harness.Service) rollouts {
	r.Client = service.Client
	return r
}

// start submits the inside of a YAML mapping.
func (r rollouts) start(request string) string {
	r.Helper()
	return r.SubmitAsync("{" + request + "}")
}

// gated is the part of a request that applies gated.sls.
func gated(tag string) string { return "sls: gated, pillar: {tag: " + tag + "}" }

func (r rollouts) now(id string) (run ci.Run) {
	r.Helper()
	r.Get("/v1/runs/" + id).Want(http.StatusOK).Decode(&run)
	return run
}

// until waits for a run to get somewhere before it ends.
func (r rollouts) until(id, what string, there func(ci.Run) bool) {
	r.Helper()
	harness.Eventually(r, what, func() bool {
		run := r.now(id)
		if !there(run) && run.Status.Finished() {
			r.Fatalf("the run ended before %s:\n%s", what, r.File(id, "report.txt"))
		}
		return there(run)
	})
}

// ends waits for a run. It wants this verdict, as verdictOf writes it, and these phrases in the text report.
func (r rollouts) ends(id, verdict string, phrases ...string) ci.Run {
	r.Helper()
	r.Wait(id)
	run, report := r.now(id), r.File(id, "report.txt")
	r.Logf("\n%s", report)
	if got := verdictOf(run.Outcome); got != verdict {
		r.Errorf("verdict: %s\n   want: %s", got, verdict)
	}
	for _, phrase := range phrases {
		if !strings.Contains(report, phrase) {
			r.Errorf("the report lacks %q", phrase)
		}
	}
	if err := checkJUnitAgrees(r.File(id, "junit.xml"), run.Passed); err != nil {
		r.Error(err)
	}
	return run
}

// verdictOf is such as "failed rollout_stopped: web1 state_failed, web2 not_run".
func verdictOf(o ci.Outcome) string {
	var minions []string
	for _, m := range o.Minions {
		text := m.ID + " " + string(m.Status)
		if m.Reason != nil && m.Status != ci.NotRun {
			text = m.ID + " " + string(m.Reason.Code)
		}
		if m.Tolerated {
			text += " (tolerated)"
		}
		minions = append(minions, text)
	}
	status := strings.TrimSpace(fmt.Sprint(o.Status, " ", cmp.Or(o.Reason, &ci.Reason{}).Code))
	return strings.TrimSuffix(status+": "+strings.Join(minions, ", "), ": ")
}

const allFourPassed = "passed: web1 passed, web2 passed, web3 passed, web4 passed"

func (r rollouts) wantStages(run ci.Run, want string) {
	r.Helper()
	var stages []string
	for _, s := range run.Stages {
		stages = append(stages, fmt.Sprintf("%s (%d) %s", s.Name, s.Minions, s.Status))
	}
	if got := strings.Join(stages, ", "); got != want {
		r.Errorf("stages: %s\n  want: %s", got, want)
	}
}

// wantFinally takes "" for a finally that never began.
func (r rollouts) wantFinally(run ci.Run, want string) {
	r.Helper()
	got := ""
	if run.Finally != nil {
		got = verdictOf(*run.Finally)
	}
	if got != want {
		r.Errorf("finally: %s\n   want: %s", got, want)
	}
}

// wantRan takes a digit for each minion: "1000" is once on web1, and nowhere else.
func (r rollouts) wantRan(tag, want string) {
	r.Helper()
	got := ""
	for _, id := range r.lab.Minions {
		got += fmt.Sprint(r.lab.Executions(id, tag))
	}
	if got != want {
		r.Errorf("executions of %s: %s, want %s", tag, got, want)
	}
}

func (r rollouts) awaitExecution(minion, tag string) {
	r.Helper()
	harness.Eventually(r, minion+" begins "+tag, func() bool { return r.lab.Executions(minion, tag) > 0 })
}

// place makes an empty file in a minion's scratch folder, until remove is called or the subtest ends.
func (r rollouts) place(minion, name string) (remove func()) {
	r.Helper()
	path := filepath.Join(r.lab.Scratch(minion), name)
	harness.Must(r, os.WriteFile(path, nil, 0o644))
	remove = func() { harness.Must(r, os.RemoveAll(path)) }
	r.Cleanup(remove)
	return remove
}

func (r rollouts) cancel(id string) {
	r.Helper()
	r.Do(http.MethodPost, "/v1/runs/"+id+"/cancel", nil).Want(http.StatusAccepted)
}
