//go:build salt

package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/saltproof/saltproof/e2e/contract"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/issuer"
	"github.com/saltproof/saltproof/e2e/lab"
)

// To the caller "web", web2 is another team's minion. Each static token is its caller's name.
const accessCallers = `
callers:
  - name: web
    token_sha256: HASH(web)
    allow:
      kinds: [state, function, runner, job]
      sls: [counted, ok, "app.*"]
      functions: ["*"]
      runners: ["*"]
      minions: [web1]
      pillar_keys: [tag]
  - name: db
    token_sha256: HASH(db)
    allow: {kinds: [function], functions: [test.ping], minions: [web2]}
  - name: preview
    token_sha256: HASH(preview)
    allow:
      dry_run_only: true
      kinds: [state, orchestration, function]
      sls: [counted]
      orchestrations: [orch.ok, "orch.*"]
      functions: ["*", state.apply]
      minions: ["*"]
      pillar_keys: [tag]
  - name: pipeline
    oidc: {issuer: "ISSUER", audience: saltproof, claims: {project_path: shop/web, ref: main, ref_protected: true}}
    allow: {kinds: [state], sls: [ok, held_open], minions: ["*"]}
`

// guardedService is a service with those callers, and a record of all that it sends to Salt.
type guardedService struct {
	*harness.Service
	lab      *lab.Lab
	issuer   *issuer.Issuer
	contract *contract.Contract
	config   string

	mu   sync.Mutex
	sent []map[string]any
}

// The subtests take turns with one lab.
func TestAccess(t *testing.T) {
	t.Parallel()
	g := &guardedService{lab: harness.Borrow(t), issuer: issuer.Start(t), contract: contract.Load(t)}
	g.config = strings.ReplaceAll(accessCallers, "ISSUER", g.issuer.URL)
	for _, token := range []string{"web", "db", "preview"} {
		g.config = strings.ReplaceAll(g.config, "HASH("+token+")", sha256Of(token))
	}
	proxy := harness.NewProxy(t, g.lab.URL)
	proxy.Inject(harness.Any, g.record)
	g.Service = harness.Serve(t, harness.Options{SaltURL: proxy.URL, Config: g.config})

	t.Run("another team's minions", g.otherMinions)
	t.Run("forbidden work", g.forbiddenWork)
	t.Run("smuggling", g.smuggling)
	t.Run("dry run only", g.dryRunOnly)
	t.Run("bad input", g.badInput)
	t.Run("someone else's run", g.otherRuns)
	t.Run("id tokens", g.idTokens)
	t.Run("reload", g.reload)
	t.Run("a run outlives its id token", g.runToken)
	t.Run("contract", g.realAnswers)
	t.Run("TLS", g.servesTLS)
	t.Run("planted secrets", g.plantedSecrets)
}

func sha256Of(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (g *guardedService) record(w http.ResponseWriter, r *http.Request, salt http.Handler) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	calls := []map[string]any{nil}
	if json.Unmarshal(body, &calls[0]) != nil {
		_ = json.Unmarshal(body, &calls) // salt-api also takes a list; anything else calls no function
	}
	g.mu.Lock()
	g.sent = append(g.sent, calls...)
	g.mu.Unlock()
	salt.ServeHTTP(w, r)
}

// callsOf gives the calls to Salt of functions with that prefix.
func (g *guardedService) callsOf(prefix string) []map[string]any {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(g.sent), func(call map[string]any) bool {
		function, _ := call["fun"].(string)
		return function == "" || !strings.HasPrefix(function, prefix)
	})
}

// ask makes a request such as "GET /v1/runs", and checks the answer against the contract.
func (g *guardedService) ask(t *testing.T, token, line string, body any, headers ...string) harness.Response {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	response := g.For(t).As(token).Do(method, path, body, headers...)
	if !strings.HasPrefix(path, "/runs/") && path != "/" {
		if err := g.contract.Check(method, path, response.Status, response.Header, response.Body); err != nil {
			t.Error(err)
		}
	}
	return response
}

func (g *guardedService) post(t *testing.T, token, request string, headers ...string) harness.Response {
	t.Helper()
	return g.ask(t, token, "POST /v1/runs", "{"+request+"}", headers...)
}

// refuses wants a request answered with a status and a text, and neither stored nor published.
func (g *guardedService) refuses(t *testing.T, token, request string, status int, says string) harness.Response {
	t.Helper()
	trace := func() string {
		var list struct{ Runs []struct{ ID string } }
		g.For(t).Get("/v1/runs?limit=1").Want(http.StatusOK).Decode(&list)
		calls := "" // only a minion limit needs Salt to say what a target means
		if says != "allow.minions" {
			calls = fmt.Sprint(len(g.callsOf("")))
		}
		return fmt.Sprint("newest run ", list.Runs, ", state calls ", len(g.callsOf("state.")), ", all calls ", calls)
	}
	before := trace()
	response := g.post(t, token, request)
	if response.Status != status || !bytes.Contains(response.Body, []byte(says)) {
		t.Errorf("%.200s: got %d %.500s, want %d with %q", request, response.Status, response.Body, status, says)
	}
	if after := trace(); after != before {
		t.Errorf("%.200s:\nbefore: %s\nafter:  %s", request, before, after)
	}
	return response
}

// reconfigure writes the configuration, and sends SIGHUP.
func (g *guardedService) reconfigure(t *testing.T, config string) {
	harness.Must(t, os.WriteFile(filepath.Join(g.Dir, "saltproof.yaml"), []byte(config), 0o600))
	harness.Must(t, syscall.Kill(g.PID(), syscall.SIGHUP))
}

func (g *guardedService) accepts(t *testing.T, token string) bool {
	return g.For(t).As(token).Get("/v1/runs?limit=1").Status == http.StatusOK
}
