package client

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/ci"
)

// pipes is a network in memory, on which synctest's clock can run.
type pipes struct {
	accepted chan net.Conn
	closed   chan struct{}
}

func (p pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.accepted:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}
func (p pipes) Close() error   { close(p.closed); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

// serve gives a client whose nth request, from 1, is answered by handle.
func serve(t *testing.T, handle func(n int, w http.ResponseWriter, r *http.Request)) *Client {
	var count atomic.Int64
	network := pipes{make(chan net.Conn), make(chan struct{})}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		handle(int(count.Add(1)), w, r)
	})}
	go func() { _ = server.Serve(network) }()
	c, err := New(Config{URL: "http://service.test", Token: "caller", Patience: 2 * time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	c.http.Transport = &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		network.accepted <- far
		return near, nil
	}}
	t.Cleanup(func() { server.Close() })
	return c
}

func reply(w http.ResponseWriter, status int, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}

func replyRun(w http.ResponseWriter, status ci.Status) {
	reply(w, 200, "application/json", fmt.Sprintf(`{"id":"r1","status":%q,"passed":%t}`, status, status == ci.Passed))
}

func TestSubmitRepeatsUnderOneKeyAndFollowsWithTheRunToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var seen []string
		c := serve(t, func(n int, w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			seen = append(seen, strings.Join([]string{r.Method, r.Header.Get("Authorization"), r.Header.Get("Idempotency-Key"), r.Header.Get("Prefer")}, "|"))
			mu.Unlock()
			switch n {
			case 1:
				panic(http.ErrAbortHandler)
			case 2:
				reply(w, 502, "text/html", "<h1>Bad Gateway</h1>")
			case 3:
				w.Header().Set("Retry-After", "40")
				reply(w, 429, "application/problem+json", `{"detail":"full"}`)
			default:
				w.Header().Set("Saltproof-Run-Token", "own")
				replyRun(w, ci.Running)
			}
		})
		start := time.Now()
		run, own, err := c.Submit(t.Context(), ci.Request{}, "k")
		if err != nil || time.Since(start) < 40*time.Second {
			t.Fatalf("got %v after %s, want a run after Retry-After", err, time.Since(start))
		}
		if _, err := own.Get(t.Context(), run.ID); err != nil {
			t.Fatal(err)
		}
		post := "POST|Bearer caller|k|respond-async"
		if diff := cmp.Diff([]string{post, post, post, post, "GET|Bearer own||"}, seen); diff != "" {
			t.Error(diff)
		}
	})
}

func TestSubmitSaysWhetherTheRunMayExist(t *testing.T) {
	for first, want := range map[int]bool{429: false, 403: false, 504: true, 200: true} {
		synctest.Test(t, func(t *testing.T) {
			c := serve(t, func(n int, w http.ResponseWriter, _ *http.Request) {
				if n > 1 {
					reply(w, 401, "application/problem+json", `{"detail":"expired"}`)
					return
				}
				reply(w, first, "text/html", "")
			})
			_, _, err := c.Submit(t.Context(), ci.Request{}, "k")
			if err == nil || errors.Is(err, ErrMayHaveStarted) != want {
				t.Errorf("after a %d: %v; want may have started = %t", first, err, want)
			}
		})
	}
}

func TestWaitBelievesOnlyTheRun(t *testing.T) {
	for name, answer := range map[string][2]string{
		"a proxy's page":    {"text/html", `{"id":"r1","status":"passed","passed":true}`},
		"empty object":      {"application/json", `{}`},
		"another run":       {"application/json", `{"id":"r2","status":"passed","passed":true}`},
		"cut short":         {"application/json", `{"id":"r1","status":"passed","passed":true`},
		"at odds":           {"application/json", `{"id":"r1","status":"failed","passed":true}`},
		"no passed field":   {"application/json", `{"id":"r1","status":"passed"}`},
		"an unknown status": {"application/json", `{"id":"r1","status":"ok"}`},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := serve(t, func(_ int, w http.ResponseWriter, _ *http.Request) { reply(w, 200, answer[0], answer[1]) })
			start := time.Now()
			run, err := c.Wait(t.Context(), "r1")
			if err == nil || run.Passed || time.Since(start) != c.config.Patience {
				t.Errorf("%s: passed=%t, %v, after %s", name, run.Passed, err, time.Since(start))
			}
		})
	}
}

func TestWaitOutlastsCutsAndOutages(t *testing.T) {
	for _, cutAfter := range []time.Duration{5 * time.Second, 60 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			c := serve(t, func(_ int, w http.ResponseWriter, r *http.Request) {
				wait, _ := time.ParseDuration(r.URL.Query().Get("wait"))
				time.Sleep(min(wait, cutAfter))
				switch minute := int(time.Since(start).Minutes()); {
				case wait >= cutAfter:
					panic(http.ErrAbortHandler)
				case minute >= 60:
					replyRun(w, ci.Passed)
				case minute%10 == 3:
					reply(w, 502, "text/html", "")
				default:
					replyRun(w, ci.Running)
				}
			})
			if run, err := c.Wait(t.Context(), "r1"); err != nil || !run.Passed {
				t.Errorf("cut after %s: got %s, %v", cutAfter, run.Status, err)
			}
		})
	}
}

func TestASilentServiceUsesUpPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := serve(t, func(_ int, _ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		if _, err := c.Wait(t.Context(), "r1"); !errors.Is(err, errStalled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	c := serve(t, func(n int, w http.ResponseWriter, r *http.Request) {
		if n > 1 {
			t.Errorf("the token went to %s", r.URL)
		}
		http.Redirect(w, r, "/login", http.StatusTemporaryRedirect)
	})
	if _, _, err := c.Submit(t.Context(), ci.Request{}, "k"); err == nil || !strings.Contains(err.Error(), "redirects are not followed") {
		t.Errorf("got %v", err)
	}
}

func TestFollowResumesAndShowsEachEventOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := serve(t, func(n int, w http.ResponseWriter, r *http.Request) {
			if n == 1 {
				reply(w, 200, "text/event-stream", ": heartbeat\n\nid: 1\ndata: {\"seq\":1}\n\nid: 2\ndata: {\"seq\":2")
				return
			}
			if got := r.Header.Get("Last-Event-ID"); got != "1" {
				t.Errorf("resumed after %q", got)
			}
			reply(w, 200, "text/event-stream", "data: {\"seq\":1}\r\n\r\ndata: {\"seq\":2}\n\nevent: end\ndata: {}\n\n")
		})
		var got []int64
		err := c.Follow(t.Context(), "r1", func(e ci.Event) { got = append(got, e.Seq) })
		if err != nil || !cmp.Equal(got, []int64{1, 2}) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestABrokenDownloadStartsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := serve(t, func(n int, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "13")
			reply(w, 200, "application/xml", "<testsuites/>"[:min(13, 5*n)])
		})
		var got []byte
		err := c.Report(t.Context(), "r1", JUnit, func(r io.Reader) (err error) { got, err = io.ReadAll(r); return err })
		if err != nil || string(got) != "<testsuites/>" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestListPages(t *testing.T) {
	var queries []string
	c := serve(t, func(n int, w http.ResponseWriter, r *http.Request) {
		queries = append(queries, r.URL.RawQuery)
		reply(w, 200, "application/json", fmt.Sprintf(`{"runs":[{"id":"r%d"}],"next":"c%d"}`, n, n))
	})
	runs, err := c.List(t.Context(), Filter{Name: "a&b"}, 2)
	if err != nil || len(runs) != 2 || !cmp.Equal(queries, []string{"limit=2&name=a%26b", "cursor=c1&limit=1&name=a%26b"}) {
		t.Errorf("got %d runs, %v, from %q", len(runs), err, queries)
	}
}

func TestListGoesOnAfterAnEmptyPage(t *testing.T) {
	pages := []string{`{"runs":[],"next":"9"}`, `{"runs":[{"id":"old"}]}`, `{"runs":[],"next":"9"}`, `{"runs":[],"next":"9"}`}
	var query string
	c := serve(t, func(n int, w http.ResponseWriter, r *http.Request) {
		query = r.URL.RawQuery
		reply(w, 200, "application/json", pages[n-1])
	})
	runs, err := c.List(t.Context(), Filter{MinionStatus: "failed", SLS: "app", Search: "a b", Since: "7d", Until: "1h"}, 5)
	if err != nil || len(runs) != 1 || query != "cursor=9&limit=5&minion_status=failed&search=a+b&since=7d&sls=app&until=1h" {
		t.Errorf("got %d runs, %v, from %q", len(runs), err, query)
	}
	if _, err := c.List(t.Context(), Filter{}, 5); err == nil || !strings.Contains(err.Error(), "does not advance") {
		t.Errorf("a cursor that stands still: got %v", err)
	}
}

func TestAPrivateCAMustBeNamed(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { replyRun(w, ci.Passed) }))
	defer server.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{"": "set SALTPROOF_CA_FILE", ca: "<nil>"} {
		c, err := New(Config{URL: server.URL, CAFile: file, Patience: time.Hour})
		if err == nil {
			_, err = c.Get(t.Context(), "r1")
			c.Close()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("CA file %q: got %v, want %s", file, err, want)
		}
	}
}
