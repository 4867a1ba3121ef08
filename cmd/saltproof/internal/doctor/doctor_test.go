package doctor

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/saltclient"
)

// What needs a real master is in e2e/master_test.go.

func TestTheManualGrantsWhatDoctorAsksFor(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/master.md")
	want := remedy{clients: true, grants: needs}.configuration(saltclient.Config{Eauth: "pam", Username: "saltproof"})
	if err != nil || !strings.Contains(string(page), "```yaml\n"+want+"```") {
		t.Errorf("docs/master.md (%v) lacks this block:\n%s", err, want)
	}
}

func TestAnOddUserNameStaysOneKey(t *testing.T) {
	got := remedy{grants: needs[:1]}.configuration(saltclient.Config{Eauth: "ldap", Username: `CORP\ci: bot`})
	if want := "external_auth:\n  ldap:\n    \"CORP\\\\ci: bot\":\n      - state.apply\n"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAnUntrustedCertificate(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	config := saltclient.Config{URL: server.URL, Username: "ci", Password: "hunter2"}
	salt, err := saltclient.New(config)
	if err != nil {
		t.Fatal(err)
	}
	defer salt.Close()
	var out strings.Builder
	ready := Examine(t.Context(), salt, config, "*", &out)
	if ready || !strings.HasPrefix(out.String(), "FAIL  TLS") || !strings.Contains(out.String(), "SALTPROOF_SALT_CA_FILE") {
		t.Errorf("ready %v\n%s", ready, &out)
	}
}
