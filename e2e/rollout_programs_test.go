//go:build all

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
	"github.com/saltproof/saltproof/e2e/pgtest"
)

func TestALockSpansReplicas(t *testing.T) {
	t.Parallel()
	r := rollouts{T: t, lab: lab.New(t, lab.Options{Minions: 4, NoGhost: true})}
	replica := harness.Options{Lab: r.lab, Database: pgtest.Start(t).NewDatabase(t)}
	r.on(harness.Serve(t, replica)).lock(r.on(harness.Serve(t, replica)), "replicas")
}

// Salt's gitcli provider needs no library. It fetches for real, but serves no pillar data.
func TestRefreshOfAGitPillar(t *testing.T) {
	t.Parallel()
	repo := filepath.Join(t.TempDir(), "pillar.git")
	for _, args := range [][]string{
		{"init", "--initial-branch=master", repo},
		{"-C", repo, "-c", "user.name=lab", "-c", "user.email=lab@localhost", "commit", "--allow-empty", "--no-gpg-sign", "--message=Begin"},
	} {
		if output, err := exec.Command("git", args...).CombinedOutput(); err != nil {
			t.Fatalf("git: %v\n%s", err, output)
		}
	}
	r := rollouts{T: t, lab: lab.New(t, lab.Options{Minions: 1, NoGhost: true, Master: map[string]any{
		"git_pillar_provider": "gitcli",
		"ext_pillar":          []any{map[string]any{"git": []string{"master file://" + repo}}},
	}})}
	r = r.on(harness.Serve(t, harness.Options{Lab: r.lab}))
	r.ends(r.start("target: web1, sls: ok, refresh: true"), "passed: web1 passed")

	harness.Must(t, os.Rename(repo, repo+".away"))
	rest := ", pillar: {tag: stale}, refresh: true, finally: {target: web1, " + gated("stale") + "}"
	state, orchestration := r.start("target: web1, sls: gated"+rest), r.start("kind: orchestration, sls: orch.ok"+rest)
	r.wantFinally(r.ends(state, "failed refresh_failed: web1 not_run", "could not fetch", "pillar.git", "Nothing was changed."), "")
	r.wantStages(r.ends(orchestration, "failed refresh_failed", "could not fetch"), "refresh (0) failed, apply (0) not_run")
	r.wantRan("stale", "0")
}
