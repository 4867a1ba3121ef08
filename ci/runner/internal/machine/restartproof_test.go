package machine

import (
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
)

func TestADryRunWhoseStatesShareTheRestartsIDProvesNothing(t *testing.T) {
	req := ci.Request{AwaitRestart: ci.AwaitRestart{After: "app"}}
	proof := onMinions{scope: scope{plan: plan.New(req, plan.Place{}, &checkpoint.Plan{}, time.Time{})}}
	dryRun := ci.Result{Minion: ci.Minion{ID: "web1", Status: ci.Passed}}
	dryRun.States = []ci.State{{ID: "app", Function: "pkg.installed", Changed: true}, {ID: "app", Function: "cmd.run", Changed: true}}
	if got := proof.readProof(dryRun); got.Status != ci.Failed || got.ReasonCode() != ci.CodeJobLost {
		t.Errorf("got %+v", got.Minion)
	}
}
