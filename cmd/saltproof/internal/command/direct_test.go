package command

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/lab"
	"github.com/saltproof/saltproof/e2e/sim"
)

// The runs themselves are tried on real Salt, in e2e.
func TestDirectRefusesWhatNeedsAService(t *testing.T) {
	t.Chdir(t.TempDir())
	salt := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("Salt was called at %s", r.URL) }))
	defer salt.Close()
	env := map[string]string{"SALTAPI_URL": salt.URL, "SALTAPI_USER": "ci", "SALTAPI_PASS": "pw"}
	for flags, want := range map[string]string{
		"--direct --lock web":                                      "lock needs a service",
		"--direct --approval start":                                "approval needs a service",
		"--direct --retry-of 019cae6c-2a00-7c1e-9d3b-5f0a6e21b7c4": "retry_of needs a service",
		"--direct --detach":                                        "--detach needs a service",
		"--direct --idempotency-key k":                             "--idempotency-key needs a service",
		"--direct --url " + salt.URL:                               "--url is for a service",
		"--profile prod":                                           "only --direct reads",
	} {
		if err := os.WriteFile("junit.xml", []byte(greenJUnit), 0o600); err != nil {
			t.Fatal(err)
		}
		got := invoke(t.Context(), env, strings.Fields("run --target web1 --sls app --junit junit.xml "+flags)...)
		junit, _ := os.ReadFile("junit.xml")
		if got.code != exitUsage || !strings.Contains(got.err, want) || !strings.Contains(string(junit), "<error") {
			t.Errorf("%s: %+v\n%s", flags, got, junit)
		}
	}
}

func TestDirectChecksTheCertificate(t *testing.T) {
	t.Parallel()
	salt := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the login was sent") }))
	salt.Config.ErrorLog = log.New(io.Discard, "", 0)
	salt.StartTLS()
	defer salt.Close()
	env := map[string]string{"SALTAPI_URL": salt.URL, "SALTAPI_USER": "ci", "SALTAPI_PASS": "pw", "SALTAPI_SSL_VERIFY": "false"}
	got := invoke(t.Context(), env, "run", "--direct", "--target", "web1", "--sls", "app", "--timeout", "1m")
	if got.code != exitError || !strings.Contains(got.err, "has no effect") || !strings.Contains(got.out, "SALTPROOF_SALT_CA_FILE") {
		t.Errorf("%+v", got)
	}
}

// simulatedSalt gives the settings for a simulator whose jobs go on until they are released.
func simulatedSalt(t *testing.T) (*sim.Server, map[string]string) {
	salt := sim.New(t.Context(), sim.Options{Hold: true})
	server := httptest.NewServer(salt)
	t.Cleanup(server.Close)
	return salt, map[string]string{"SALTAPI_URL": server.URL, "SALTAPI_USER": lab.Username, "SALTAPI_PASS": lab.Password, "SALTAPI_EAUTH": lab.Eauth}
}

// logFunc is a log that is given each write.
type logFunc func(text string)

func (f logFunc) Write(text []byte) (int, error) {
	f(string(text))
	return len(text), nil
}

func TestDirectCancelsWhileItsLogIsBlocked(t *testing.T) {
	t.Parallel()
	salt, env := simulatedSalt(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	working := func() bool {
		return slices.ContainsFunc(salt.Stats().Jobs, func(job sim.JobStats) bool { return job.Running > 0 })
	}
	blocked := logFunc(func(text string) {
		if !strings.Contains(text, "wave 1") || ctx.Err() != nil {
			return
		}
		eventually(t, "the first wave runs", working)
		interrupt()
		eventually(t, "the stop has ended it", func() bool { return !working() })
		time.Sleep(signalGrace + time.Second) // the fault: a log that is blocked for longer than a signal allows
	})
	console := &Console{Out: io.Discard, Err: blocked, Getenv: func(name string) string { return env[name] }}
	code := Main(ctx, strings.Fields("run --direct --target web* --sls app --batch 1 --timeout 5m"), console, "")
	if jobs := salt.Stats().Jobs; code != exitCanceled || len(jobs) > 1 {
		t.Errorf("exit code %d after the jobs %+v", code, jobs)
	}
}

func TestDirectKeepsTheJobsEnvironmentWithoutItsConfiguration(t *testing.T) {
	g := newGitLab(t, newStandIn(t, ci.Passed))
	g.env["SALTPROOF_ENVIRONMENT"] = "production"
	got := invoke(t.Context(), g.env, strings.Fields(forgeLine+"--direct --config absent.yaml")...)
	if statuses := strings.Join(g.statuses, ", "); got.code != exitUsage || statuses != "saltproof/web [production]: failed" {
		t.Errorf("got %q, %+v", statuses, got)
	}
}

func TestDirectDoesNotJudgeAFinallyThatIsRunning(t *testing.T) {
	t.Chdir(t.TempDir())
	salt, env := simulatedSalt(t)
	const request = "{target: web1, sls: app, pillar: {tag: work}, finally: {target: web1, sls: app, pillar: {tag: last}, timeout: 1m}}"
	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
	defer interrupt()
	go func() {
		for ; ctx.Err() == nil && salt.Stats().Publishes("last") == 0; time.Sleep(10 * time.Millisecond) {
			salt.Release("work")
		}
		interrupt()
	}()
	var early []byte
	staying := logFunc(func(text string) {
		if strings.Contains(text, "Another signal") {
			early, _ = os.ReadFile("report.md")
			salt.Release("last")
		}
	})
	console := &Console{In: strings.NewReader(request), Out: io.Discard, Err: staying, Getenv: func(name string) string { return env[name] }}
	Main(ctx, strings.Fields("run --direct -f - --markdown report.md"), console, "")
	if report := string(early); !strings.Contains(report, "finally is not known to have run") || strings.Contains(report, "did not pass") {
		t.Errorf("a kill would have left:\n%s", report)
	}
}
