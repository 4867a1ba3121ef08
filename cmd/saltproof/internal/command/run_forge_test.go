package command

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/saltproof/saltproof/ci"
)

const (
	forgeToken = "the-forge-token"
	forgeLine  = runLine + "--name=web --comment --commit-status "
)

// gitLab stands in for the forge of a merge request's job. ci/forge has fuller stand-ins, and e2e a real Gitea.
type gitLab struct {
	env map[string]string
	// instead may answer a call in the stand-in's place.
	instead func(http.ResponseWriter, *http.Request) bool

	mu       sync.Mutex
	statuses []string
	comment  string
}

func newGitLab(t *testing.T, service *standIn) *gitLab {
	g := &gitLab{instead: func(http.ResponseWriter, *http.Request) bool { return false }}
	server := httptest.NewServer(g)
	t.Cleanup(server.Close)
	g.env = map[string]string{
		"SALTPROOF_URL": service.URL, "SALTPROOF_TOKEN": "caller", "SALTPROOF_PATIENCE": "100ms", "SALTPROOF_FORGE_TOKEN": forgeToken,
		"GITLAB_CI": "true", "CI_SERVER_URL": server.URL, "CI_PROJECT_PATH": "shop/states", "CI_MERGE_REQUEST_IID": "7", "CI_COMMIT_SHA": strings.Repeat("a", 40),
	}
	return g
}

func (g *gitLab) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var sent struct{ Name, State, Body string }
	_ = json.NewDecoder(r.Body).Decode(&sent)
	if g.instead(w, r) {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if sent.State != "" {
		g.statuses = append(g.statuses, sent.Name+": "+sent.State)
	}
	g.comment = cmp.Or(sent.Body, g.comment)
	if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/notes") {
		fmt.Fprint(w, "[]")
	} else {
		fmt.Fprint(w, `{"id": 1}`)
	}
}

func TestEveryEndReachesTheForge(t *testing.T) {
	const pending = "saltproof/web: running, "
	for _, c := range []struct {
		status            ci.Status
		line, fault       string
		code              int
		statuses, comment string
	}{
		{ci.Passed, forgeLine, "", 0, pending + "saltproof/web: success", "For commit aaaa"},
		{ci.Failed, forgeLine, "", 1, pending + "saltproof/web: failed", "the Markdown"},
		{ci.Passed, runLine + "--test --commit-status", "", 0, "saltproof/state app on web* (dry run): running, saltproof/state app on web* (dry run): success", ""},
		{ci.Passed, runLine + "--comment", "", 0, "", "the Markdown"},
		{ci.Passed, forgeLine + "--sls=", "", 2, "saltproof/web: failed", "is empty"},
		{ci.Passed, runLine + "--commit-status --batch=x", "", 2, "saltproof/state app on web*: failed", ""},
		{ci.Passed, runLine + "--commit-status --sls=", "", 2, "", ""},
		{ci.Passed, forgeLine + "--html=junit.xml/report.html", "", 2, "saltproof/web: failed", "cannot write"},
		{ci.Passed, forgeLine, "refusal", 2, pending + "saltproof/web: failed", "forbids it"},
		{ci.Passed, forgeLine, "no service", 3, pending + "saltproof/web: failed", "no answer"},
		{ci.Passed, forgeLine, "report file", 3, pending + "saltproof/web: failed", "PASSED"},
		{ci.Passed, forgeLine, "early signal", 4, pending + "saltproof/web: canceled", "nothing was started"},
		{ci.Running, forgeLine, "signal", 4, pending + "saltproof/web: canceled", "the Markdown"},
		{ci.Running, forgeLine + "--detach", "signal", 3, pending + "saltproof/web: failed", "not canceled"},
		{ci.Running, forgeLine, "signal, and a silent service", 3, pending + "saltproof/web: failed", "did not confirm"},
	} {
		s := newStandIn(t, c.status)
		ctx, interrupt := context.WithCancel(t.Context())
		s.instead = func(call string, w http.ResponseWriter, r *http.Request) bool {
			switch {
			case call == "GET /v1/environment": // environment_test.go has its faults
			case c.fault == "refusal":
				return answer(w, 403, "application/problem+json", `{"detail":"allow.sls forbids it"}`)
			case c.fault == "no service":
				panic(http.ErrAbortHandler)
			case c.fault == "report file" && call == "POST /v1/runs":
				_ = cmp.Or(os.Remove("junit.xml"), os.Mkdir("junit.xml", 0o700))
			case c.fault == "signal" && call == "GET r1" && ctx.Err() == nil, strings.Contains(c.fault, "silent") && call != "POST /v1/runs":
				interrupt()
				<-r.Context().Done()
				return true
			}
			return call == "GET r1/report.md" && answer(w, 200, "text/markdown", "the Markdown")
		}
		g := newGitLab(t, s)
		if c.fault == "early signal" {
			g.instead = func(http.ResponseWriter, *http.Request) bool { interrupt(); return false }
		}
		got := invoke(ctx, g.env, strings.Fields(c.line)...)
		if got.code != c.code || strings.Join(g.statuses, ", ") != c.statuses ||
			!strings.Contains(g.comment, c.comment) || (g.comment == "") != (c.comment == "") || strings.Contains(g.comment, "hunter22") {
			t.Errorf("%+v\ngot %+v\n%q\n%s", c, got, g.statuses, g.comment)
		}
		interrupt()
	}
}

func TestAForgeHasNoSayInTheExitCode(t *testing.T) {
	for _, c := range []struct {
		says string
		env  map[string]string
	}{
		{"HTTP 401: *** is wrong", nil},
		{"SALTPROOF_FORGE_TOKEN is not set", map[string]string{"SALTPROOF_FORGE_TOKEN": ""}},
		{"name no forge", map[string]string{"GITLAB_CI": ""}},
		{`not "***"`, map[string]string{"SALTPROOF_FORGE": forgeToken, "SALTPROOF_FORGE_URL": "http://127.0.0.1:1", "SALTPROOF_FORGE_PROJECT": "a/b"}},
		{"no comment", map[string]string{"CI_MERGE_REQUEST_IID": ""}},
		{"commit is not known", map[string]string{"CI_COMMIT_SHA": ""}},
	} {
		for status, code := range map[ci.Status]int{ci.Passed: 0, ci.Failed: 1} {
			s := newStandIn(t, status)
			s.instead = func(call string, w http.ResponseWriter, _ *http.Request) bool {
				return call == "GET r1/report.md" && answer(w, 404, "application/problem+json", "{}")
			}
			g := newGitLab(t, s)
			g.instead = func(w http.ResponseWriter, _ *http.Request) bool {
				return answer(w, 401, "application/json", `{"message": "`+forgeToken+` is wrong"}`)
			}
			maps.Copy(g.env, c.env)
			got := invoke(t.Context(), g.env, strings.Fields(forgeLine)...)
			if log := got.out + got.err; got.code != code || !strings.Contains(log, c.says) || strings.Contains(log, forgeToken) {
				t.Errorf("%s: got %+v", c.says, got)
			}
		}
	}
}

// The signal only shortens the wait for the comment, which ends by itself too.
func TestAStatusIsRepeatedWhileTheCommentHangs(t *testing.T) {
	g := newGitLab(t, newStandIn(t, ci.Passed))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	faults := make(chan int, 2)
	faults <- http.StatusBadGateway
	faults <- http.StatusConflict
	g.instead = func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet {
			<-r.Context().Done()
			return true
		}
		select {
		case status := <-faults:
			return answer(w, status, "text/html", "")
		default:
			interrupt()
			return false
		}
	}
	got := invoke(ctx, g.env, strings.Fields(forgeLine)...)
	if got.code != 0 || strings.Join(g.statuses, ", ") != "saltproof/web: success" || !strings.Contains(got.out, "the comment may be out of date") {
		t.Errorf("got %+v, %q", got, g.statuses)
	}
}
