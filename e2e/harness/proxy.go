package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Call is a kind of request to salt-api.
type Call string

// The kinds of call that a Proxy tells apart.
const (
	Login   Call = "login"
	Events  Call = "events"
	Publish Call = "publish" // Starts work: any function not named below.
	Probe   Call = "probe"   // saltutil.find_job, match.*
	Ping    Call = "ping"    // test.ping, sys.argspec
	Cache   Call = "cache"   // /jobs, jobs.*
	Stop    Call = "stop"    // state.soft_kill, saltutil.term_job, saltutil.kill_job
	Other   Call = "other"
	Any     Call = "any" // Matches every call, in Count and Inject.
)

// Proxy stands between saltproof and a salt-api without TLS. It counts calls
// and injects faults.
type Proxy struct {
	URL string // Give it to Options.SaltURL.

	t       T
	forward http.Handler

	mu      sync.Mutex
	counts  map[Call]int
	faults  []*injection
	streams map[*http.Request]context.CancelFunc
	drop    func(tag string) bool
}

type injection struct {
	call  Call
	fault Fault
}

// NewProxy starts a proxy to saltURL on a loopback port, until the test ends.
func NewProxy(t T, saltURL string) *Proxy {
	t.Helper()
	target, err := url.Parse(saltURL)
	Must(t, err)
	p := &Proxy{t: t, counts: map[Call]int{}, streams: map[*http.Request]context.CancelFunc{}}
	p.forward = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Accept-Encoding")
		},
		// Go resends some requests on a stale connection, which would spoil the counts.
		Transport:      &http.Transport{DisableKeepAlives: true, DisableCompression: true},
		FlushInterval:  -1,
		ModifyResponse: p.filterEvents,
		ErrorLog:       log.New(io.Discard, "", 0),
		ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { hangUp() },
	}
	server := httptest.NewServer(p)
	t.Cleanup(func() {
		// Server.Close would wait for an event stream that has just been reopened.
		_ = server.Config.Close()
	})
	p.URL = server.URL
	return p
}

// Count says how many calls of a kind have reached the proxy.
func (p *Proxy) Count(call Call) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counts[call]
}

// Inject applies a fault to every call of a kind until remove is called. Of
// several faults that match, the latest applies.
func (p *Proxy) Inject(call Call, fault Fault) (remove func()) {
	added := &injection{call, fault}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = append(p.faults, added)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.faults = slices.DeleteFunc(p.faults, func(i *injection) bool { return i == added })
	}
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		hangUp()
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	call := classify(r.URL.Path, body)
	if call == Events {
		var done func()
		r, done = p.trackStream(r)
		defer done()
	}
	if fault := p.admit(call); fault != nil {
		fault(w, r, p.forward)
		return
	}
	p.forward.ServeHTTP(w, r)
}

func (p *Proxy) admit(call Call) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counts[call]++
	p.counts[Any]++
	for _, i := range slices.Backward(p.faults) {
		if i.call == call || i.call == Any {
			return i.fault
		}
	}
	return nil
}

func classify(path string, body []byte) Call {
	switch function := calledFunction(body); {
	case path == "/login":
		return Login
	case path == "/events":
		return Events
	case strings.HasPrefix(path, "/jobs"), strings.HasPrefix(function, "jobs."):
		return Cache
	case function == "saltutil.find_job", strings.HasPrefix(function, "match."):
		return Probe
	case function == "test.ping", function == "sys.argspec":
		return Ping
	case function == "state.soft_kill", function == "saltutil.term_job", function == "saltutil.kill_job":
		return Stop
	case function != "":
		return Publish
	default:
		return Other
	}
}

// calledFunction reads fun from salt-api's request, which is one call or a list of them.
func calledFunction(body []byte) string {
	calls := make([]struct{ Fun string }, 1)
	if json.Unmarshal(body, &calls[0]) != nil && json.Unmarshal(body, &calls) != nil || len(calls) == 0 {
		return ""
	}
	return calls[0].Fun
}
