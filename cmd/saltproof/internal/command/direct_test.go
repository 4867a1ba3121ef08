package command

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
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
