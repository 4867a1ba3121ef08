//go:build salt

package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci/document"
	"github.com/saltproof/saltproof/e2e/child"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

type masterAccess struct {
	Clients []string                    `json:"netapi_enable_clients"`
	Auth    map[string]map[string][]any `json:"external_auth"`
}

func documentedAccess(t *testing.T) (access masterAccess) {
	page, err := os.ReadFile("../docs/master.md")
	harness.Must(t, err)
	for _, block := range fencedBlocks(string(page), "yaml") {
		text, err := document.JSON([]byte(block))
		harness.Must(t, err)
		harness.Must(t, json.Unmarshal(text, &access))
	}
	return access
}

// One master serves every case, in order: the last one changes it.
func TestAMasterSetUpByTheManual(t *testing.T) {
	t.Parallel()
	access := documentedAccess(t)
	grants := access.Auth["pam"]["saltproof"]
	l := lab.New(t, lab.Options{Minions: 1, NoGhost: true, TLS: true, Master: map[string]any{
		"netapi_enable_clients": access.Clients,
		"external_auth": map[string]any{lab.Eauth: map[string]any{
			lab.Username:       grants,
			lab.NarrowUsername: slices.DeleteFunc(slices.Clone(grants), func(grant any) bool { return grant == "state.apply" }),
		}},
	}})
	const state = `{"target": "web*", "sls": "ok"}`

	doctor := func(t *testing.T, changes map[string]string) (string, int) {
		env := map[string]string{
			"SALTPROOF_SALT_URL": l.URL, "SALTPROOF_SALT_CA_FILE": l.CAFile, "SALTPROOF_SALT_EAUTH": lab.Eauth,
			"SALTPROOF_SALT_USERNAME": lab.Username, "SALTPROOF_SALT_PASSWORD": lab.Password,
		}
		maps.Copy(env, changes)
		cmd := harness.Command(t, "doctor")
		for name, value := range env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		out, _ := cmd.CombinedOutput()
		if strings.Contains(string(out), env["SALTPROOF_SALT_PASSWORD"]) {
			t.Errorf("doctor shows the password:\n%s", out)
		}
		return string(out), cmd.ProcessState.ExitCode()
	}
	broken := func(t *testing.T, changes map[string]string, code string, advice ...string) {
		out, exit := doctor(t, changes)
		if exit != 1 || strings.Count(out, "FAIL  ") != 1 || slices.ContainsFunc(advice, func(s string) bool { return !strings.Contains(out, s) }) {
			t.Errorf("doctor exits %d; want 1, with one failure and %q:\n%s", exit, advice, out)
		}
		run := harness.Serve(t, harness.Options{Lab: l, Env: changes}).Submit(state).Run()
		if run.Status != "error" || run.Reason.Code != code {
			t.Errorf("the run is %s, %+v; want error, %s", run.Status, run.Reason, code)
		}
	}

	t.Run("is enough", func(t *testing.T) {
		if out, exit := doctor(t, nil); exit != 0 || !strings.HasSuffix(out, "\nREADY.\n") {
			t.Errorf("doctor exits %d:\n%s", exit, out)
		}
		service := harness.Serve(t, harness.Options{Lab: l})
		for _, request := range []string{
			state,
			`{"target": "role:web", "target_type": "grain", "sls": "ok", "require_up": true, "refresh": true, "await_restart": {"after": "reboot"}}`,
			`{"kind": "orchestration", "sls": "orch.ok"}`,
			`{"target": "web*", "sls": "ok", "refresh": true, "expect": {"files": {"gone.sls": null}}}`,
		} {
			if run := service.Submit(request).Run(); !run.Passed || run.Statuses()["web1"] != "passed" {
				t.Errorf("%s: %+v", request, run)
			}
		}
		for _, call := range []string{
			`"kwargs": {"fun": "test.ping"}`, `"kwargs": {"fun": "slsutil.renderer", "default_renderer": "jinja", "string": "{{ salt.test.ping() }}"}`,
		} {
			if run := service.Submit(`{"kind": "runner", "function": "salt.cmd", ` + call + `}`).Run(); run.Passed {
				t.Errorf("the grant for expect.files lets salt.cmd run another function: %s", call)
			}
		}
	})
	t.Run("wrong password", func(t *testing.T) {
		broken(t, map[string]string{"SALTPROOF_SALT_PASSWORD": "not-the-password"}, "salt_login_failed", "FAIL  login", "SALTPROOF_SALT_PASSWORD")
	})
	t.Run("unreachable", func(t *testing.T) {
		port, err := child.FreePort()
		harness.Must(t, err)
		broken(t, map[string]string{"SALTPROOF_SALT_URL": "https://" + child.Address(port)}, "salt_unreachable", "FAIL  salt-api", "SALTPROOF_SALT_URL")
	})
	t.Run("denied function", func(t *testing.T) {
		broken(t, map[string]string{"SALTPROOF_SALT_USERNAME": lab.NarrowUsername}, "salt_denied",
			"Salt denies state.apply", "\nexternal_auth:\n  sharedsecret:\n    narrow:\n      - state.apply\n\n")
	})
	t.Run("disabled client", func(t *testing.T) {
		// salt-api alone reads this setting.
		harness.Must(t, os.MkdirAll(l.Dir+"/master/master.d", 0o755))
		harness.Must(t, os.WriteFile(l.Dir+"/master/master.d/clients.conf", []byte("netapi_enable_clients: [runner, runner_async]\n"), 0o644))
		harness.Must(t, l.Restart(lab.API))
		broken(t, nil, "salt_client_disabled", "local_async is disabled", "\nnetapi_enable_clients:\n  - local_async\n")
	})
}
