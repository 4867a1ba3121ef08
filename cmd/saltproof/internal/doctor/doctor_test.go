package doctor

import (
	"bytes"
	"fmt"
	"io"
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
	want := remedy{clients: true, events: true, grants: needs}.configuration(saltclient.Config{Eauth: "pam", Username: "saltproof"})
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

func examine(t *testing.T, server *httptest.Server) (ready bool, said string) {
	defer server.Close()
	config := saltclient.Config{URL: server.URL, Username: "ci", Password: "hunter2", Eauth: "pam"}
	salt, err := saltclient.New(config)
	if err != nil {
		t.Fatal(err)
	}
	defer salt.Close()
	var out strings.Builder
	return Examine(t.Context(), salt, config, "*", &out), out.String()
}

func TestAnUntrustedCertificate(t *testing.T) {
	ready, said := examine(t, httptest.NewTLSServer(http.NotFoundHandler()))
	if ready || !strings.HasPrefix(said, "FAIL  TLS") || !strings.Contains(said, "SALTPROOF_SALT_CA_FILE") {
		t.Errorf("ready %v\n%s", ready, said)
	}
}

// Only some releases guard the stream, so a stand-in does here.
func TestADeniedEventStream(t *testing.T) {
	ready, said := examine(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.URL.Path == "/events":
			w.WriteHeader(http.StatusUnauthorized)
		case bytes.Contains(body, []byte("local_async")):
			fmt.Fprint(w, `{"return": [{}]}`)
		default:
			fmt.Fprint(w, `{"return": [{"token": "t", "jid": "1", "return": {}}]}`)
		}
	})))
	if ready || strings.Count(said, "FAIL  ") != 1 || !strings.Contains(said, "\n  pam:\n    ci:\n      - '@events'\n\n") {
		t.Errorf("ready %v\n%s", ready, said)
	}
}
