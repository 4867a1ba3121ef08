//go:build all

package e2e

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

func TestStepsBelowASyndic(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Syndic: lab.SyndicSalt, Minions: 1})
	service := harness.Serve(t, harness.Options{Lab: l})
	for i, c := range []struct {
		target, status string
		minions        map[string]string
	}{
		// The target matches the syndic's own key too.
		{"{tgt: '[fsw]*'}", "failed", map[string]string{"web1": "passed", lab.FarMinion: "passed", lab.FarGhost: "no_return"}},
		{"{tgt: [web1, " + lab.FarMinion + "]}, {tgt_type: list}, {batch: 1}", "passed", map[string]string{"web1": "passed", lab.FarMinion: "passed"}},
	} {
		sls := fmt.Sprint("orch.below", i)
		harness.Must(t, l.WriteState(sls, "step:\n  salt.function: [{name: test.true}, "+c.target+"]"))
		live := service.Submit(map[string]any{"kind": "orchestration", "sls": sls}).Run()
		if live.Status != c.status || !cmp.Equal(c.minions, live.Statuses()) {
			t.Fatalf("%s: %s", c.target, service.File(live.ID, "report.txt"))
		}
		if cached := service.Submit(map[string]any{"kind": "job", "jid": live.JIDs[1]}).Run(); cached.Status != c.status {
			t.Errorf("%s, from the job cache: %s", c.target, service.File(cached.ID, "report.txt"))
		}
	}
}
