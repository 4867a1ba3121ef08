package harness

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
)

// Fault handles a call in place of the proxy. salt forwards it to salt-api.
type Fault func(w http.ResponseWriter, r *http.Request, salt http.Handler)

// HTML answers with a web page, as a load balancer does. Salt hears nothing.
func HTML(status int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(status)
		fmt.Fprintf(w, "<html><body><h1>%d %s</h1></body></html>\n", status, http.StatusText(status))
	}
}

// HangUp closes the connection. Salt hears nothing.
func HangUp(http.ResponseWriter, *http.Request, http.Handler) { hangUp() }

// AfterSalt lets Salt act on the call, throws its answer away and applies a
// fault: AfterSalt(HangUp) is a publish whose answer is lost.
func AfterSalt(fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, salt http.Handler) {
		record(r, salt)
		fault(w, r, salt)
	}
}

func hangUp() { panic(http.ErrAbortHandler) }

// record completes a call even if its sender has gone.
func record(r *http.Request, salt http.Handler) *httptest.ResponseRecorder {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), Patience)
	defer cancel()
	answer := httptest.NewRecorder()
	salt.ServeHTTP(answer, r.WithContext(ctx))
	return answer
}

func replay(w http.ResponseWriter, answer *httptest.ResponseRecorder) {
	for name, values := range answer.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

// Gate holds calls at the proxy until Release or Drop. It does not suit Events.
type Gate struct {
	t       T
	reached atomic.Bool
	once    sync.Once
	remove  func()
	opened  chan struct{}
	dropped bool
}

// HoldRequests stops calls before Salt hears of them. Release delivers them
// even if their sender has died meanwhile.
func (p *Proxy) HoldRequests(call Call) *Gate {
	return p.gate(call, func(wait func(), r *http.Request, salt http.Handler) *httptest.ResponseRecorder {
		wait()
		return record(r, salt)
	})
}

// HoldAnswers lets Salt act on calls and holds back its answers.
func (p *Proxy) HoldAnswers(call Call) *Gate {
	return p.gate(call, func(wait func(), r *http.Request, salt http.Handler) *httptest.ResponseRecorder {
		answer := record(r, salt)
		wait()
		return answer
	})
}

func (p *Proxy) gate(call Call, pass func(wait func(), r *http.Request, salt http.Handler) *httptest.ResponseRecorder) *Gate {
	g := &Gate{t: p.t, opened: make(chan struct{})}
	wait := func() {
		g.reached.Store(true)
		if <-g.opened; g.dropped {
			hangUp()
		}
	}
	g.remove = p.Inject(call, func(w http.ResponseWriter, r *http.Request, salt http.Handler) {
		replay(w, pass(wait, r, salt))
	})
	p.t.Cleanup(g.Drop)
	return g
}

// Await waits until a call is being held.
func (g *Gate) Await() {
	g.t.Helper()
	Eventually(g.t, "a call reaches the proxy's gate", g.reached.Load)
}

// Release lets the held calls go on. Later ones pass freely.
func (g *Gate) Release() { g.open(false) }

// Drop hangs up on the held calls. Later ones pass freely.
func (g *Gate) Drop() { g.open(true) }

func (g *Gate) open(drop bool) {
	g.once.Do(func() {
		g.remove()
		g.dropped = drop
		close(g.opened)
	})
}

// CutEvents breaks every open event stream. New ones may open.
func (p *Proxy) CutEvents() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cut := range p.streams {
		cut()
	}
}

// StallEvents keeps event streams open but silent, new ones too. What Salt
// sends before resume is lost.
func (p *Proxy) StallEvents() (resume func()) {
	return p.DropEvents(func(string) bool { return true })
}

// DropEvents silently loses the events whose tag matches, until resume is called.
func (p *Proxy) DropEvents(match func(tag string) bool) (resume func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop = match
	return func() { p.DropEvents(nil) }
}

func (p *Proxy) drops(tag string) bool {
	p.mu.Lock()
	match := p.drop
	p.mu.Unlock()
	return match != nil && match(tag)
}

func (p *Proxy) trackStream(r *http.Request) (tracked *http.Request, done func()) {
	ctx, cut := context.WithCancel(r.Context())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.streams[r] = cut
	return r.WithContext(ctx), func() {
		cut()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.streams, r)
	}
}

func (p *Proxy) filterEvents(answer *http.Response) error {
	if answer.Request.URL.Path == "/events" && answer.StatusCode == http.StatusOK {
		answer.Body = &eventFilter{Closer: answer.Body, lines: bufio.NewReader(answer.Body), drops: p.drops}
	}
	return nil
}

// eventFilter removes whole events: a tag line, a data line and a blank one.
type eventFilter struct {
	io.Closer
	lines    *bufio.Reader
	drops    func(tag string) bool
	dropping bool
	pending  []byte
}

func (f *eventFilter) Read(into []byte) (int, error) {
	for len(f.pending) == 0 {
		line, err := f.lines.ReadBytes('\n')
		if err != nil {
			return 0, err
		}
		if tag, ok := bytes.CutPrefix(line, []byte("tag: ")); ok {
			f.dropping = f.drops(string(bytes.TrimSpace(tag)))
		}
		if !f.dropping {
			f.pending = line
		}
	}
	n := copy(into, f.pending)
	f.pending = f.pending[n:]
	return n, nil
}
