package command

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
)

type result struct {
	code     int
	out, err string
}

func invoke(ctx context.Context, env map[string]string, args ...string) result {
	var out, err bytes.Buffer
	code := Main(ctx, args, &Console{In: strings.NewReader(""), Out: &out, Err: &err, Getenv: func(name string) string { return env[name] }}, "1.2.3")
	return result{code, out.String(), err.String()}
}

// eventually waits until done reports true. Any goroutine may call it, so giving up does not stop the test.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("gave up waiting until %s", what)
			return
		}
	}
}

// standIn answers as the service does for one run, r1. The real service is tried in e2e.
type standIn struct {
	*httptest.Server
	mu     sync.Mutex
	status ci.Status
	calls  []string
	// instead may answer a call, such as "POST /v1/runs", in the stand-in's place.
	instead func(call string, w http.ResponseWriter, r *http.Request) bool
}

const greenJUnit = `<testsuites><testsuite><testcase name="stale"/></testsuite></testsuites>`

// newStandIn also moves to a new folder, in which an earlier build has left a green junit.xml.
func newStandIn(t *testing.T, status ci.Status) *standIn {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("junit.xml", []byte(greenJUnit), 0o600); err != nil {
		t.Fatal(err)
	}
	s := &standIn{status: status, instead: func(string, http.ResponseWriter, *http.Request) bool { return false }}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	call := r.Method + " " + strings.Replace(r.URL.Path, "/v1/runs/", "", 1)
	s.mu.Lock()
	s.calls = append(s.calls, call+" "+r.Header.Get("Authorization"))
	if call == "POST r1/cancel" {
		s.status = ci.Canceled
	}
	status := s.status
	s.mu.Unlock()
	if s.instead(call, w, r) {
		return
	}
	run := fmt.Sprintf(`{"id":"r1","status":%q,"passed":%t,"caller":"web","request":{"kind":"state","sls":["app"]}}`, status, status == ci.Passed)
	w.Header().Set("Saltproof-Run-Token", "own")
	switch call {
	case "GET r1/events":
		answer(w, 200, "text/event-stream", "data: {\"seq\":1,\"type\":\"minion\",\"name\":\"web1\",\"status\":\"passed\"}\n\nevent: end\n\n")
	case "GET r1/report.txt":
		answer(w, 200, "text/plain", "the report\n")
	case "GET r1/junit.xml":
		answer(w, 200, "application/xml", "<the-junit/>")
	case "GET /v1/runs":
		answer(w, 200, "application/json", `{"runs":[`+run+`]}`)
	case "GET /v1/minions":
		answer(w, 200, "application/json", `{"up":["web1"],"down":["web2"]}`)
	default:
		answer(w, 200, "application/json", run)
	}
}

func answer(w http.ResponseWriter, status int, contentType, body string) bool {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	fmt.Fprint(w, body)
	return true
}

func (s *standIn) count(call string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Count(strings.Join(s.calls, "\n"), call)
}

func (s *standIn) invoke(ctx context.Context, line string) result {
	return invoke(ctx, map[string]string{"SALTPROOF_URL": s.URL, "SALTPROOF_TOKEN": "caller", "SALTPROOF_PATIENCE": "100ms"}, strings.Fields(line)...)
}

func junitFile(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("junit.xml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
