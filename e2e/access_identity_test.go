//go:build salt

package e2e

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/saltproof/saltproof/e2e/child"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/issuer"
)

// accessRunRoutes are what can be read under both /v1/runs/ID and /runs/ID.
var accessRunRoutes = []string{"", "/events", "/report.txt", "/report.md", "/report.html", "/junit.xml", "/results"}

var protectedMain = issuer.Claims{
	"project_path": "shop/web", "ref": "main", "ref_type": "branch", "ref_protected": "true",
	"sub": "project_path:shop/web:ref_type:branch:ref:main", "job_id": "4711",
}

func (g *guardedService) otherRuns(t *testing.T) {
	const ping = "kind: function, function: test.ping, name: access-ping, "
	theirs := g.post(t, "db", ping+"target: web2", "Idempotency-Key: shared").Want(200).Run()
	g.post(t, "web", ping+"target: web2", "Idempotency-Key: shared").Want(403)
	started := g.post(t, "web", ping+"target: web1", "Idempotency-Key: shared").Want(200)
	if again := g.post(t, "web", ping+"target: web1", "Idempotency-Key: shared").Want(200).Run(); again.ID != started.Run().ID {
		t.Error("a limited caller's retry did not join its run")
	}
	g.post(t, "web", ping+"target: web2", "Idempotency-Key: shared").Want(422)

	var ours struct {
		ID    string
		Links struct{ Page string }
	}
	started.Decode(&ours)
	_, signature, _ := strings.Cut(ours.Links.Page, "?")
	for _, token := range []string{"web", started.Header.Get("Saltproof-Run-Token")} {
		g.ask(t, token, "POST /v1/runs/"+theirs.ID+"/cancel", nil).Want(404)
		g.ask(t, token, "GET /v1/runs/"+theirs.ID+"/verdict", nil).Want(404)
		for _, tail := range accessRunRoutes {
			g.ask(t, token, "GET /v1/runs/"+ours.ID+tail, nil).Want(200)
			g.ask(t, token, "GET /v1/runs/"+theirs.ID+tail, nil).Want(404)
			g.ask(t, token, "GET /runs/"+theirs.ID+tail, nil).Want(404)
		}
	}
	for _, tail := range accessRunRoutes {
		g.ask(t, "", "GET /runs/"+ours.ID+tail+"?"+signature, nil).Want(200)
		g.ask(t, "", "GET /runs/"+theirs.ID+tail+"?"+signature, nil).Want(401)
	}
	for _, path := range []string{"/", "/v1/runs", "/v1/runs?minion=web2", "/v1/runs?name=access-ping", "/v1/runs?status=passed"} {
		shown := func(token string) bool {
			return bytes.Contains(g.ask(t, token, "GET "+path, nil).Want(200).Body, []byte(theirs.ID))
		}
		if shown("web") || !shown("db") {
			t.Errorf("%s shows the run to another caller: %v; to its own: %v", path, shown("web"), shown("db"))
		}
	}
	g.ask(t, "web", "GET /v1/runs?caller=db", nil).Want(403)
	g.refuses(t, "web", `kind: job, jid: "`+theirs.JIDs[0]+`"`, 403, "allow.any_job")
	g.refuses(t, "web", `kind: runner, function: jobs.lookup_jid, args: ["`+theirs.JIDs[0]+`"]`, 403, "allow.runners")
}

func (g *guardedService) idTokens(t *testing.T) {
	const work = "target: web1, sls: ok"
	stranger := issuer.Start(t)
	for _, c := range [][2]string{
		{g.issuer.Token(protectedMain, issuer.Claims{"exp": time.Now().Add(-time.Minute).Unix()}), "expired"},
		{issuer.Unsigned(g.issuer.Token(protectedMain)), "not signed"},
		{stranger.Token(protectedMain, issuer.Claims{"iss": g.issuer.URL}), "not signed"},
		{stranger.Token(protectedMain), "oidc.issuer"},
		{g.issuer.Token(protectedMain, issuer.Claims{"aud": "vault"}), "oidc.audience"},
		{g.issuer.Token(protectedMain, issuer.Claims{"project_path": "shop/other"}), "oidc.claims"},
		{g.issuer.Token(protectedMain, issuer.Claims{"ref_type": "tag"}), "oidc.claims"},
	} {
		g.refuses(t, c[0], work, 401, c[1])
	}
	id := g.post(t, g.issuer.Token(protectedMain), work).Want(200).Run().ID
	for line := range strings.Lines(g.Log()) {
		if strings.Contains(line, `"action":"submit"`) && strings.Contains(line, id) && strings.Contains(line, `"job_id":"4711"`) {
			return
		}
	}
	t.Error("no audit line ties the run to the verified job")
}

func (g *guardedService) reload(t *testing.T) {
	runToken := g.post(t, "db", "kind: function, function: test.ping, target: web2").Want(200).Header
	follow := func() int {
		return g.For(t).As(runToken.Get("Saltproof-Run-Token")).Get(strings.TrimPrefix(runToken.Get("Location"), g.URL)).Status
	}
	replaced := strings.NewReplacer("name: db", "name: newcomer", sha256Of("db"), sha256Of("newcomer")).Replace(g.config)

	g.reconfigure(t, strings.Replace(replaced, "project_path: shop/web, ", "", 1))
	harness.Eventually(t, "the bad file is reported", func() bool { return strings.Contains(g.Log(), "names no project or owner") })
	if !g.accepts(t, "db") || g.accepts(t, "newcomer") || follow() != 200 {
		t.Error("a bad file changed the callers")
	}

	g.reconfigure(t, replaced)
	harness.Eventually(t, "the removed caller is refused", func() bool { return !g.accepts(t, "db") })
	if !g.accepts(t, "newcomer") || follow() == 200 {
		t.Error("the new caller is refused, or the removed one's run token lives on")
	}
}

// The id token stops fitting its rule mid-run, which is an expiry that needs no clock.
func (g *guardedService) runToken(t *testing.T) {
	harness.Must(t, g.lab.WriteState("held_open", `
wait for the test:
  cmd.run:
    - name: cd {{ grains.scratch }}; touch held; for i in $(seq 3000); do test -e let-go && exit; sleep 0.1; done; exit 1
`))
	token, junit := g.issuer.Token(protectedMain), filepath.Join(t.TempDir(), "junit.xml")
	var output bytes.Buffer
	client := harness.Command(t, "run", "--target", "web1", "--sls", "held_open", "--junit", junit)
	client.Env, client.Stdout, client.Stderr = append(client.Env, "SALTPROOF_URL="+g.URL, "SALTPROOF_TOKEN="+token), &output, &output
	process, err := child.Start(client, syscall.SIGKILL)
	harness.Must(t, err)
	defer process.Stop()
	harness.Eventually(t, "the state is running", func() bool {
		_, err := os.Stat(filepath.Join(g.lab.Scratch("web1"), "held"))
		return err == nil || !process.Running()
	})
	g.reconfigure(t, strings.Replace(g.config, "shop/web", "shop/moved", 1))
	harness.Eventually(t, "the id token is refused", func() bool { return !g.accepts(t, token) })
	harness.Must(t, os.WriteFile(filepath.Join(g.lab.Scratch("web1"), "let-go"), nil, 0o644))
	err = process.Wait()
	if written, _ := os.ReadFile(junit); err != nil || !bytes.Contains(written, []byte("wait for the test")) {
		t.Errorf("the client ended with %v:\n%s\nJUnit:\n%s", err, &output, written)
	}
}

func (g *guardedService) servesTLS(t *testing.T) {
	// httptest has a certificate for loopback, and a client that trusts it.
	lender := httptest.NewUnstartedServer(nil)
	lender.EnableHTTP2 = true
	lender.StartTLS()
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	harness.Must(t, err)
	dir := t.TempDir()
	for name, block := range map[string]*pem.Block{"cert": {Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}, "key": {Type: "PRIVATE KEY", Bytes: key}} {
		harness.Must(t, os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(block), 0o600))
	}
	port, err := child.FreePort()
	harness.Must(t, err)
	url := "https://" + child.Address(port)
	serve := harness.Command(t, "serve", "--listen", child.Address(port), "--url", url, "--database", "runs.db", "--tls-cert-file", "cert", "--tls-key-file", "key")
	for name, value := range g.Env {
		serve.Env = append(serve.Env, name+"="+value)
	}
	var log bytes.Buffer
	serve.Dir, serve.Stderr = dir, &log
	process, err := child.Start(serve, syscall.SIGKILL)
	harness.Must(t, err)
	defer process.Stop()

	post := func(url, body string) (*http.Response, error) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/v1/runs", strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+harness.Token)
		response, err := lender.Client().Do(request)
		if err == nil {
			response.Body.Close()
		}
		return response, err
	}
	harness.Eventually(t, "the service answers over TLS", func() bool {
		if !process.Running() {
			t.Fatalf("it ended: %v\n%s", process.Wait(), &log)
		}
		_, err := post(url, "")
		return err == nil
	})
	const ping = "{kind: function, function: test.ping, target: web1}"
	response, err := post(url, ping)
	if err != nil || response.StatusCode != http.StatusOK || response.Header.Get("Strict-Transport-Security") == "" {
		t.Errorf("over TLS: %+v, %v", response, err)
	}
	if response, err := post("http://"+child.Address(port), ping); err == nil && response.StatusCode != http.StatusBadRequest {
		t.Errorf("in the clear: %s", response.Status)
	}
}
