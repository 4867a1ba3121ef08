//go:build salt

package e2e

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
)

// cuttingProxy stands before the service. It loses the answer to the first submission, cuts every
// wait and stream after a second, and answers 502 while the service is down.
func cuttingProxy(t *testing.T, serviceURL string) (address string, badGateways *atomic.Int64) {
	target, err := url.Parse(serviceURL)
	harness.Must(t, err)
	badGateways = new(atomic.Int64)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	forward.ErrorHandler = func(w http.ResponseWriter, r *http.Request, _ error) {
		if r.Context().Err() != nil {
			panic(http.ErrAbortHandler)
		}
		badGateways.Add(1)
		http.Error(w, "Bad Gateway", http.StatusBadGateway)
	}
	var submitted atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && !submitted.Swap(true) {
			forward.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		if r.URL.Query().Has("wait") || strings.HasSuffix(r.URL.Path, "/events") || strings.HasSuffix(r.URL.Path, "/verdict") {
			ctx, cut := context.WithTimeout(r.Context(), time.Second)
			defer cut()
			r = r.WithContext(ctx)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL, badGateways
}

// The first state holds until the test lets go, for five minutes at most.
const heldState = `
hold:
  cmd.run:
    - name: echo {{ pillar.tag }} >> executions; for i in $(seq 3000); do test -e {{ pillar.tag }}.go && break; sleep 0.1; done
    - cwd: {{ grains.scratch }}
go on:
  test.succeed_without_changes
`

func TestClient(t *testing.T) {
	t.Parallel()
	testClient(t, "client", harness.Binary(t), "run", "-f", "request.yaml", "--junit", "salt-report/junit.xml")
}

// testClient checks what the client and the curl script must both do. command submits request.yaml.
func testClient(t *testing.T, name string, command ...string) *harness.Service {
	l := harness.Borrow(t)
	harness.Must(t, l.WriteState("client_held", heldState))
	service := harness.Serve(t, harness.Options{Lab: l})

	start := func(t *testing.T, address, tag string) (job *ciJob, id string, release func()) {
		job = startJob(t, address, fmt.Sprintf("{target: web1, sls: client_held, pillar: {tag: %s}}", tag), command[0], command[1:]...)
		id = job.runID(t)
		harness.Eventually(t, "the state begins", func() bool { return l.Executions("web1", tag) > 0 || !job.process.Running() })
		if !job.process.Running() {
			code := job.wait()
			t.Fatalf("the job ended early, with %d\n%s", code, job.log)
		}
		return job, id, func() { harness.Must(t, os.WriteFile(filepath.Join(l.Scratch("web1"), tag+".go"), nil, 0o600)) }
	}

	t.Run(name+" rides out a cutting proxy and a restart", func(t *testing.T) {
		address, badGateways := cuttingProxy(t, service.URL)
		tag := name + "-proxy"
		job, _, release := start(t, address, tag)
		if code := service.Term(); code != 0 {
			t.Errorf("the service exited with %d", code)
		}
		harness.Eventually(t, "the job meets 502s", func() bool { return badGateways.Load() > 2 })
		service.Start()
		release()
		if code := job.wait(); code != 0 || l.Executions("web1", tag) != 1 || !strings.Contains(job.junit, "go on") {
			t.Errorf("exit code %d after %d executions\n%s\n%s", code, l.Executions("web1", tag), job.log, job.junit)
		}
	})

	t.Run(name+" cancels on SIGTERM", func(t *testing.T) {
		job, id, release := start(t, service.URL, name+"-term")
		harness.Must(t, job.process.Signal(syscall.SIGTERM))
		if code := job.wait(); code != 4 || !strings.Contains(job.junit, "<error") {
			t.Errorf("exit code %d\n%s\n%s", code, job.log, job.junit)
		}
		release()
		after := startJob(t, service.URL, "", harness.Binary(t), "wait", id, "--junit", "salt-report/junit.xml")
		if code := after.wait(); code != 4 {
			t.Errorf("wait: exit code %d\n%s", code, after.log)
		}
	})

	t.Run(name+" leaves a red report when refused", func(t *testing.T) {
		job := startJob(t, service.URL, "{target: web1, sls: ok, tset: true}", command[0], command[1:]...)
		if code := job.wait(); code != 2 || !strings.Contains(job.log, "did you mean") || !strings.Contains(job.junit, "<error") {
			t.Errorf("exit code %d\n%s\n%s", code, job.log, job.junit)
		}
	})
	return service
}
