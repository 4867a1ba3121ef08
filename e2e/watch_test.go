//go:build salt

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

// The state fails while the minion's scratch folder has the file broken.
const breakableState = `
check the disk:
  cmd.run:
    - name: if test -e broken; then echo 'disk is full, and the password is {{ pillar.get("db_password") }}' >&2; exit 1; fi
    - cwd: {{ grains.scratch }}
`

var watching = map[string]string{"SALTPROOF_WATCH": "true"}

// standings gives "web1 failed app" for each minion.
func standings(fleet harness.Response) (all []string) {
	var page struct{ Minions []ci.FleetMinion }
	fleet.Want(200).Decode(&page)
	for _, m := range page.Minions {
		words := []string{m.ID, string(m.Status)}
		for _, f := range m.Failures {
			words = append(words, f.SLS)
		}
		all = append(all, strings.Join(words, " "))
	}
	return all
}

func wantFleet(t *testing.T, service *harness.Service, want ...string) {
	t.Helper()
	var fleet harness.Response
	// On a busy machine the service may be too far behind to vouch for a pass.
	harness.Eventually(t, "the service is up to date", func() bool {
		fleet = service.Get("/v1/fleet")
		return !bytes.Contains(fleet.Body, []byte("cannot tell whether"))
	})
	if got := standings(fleet); !slices.Equal(got, want) {
		t.Fatalf("the fleet is %q, want %q", got, want)
	}
}

func historyOf(service *harness.Service, minion string) (h ci.History) {
	service.Get("/v1/fleet/" + minion).Want(200).Decode(&h)
	return h
}

func originsOf(h ci.History) (all []string) {
	for _, e := range h.Entries {
		all = append(all, e.Origin+" "+string(e.Status))
	}
	return all
}

// runSalt runs one of Salt's commands, whose exit code says only whether the states passed.
func runSalt(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); cmd.ProcessState == nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

func setBroken(t *testing.T, l *lab.Lab, minion string, broken bool) {
	path := filepath.Join(l.Scratch(minion), "broken")
	if broken {
		harness.Must(t, os.WriteFile(path, nil, 0o644))
	} else {
		harness.Must(t, os.Remove(path))
	}
}

func storedBytes(t *testing.T, service *harness.Service) (all []byte) {
	for _, suffix := range []string{"", "-wal"} {
		data, err := os.ReadFile(service.Env["SALTPROOF_DATABASE"] + suffix)
		harness.Must(t, err)
		all = append(all, data...)
	}
	return all
}

// One master with the manual's permissions serves every step, in order.
func TestWatchingTheFleet(t *testing.T) {
	t.Parallel()
	access := documentedAccess(t)
	l := lab.New(t, lab.Options{Master: map[string]any{
		"netapi_enable_clients": access.Clients, "external_auth": map[string]any{lab.Eauth: map[string]any{lab.Username: access.Auth["pam"]["saltproof"]}},
	}})
	harness.Must(t, l.WriteState("disk", breakableState))
	service, unwatched := harness.Serve(t, harness.Options{Lab: l, Env: watching}), harness.Serve(t, harness.Options{Lab: l})
	command := func(args ...string) (string, int) {
		cmd := harness.Command(t, args...)
		cmd.Dir, cmd.Env = service.Dir, append(cmd.Env, "SALTPROOF_URL="+service.URL, "SALTPROOF_TOKEN="+harness.Token)
		out, _ := cmd.CombinedOutput()
		return string(out), cmd.ProcessState.ExitCode()
	}
	wantCommand := func(exit int, args string, texts ...string) {
		t.Helper()
		out, got := command(strings.Fields(args)...)
		if got != exit || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(out, text) }) {
			t.Fatalf("saltproof %s exits %d; want %d, with %q:\n%s", args, got, exit, texts, out)
		}
	}
	runSchedule := func() {
		t.Helper()
		before := len(historyOf(service, "web1").Entries)
		runSalt(t, saltCommand(l, "web1", "schedule.run_job", "nightly"))
		harness.Eventually(t, "the schedule has run", func() bool { return len(historyOf(service, "web1").Entries) > before })
	}
	wantFleet(t, service, "ghost stale", "web1 stale", "web2 stale")

	t.Log("A schedule fails, which Salt calls a success, and salt-call passes.")
	setBroken(t, l, "web1", true)
	runSalt(t, saltCommand(l, "web1", "schedule.add", "nightly", "function=state.apply", "job_args=[disk]",
		"job_kwargs={pillar: {db_password: scheduled words}}", "days=1", "run_on_start=False"))
	runSchedule()
	runSalt(t, l.Call("web2", "state.apply", "disk"))
	wantFleet(t, service, "ghost stale", "web1 failed disk", "web2 passed")
	wantCommand(1, "fleet --junit fleet.xml", "FAILED on 1 in disk", "disk is full, and the password is [masked]", "STALE on 1", "3 minions: 1 failed, 1 stale, 1 passed")
	if xml, _ := os.ReadFile(filepath.Join(service.Dir, "fleet.xml")); !bytes.Contains(xml, []byte(`tests="3" failures="1" errors="1"`)) {
		t.Errorf("the JUnit file is\n%s", xml)
	}
	wantCommand(0, "fleet --target web2")
	wantCommand(1, "fleet --target web2 --stale-after 1ms", "STALE")
	wantCommand(1, "fleet --target web2,wbe1", `"wbe1" matches no minion`)
	wantCommand(0, "history web1", "web1: FAILED since", "schedule nightly")

	t.Log("Neither other states nor a dry run hide the failure, and a run of ours is in the history once.")
	setBroken(t, l, "web1", false)
	runSalt(t, saltCommand(l, "web1", "state.highstate"))
	runSalt(t, l.Call("web1", "state.apply", "disk", "test=True"))
	service.Submit(`{"target": "web1", "sls": "ok"}`).Want(200)
	wantFleet(t, service, "ghost stale", "web1 failed disk", "web2 passed")
	if got := originsOf(historyOf(service, "web1")); !slices.Equal(got, []string{"run passed", "salt-call passed", "job passed", "schedule failed"}) {
		t.Errorf("the history is %q", got)
	}

	t.Log("What runs while the service is down is read from the job cache.")
	service.Kill()
	setBroken(t, l, "web2", true)
	runSalt(t, l.Call("web2", "state.apply", "disk", "pillar={db_password: typed words}"))
	service.Start()
	wantFleet(t, service, "ghost stale", "web1 failed disk", "web2 failed disk")
	harness.Eventually(t, "the gauges show it", func() bool {
		return bytes.Contains(service.Get("/metrics").Body, []byte(`saltproof_fleet_minions{status="failed"} 2`))
	})

	t.Log("Secrets of our own runs stay with them.")
	service.Submit(`{"target": "web2", "sls": "disk", "pillar": {"db_password": "sent words"}}`).Want(424)
	service.Submit(`{"target": "web2", "sls": "disk", "secrets": ["is full, and"]}`).Want(424)
	harness.Must(t, l.WriteState("orch.disk", "step:\n  salt.state:\n    - tgt: web2\n    - sls: disk\n"))
	service.Submit(`{"kind": "orchestration", "sls": "orch.disk", "secrets": ["is full, and"]}`).Want(424)
	h := historyOf(service, "web2")
	if got := originsOf(h); !slices.Equal(got, []string{"run failed", "run failed", "run failed", "job_cache failed", "salt-call passed"}) || strings.Contains(h.Reason.Message, "is full") {
		t.Errorf("the history is %q, and the reason %q", got, h.Reason.Message)
	}
	shown := fmt.Sprintf("%s%s%s%s", service.Get("/v1/fleet/web1").Body, service.Get("/v1/fleet/web2").Body, storedBytes(t, service), service.Log())
	for _, secret := range []string{"scheduled words", "typed words", "sent words"} {
		if strings.Contains(shown, secret) {
			t.Errorf("the secret %q is shown or stored", secret)
		}
	}

	t.Log("The schedule recovers, a misspelt SLS is dismissed, and a deleted key leaves the list.")
	runSchedule()
	setBroken(t, l, "web2", false)
	runSalt(t, l.Call("web2", "state.apply", "dsik"))
	runSalt(t, saltCommand(l, "web2", "test.ping,state.apply", ",disk"))
	wantFleet(t, service, "ghost stale", "web1 passed", "web2 failed dsik")
	wantCommand(0, "dismiss --target web* --sls dsik", "Dismissed on web2")
	runSalt(t, l.Command("salt-key", "-y", "-d", "ghost"))
	wantFleet(t, service, "web1 passed", "web2 passed")
	wantCommand(0, "fleet", "PASSED  2 minions: 2 passed")

	t.Log("A return that is not UTF-8 breaks the event stream, and one over max_event_size is trimmed.")
	harness.Must(t, l.WriteState("latin1", "bytes:\n  module.run:\n    - name: hashutil.base64_b64decode\n    - instr: Y2Fm6Q==\nfails:\n  test.fail_without_changes\n"))
	harness.Must(t, l.WriteState("noisy", "print:\n  cmd.run:\n    - name: yes 0123456789 | head -c 1500000; exit 1\n"))
	runSalt(t, l.Call("web1", "state.apply", "latin1"))
	runSalt(t, l.Call("web2", "state.apply", "noisy"))
	wantFleet(t, service, "web1 failed latin1", "web2 failed noisy")

	t.Log("Without watch, nothing of all that is stored.")
	unwatched.Submit(`{"target": "web1", "sls": "ok"}`).Want(200)
	unwatched.Get("/v1/fleet").Want(404)
	if stored := storedBytes(t, unwatched); bytes.Contains(stored, []byte("web2")) || bytes.Contains(stored, []byte("nightly")) {
		t.Error("the service that does not watch has stored other people's results")
	}
}
