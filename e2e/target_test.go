//go:build salt

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

func TestMinionsUpAndDown(t *testing.T) {
	t.Parallel()
	service := harness.Serve(t, harness.Options{Lab: harness.Borrow(t)})
	var got struct{ Up, Down []string }
	service.Get("/v1/minions?target=*").Want(200).Decode(&got)
	if !cmp.Equal(got.Up, []string{"web1", "web2"}) || !cmp.Equal(got.Down, []string{"ghost"}) {
		t.Errorf("got %+v", got)
	}
}

// The master matches grains and pillar against what it has cached, which can be wrong either way.
func TestGuessedTargets(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{NoGhost: true})
	service := harness.Serve(t, harness.Options{Lab: l})
	expect := func(request string, want map[string]string) {
		t.Helper()
		if run := service.Submit(request).Run(); !run.Passed || !cmp.Equal(want, run.Statuses()) {
			t.Errorf("%s: got %s on %v: %+v", request, run.Status, run.Statuses(), run.Reason)
		}
	}
	both := map[string]string{"web1": "passed", "web2": "passed"}
	for targetType, target := range map[string]string{
		"grain": "role:web", "grain_pcre": "role:w.b", "pillar": "app_version:1.10", "pillar_pcre": `app_version:1\\..*`, "ipcidr": "127.0.0.0/8",
	} {
		expect(fmt.Sprintf(`{"kind": "function", "function": "test.true", "target_type": %q, "target": "%s"}`, targetType, target), both)
	}

	// salt-call refreshes the master's cache from another set of grains than the running minion has.
	stale := func(minion, role string) {
		grains := t.TempDir()
		config, err := os.ReadFile(filepath.Join(l.Dir, minion, "minion"))
		harness.Must(t, err)
		harness.Must(t, os.WriteFile(filepath.Join(grains, "minion"), config, 0o600))
		harness.Must(t, os.Mkdir(filepath.Join(grains, "minion.d"), 0o700))
		harness.Must(t, os.WriteFile(filepath.Join(grains, "minion.d", "role.conf"), []byte("grains: {role: "+role+"}"), 0o600))
		harness.Must(t, l.Call(minion, "-c", grains, "test.true").Run())
	}
	stale("web2", "db")
	expect(`{"kind": "function", "function": "cmd.run", "args": ["test {{ grains.id }} = web1 || sleep 5"], "kwargs": {"template": "jinja"},
		"target_type": "grain", "target": "role:web"}`, both) // the master names only web1
	harness.Must(t, l.WriteState("orch.guessed", `
check:
  salt.function:
    - name: cmd.run
    - tgt: role:web
    - tgt_type: grain
    - arg: ["{% raw %}test {{ grains.id }} = web1 || { sleep 8; exit 1; }{% endraw %}"]
    - kwarg: {template: jinja}
`))
	if run := service.Submit(`{"kind": "orchestration", "sls": "orch.guessed"}`).Run(); run.Passed || run.Statuses()["web1"] != "passed" || run.Statuses()["web2"] == "" {
		t.Errorf("a step that Salt ended without web2: got %s on %v: %+v", run.Status, run.Statuses(), run.Reason)
	}
	expect(`{"kind": "function", "function": "test.true",
		"target_type": "compound", "target": "web1 or G@role:db"}`, map[string]string{"web1": "passed"}) // it names web2 too
}

// An argument that looks like a keyword is sent under its name, which a minion has to tell first.
func TestAMinionThatIsSlowToNameArguments(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	tr := newTrial(t, l, harness.Options{})
	const echo = `{kind: function, function: test.echo, args: ["a=b"], target: web1, silence: %s}`
	harness.Must(t, l.Freeze("web1"))
	patient := tr.SubmitAsync(fmt.Sprintf(echo, "4m"))
	// While this one waits out its silence, the other is kept waiting for as long.
	if run := tr.Submit(fmt.Sprintf(echo, "12s")).Run(); run.Passed || !strings.Contains(tr.File(run.ID, "report.txt"), "silen") {
		t.Errorf("the silence is not named as the cause: %+v", run)
	}
	harness.Must(t, l.Thaw("web1"))
	tr.WaitFor(patient, "passed")
}
