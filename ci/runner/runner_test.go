package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/saltclient"
)

const (
	passingStates = `{"test_|-a_|-a_|-nop": {"result": true, "comment": "", "changes": {}}}`
	failingStates = `{"test_|-a_|-a_|-nop": {"result": false, "comment": "no", "changes": {}}}`
)

// standIn is a store, and a stand-in for salt-api with the one minion web1. Its tests are about
// moments too brief to hit from outside; the other faults are tested against real Salt in e2e.
type standIn struct {
	t      *testing.T
	store  *store.Store
	url    string
	events chan string
	// publish decides about a state run. It answers itself if it is false.
	publish func(w http.ResponseWriter, r *http.Request, jid string) (accept bool)
	applied atomic.Int32
	cache   sync.Map // web1's return, by jid
}

func newStandIn(t *testing.T) *standIn {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
	s, err := store.Open(t.Context(), store.Config{Database: filepath.Join(t.TempDir(), "runs.db")})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	w := &standIn{t: t, store: s, events: make(chan string, 100)}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *standIn) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	calls := make([]struct {
		Fun, JID string
		Kwarg    struct{ JID string }
	}, 1)
	_ = json.NewDecoder(r.Body).Decode(&calls) // a login is not a list, and the stream has no body
	switch call := calls[0]; {
	case r.URL.Path == "/login":
		fmt.Fprint(out, `{"return": [{"token": "t"}]}`)
	case r.URL.Path == "/events":
		out.Header().Set("Content-Type", "text/event-stream")
		for http.NewResponseController(out).Flush() == nil {
			select {
			case event := <-w.events:
				fmt.Fprint(out, event)
			case <-r.Context().Done():
				return
			}
		}
	case call.Fun == "jobs.list_job":
		job := ""
		if states, known := w.cache.Load(call.Kwarg.JID); known {
			job = fmt.Sprintf(`, "Function": "state.apply", "Minions": ["web1"], "Result": {"web1": {"return": %s, "retcode": 0}}`, states)
		}
		fmt.Fprintf(out, `{"return": [{"return": {"jid": %q%s}}]}`, call.Kwarg.JID, job)
	case call.Fun == "jobs.list_jobs":
		fmt.Fprint(out, `{"return": [{"return": {}}]}`)
	case call.Fun == "test.ping": // the survey, which matches nobody
		fmt.Fprint(out, `{"return": [{}]}`)
	case call.Fun != "state.apply" || w.publish(out, r, call.JID):
		if call.Fun == "state.apply" {
			w.applied.Add(1)
		}
		fmt.Fprintf(out, `{"return": [{"jid": %q, "minions": ["web1"]}]}`, call.JID)
	}
}

func (w *standIn) fire(jid, states string) {
	w.events <- fmt.Sprintf("tag: salt/job/%s/ret/web1\ndata: {\"data\": {\"return\": %s, \"retcode\": 0}}\n\n", jid, states)
}

// start runs what one saltproof process would. stop returns when its runs are handed over.
func (w *standIn) start() (r *Runner, stop func()) {
	salt, err := saltclient.New(saltclient.Config{URL: w.url})
	must(w.t, err)
	r, err = New(Config{Store: w.store, Salt: salt, Key: []byte("key")})
	must(w.t, err)
	ctx, cancel := context.WithCancel(w.t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { r.Serve(ctx) })
	stop = func() { cancel(); serving.Wait(); salt.Close() }
	w.t.Cleanup(stop)
	return r, stop
}

func (w *standIn) submit(r *Runner) string {
	req, err := ci.ParseRequest([]byte(`{"target": "web*", "sls": "app", "timeout": "1m"}`))
	must(w.t, err)
	run, _, err := r.Submit(w.t.Context(), Submission{Request: req})
	must(w.t, err)
	return run.ID
}

func (w *standIn) want(id string, status ci.Status, applied int32) ci.Run {
	w.t.Helper()
	changed, stop := w.store.Watch(id)
	defer stop()
	for {
		run, err := w.store.Get(w.t.Context(), id)
		must(w.t, err)
		if !run.Status.Finished() {
			<-changed
			continue
		}
		if run.Status != status || w.applied.Load() != applied {
			w.t.Fatalf("%s (%+v) after %d publishes, want %s after %d", run.Status, run.Reason, w.applied.Load(), status, applied)
		}
		return run
	}
}

func TestOfAJobThatSaltRanTwiceTheFailureStands(t *testing.T) {
	const busy = `["The function \"state.apply\" is running as PID 7 and was started at 2026, Jan 01 00:00:00.000000 with jid JID"]`
	for name, c := range map[string]struct {
		returns []string
		want    ci.Status
	}{
		"one return":            {[]string{passingStates}, ci.Passed},
		"failure first":         {[]string{failingStates, passingStates}, ci.Failed},
		"held by its own first": {[]string{busy, passingStates}, ci.Passed},
	} {
		t.Run(name, func(t *testing.T) {
			w := newStandIn(t)
			w.publish = func(_ http.ResponseWriter, _ *http.Request, jid string) bool {
				for _, states := range c.returns {
					w.fire(jid, strings.ReplaceAll(states, "JID", jid))
				}
				return true
			}
			r, _ := w.start()
			w.want(w.submit(r), c.want, 1)
		})
	}
}

func TestAShutdownLetsAPublishArrive(t *testing.T) {
	w, sent := newStandIn(t), make(chan struct{})
	w.publish = func(_ http.ResponseWriter, r *http.Request, jid string) bool {
		close(sent)
		select {
		case <-r.Context().Done():
			return false
		case <-time.After(200 * time.Millisecond): // time for a shutdown to hang up, if it is going to
			w.cache.Store(jid, passingStates)
			return true
		}
	}
	first, stop := w.start()
	id := w.submit(first)
	<-sent
	stop()
	w.start()
	w.want(id, ci.Passed, 1)
}

func TestACancelWhileTheMasterIsAwaySendsNothing(t *testing.T) {
	w, refused := newStandIn(t), make(chan struct{})
	once := sync.OnceFunc(func() { close(refused) })
	w.publish = func(out http.ResponseWriter, _ *http.Request, _ string) bool {
		http.Error(out, "<p>Salt Master is not available.</p>", http.StatusServiceUnavailable)
		once()
		return false
	}
	r, _ := w.start()
	id := w.submit(r)
	<-refused
	must(t, w.store.RequestCancel(t.Context(), id, ci.Cancel{By: "ci"}))
	if run := w.want(id, ci.Canceled, 0); !strings.Contains(run.Reason.Message, "None of the work was sent") {
		t.Errorf("the reason is %q", run.Reason.Message)
	}
}
