//go:build salt

package e2e

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

// clusterUpgrade is each node's upgrade program. It fails if a timer is enabled on any node, or if
// another node is being upgraded.
const clusterUpgrade = `#!/bin/sh -e
for node in NODES; do
	if test -e $node/timer-enabled -o -e $node/upgrading; then echo "$node is not quiet" >&2; exit 9; fi
done
touch upgrading; trap 'rm upgrading' EXIT
echo "$1" >> executions
for i in $(seq 3000); do test -e "$1.hold" || break; sleep 0.1; done
if test -e "$1.fail"; then echo "disk full" >&2; exit 1; fi
`

// updateCluster runs the example of docs/rollouts.md, with the timer enabled on web1 and web3.
func (r rollouts) updateCluster(version string, flags ...string) string {
	var folders []string
	for _, id := range r.lab.Minions {
		folders = append(folders, r.lab.Scratch(id))
	}
	for _, folder := range folders {
		r.write(filepath.Join(folder, "upgrade"), strings.ReplaceAll(clusterUpgrade, "NODES", strings.Join(folders, " ")))
		harness.Must(r, os.RemoveAll(filepath.Join(folder, "timer-enabled")))
	}
	r.place("web1", "timer-enabled")
	r.place("web3", "timer-enabled")
	request, err := filepath.Abs(clusterRequest)
	harness.Must(r, err)
	args := append([]string{"run", "-f", request, "--pillar", "version=" + version}, flags...)
	return startJob(r.T, r.URL, "", harness.Binary(r), args...).runID(r.T)
}

// wantTimers also wants no note left behind.
func (r rollouts) wantTimers(want string) {
	r.Helper()
	var found []string
	for _, id := range r.lab.Minions {
		if _, err := os.Stat(filepath.Join(r.lab.Scratch(id), "timer-enabled")); err == nil {
			found = append(found, id)
		}
		if _, err := os.Stat(filepath.Join(r.lab.Scratch(id), "restore-timer")); err == nil {
			r.Errorf("%s still has its note", id)
		}
	}
	if got := strings.Join(found, " "); got != want {
		r.Errorf("the timer is enabled on %q, want %q", got, want)
	}
}

func (r rollouts) examplePasses() {
	r.wantFinally(r.ends(r.updateCluster("2.0"), allFourPassed), allFourPassed)
	r.wantRan("2.0", "1111")
	r.wantTimers("web1 web3")
}

func (r rollouts) exampleFails() {
	r.place("web2", "2.1.fail")
	run := r.ends(r.updateCluster("2.1"), "failed step_failed: web1 passed, web2 state_failed, web3 passed, web4 passed", "disk full", "at step 3 of 5")
	r.wantFinally(run, allFourPassed)
	r.wantRan("2.1", "1100")
	r.wantTimers("web1 web3")
}

func (r rollouts) exampleCanceled() {
	release := r.place("web2", "2.2.hold")
	id := r.updateCluster("2.2")
	r.awaitExecution("web2", "2.2")
	r.cancel(id)
	harness.Eventually(r, "Salt is told to stop", func() bool {
		_, err := os.Stat(filepath.Join(r.lab.Dir, lab.Master, "var/cache/salt/master/state_pause", r.now(id).JIDs[0]))
		return err == nil
	})
	release()
	r.wantFinally(r.ends(id, "canceled canceled: web1 passed, web2 passed, web3 passed, web4 passed"), allFourPassed)
	r.wantRan("2.2", "1100")
	r.wantTimers("web1 web3")
}

func (r rollouts) exampleMigrates() {
	r.ends(r.updateCluster("3.0", "--pillar", "migration=true"), allFourPassed)
	r.wantRan("3.0", "1111")
	r.wantTimers("web1 web2 web3 web4")
}
