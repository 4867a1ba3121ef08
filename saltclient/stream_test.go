package saltclient

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// bus serves an api without a network, so that its tests can run on synctest's clock.
type bus struct {
	api
	delays  map[string]time.Duration // by path
	mu      sync.Mutex
	streams []*io.PipeWriter
	log     strings.Builder
}

func (b *bus) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.log.Write(line)
}

func (b *bus) logged() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.log.String()
}

func (b *bus) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body == nil {
		r.Body = http.NoBody
	}
	recorder := httptest.NewRecorder()
	b.ServeHTTP(recorder, r)
	httptrace.ContextClientTrace(r.Context()).GotConn(httptrace.GotConnInfo{})
	select {
	case <-time.After(b.delays[r.URL.Path]):
	case <-r.Context().Done():
		return nil, context.Cause(r.Context())
	}
	response := recorder.Result()
	if r.URL.Path == "/events" && response.StatusCode == http.StatusOK {
		body, stream := io.Pipe()
		go func() { <-r.Context().Done(); stream.Close() }()
		b.mu.Lock()
		defer b.mu.Unlock()
		response.Body, b.streams = body, append(b.streams, stream)
	}
	return response, nil
}

func (b *bus) stream() *io.PipeWriter {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.streams[len(b.streams)-1]
}

func (b *bus) fire(jid, minion, value string) {
	fmt.Fprintf(b.stream(), "tag: salt/job/%s/ret/%s\ndata: {\"data\": {\"return\": %s}}\n\n", jid, minion, value)
}

func newBus(t *testing.T, delays map[string]time.Duration) (*bus, *Client) {
	b := &bus{delays: delays, api: api{call: accept, events: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
	}}}
	c := newClient(t, Config{URL: "http://127.0.0.1", Log: slog.New(slog.NewTextHandler(b, nil))})
	c.http.SetTransport(b)
	return b, c
}

func onBus(t *testing.T, test func(t *testing.T, b *bus, c *Client)) {
	synctest.Test(t, func(t *testing.T) {
		b, c := newBus(t, nil)
		if err := c.Connected(t.Context()); err != nil {
			t.Fatal(err)
		}
		test(t, b, c)
	})
}

// wantEvents takes what is queued, and names each event by its minion.
func wantEvents(t *testing.T, sub *Subscription, want ...string) {
	t.Helper()
	synctest.Wait()
	var got []string
	for _, event := range sub.Take() {
		if event.Kind == wire.Gap {
			event.Minion = "gap"
		}
		got = append(got, event.Minion)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the events %v, want %v", got, want)
	}
}

func TestMinionChangesAreCounted(t *testing.T) {
	onBus(t, func(t *testing.T, b *bus, c *Client) {
		changes := func(act func()) bool {
			before := c.MinionChanges()
			act()
			synctest.Wait()
			return c.MinionChanges() != before
		}
		for tag, want := range map[string]bool{
			"salt/key": true, "salt/auth": true, "salt/minion/web1/start": true, "salt/syndic/east/start": true,
			"salt/job/1/start/web1": false, "salt/job/1/ret/start": false,
		} {
			if got := changes(func() { fmt.Fprintf(b.stream(), "tag: %s\ndata: {}\n\n", tag) }); got != want {
				t.Errorf("%s: got %t", tag, got)
			}
		}
		if !changes(func() { b.stream().Close() }) {
			t.Error("a stream that broke may have missed a change")
		}
	})
}

func TestEventsReachOnlyTheirSubscribers(t *testing.T) {
	onBus(t, func(t *testing.T, b *bus, c *Client) {
		ours, all := c.Subscribe("1"), c.Subscribe()
		b.fire("1", "web1", "NaN")
		b.fire("2", "db1", "true")
		b.fire("1", "web2", "true")
		wantEvents(t, ours, "web1", "web2")
		ours.Close()
		b.fire("1", "web3", "true")
		wantEvents(t, ours)
		wantEvents(t, all, "web1", "db1", "web2", "web3")
	})
}

func TestABrokenStreamIsOpenedAgainWithAGap(t *testing.T) {
	onBus(t, func(t *testing.T, b *bus, c *Client) {
		sub := c.Subscribe("1")
		b.token.Store("expired")
		fmt.Fprint(b.stream(), "tag: salt/job/1/ret/web1\ndata: {\"data\": {\"ret")
		b.stream().Close()
		time.Sleep(time.Second)
		b.fire("1", "web2", "true")
		wantEvents(t, sub, "gap", "web2")
	})
}

func TestAStreamIsStalledOnlyIfACallFiresNoEvent(t *testing.T) {
	onBus(t, func(t *testing.T, b *bus, c *Client) {
		sub := c.Subscribe("1")
		publish := func() {
			time.Sleep(time.Hour)
			if _, err := c.Publish(t.Context(), apply); err != nil {
				t.Fatal(err)
			}
		}
		publish()
		b.fire("2", "db1", "true")
		publish()
		began := time.Now()
		wantEvents(t, sub)
		time.Sleep(firstStallLimit + 2*time.Second)
		wantEvents(t, sub, "gap")
		if c.HeardSince(began) {
			t.Error("a stream that opened and said nothing counts as heard")
		}
	})
}

func publishOnce(t *testing.T, c *Client) {
	t.Helper()
	time.Sleep(time.Second)
	if _, err := c.Publish(t.Context(), apply); err != nil {
		t.Fatal(err)
	}
}

func TestALateStreamIsKept(t *testing.T) {
	onBus(t, func(t *testing.T, b *bus, c *Client) {
		sub := c.Subscribe("1")
		publishOnce(t, c)
		time.Sleep(firstStallLimit - time.Second)
		b.fire("1", "late", "true")
		wantEvents(t, sub, "late")

		publishOnce(t, c)
		for _, piece := range []string{"tag: salt/job/1/ret/slow\n", "data: ", `{"data": `, "{}}\n\n"} {
			time.Sleep(firstStallLimit - time.Second)
			fmt.Fprint(b.stream(), piece)
		}
		wantEvents(t, sub, "slow")
	})
}

func TestAStreamThatIsAlwaysVeryLateIsGivenLonger(t *testing.T) {
	onBus(t, func(t *testing.T, b *bus, c *Client) {
		sub := c.Subscribe("1")
		for _, want := range [][]string{{"gap"}, nil, nil} {
			publishOnce(t, c)
			time.Sleep(firstStallLimit * 3 / 2)
			wantEvents(t, sub, want...)
			b.fire("2", "db1", "true")
		}
	})
}

func TestAStreamThatStopsInsideAnEventPointsAtAProxy(t *testing.T) {
	onBus(t, func(t *testing.T, b *bus, c *Client) {
		b.fire("1", "web1", "true")
		time.Sleep(time.Hour)
		if said := b.logged(); said != "" {
			t.Errorf("an idle stream logs %s", said)
		}
		fmt.Fprint(b.stream(), "tag: salt/job/1/ret/web2\ndata: {")
		time.Sleep(2 * bufferingSign)
		if said := b.logged(); !strings.Contains(said, "proxy_buffering off") {
			t.Errorf("the log lacks the cure: %s", said)
		}
	})
}

func TestAnUnansweredStreamIsBlamedOnAProxyOnlyIfTheMasterAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		login, events time.Duration // how long each takes
		blamed        bool
	}{
		"a buffering proxy": {0, time.Hour, true},
		"a slow master":     {8 * time.Second, 20 * time.Second, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				_, client := newBus(t, map[string]time.Duration{"/login": c.login, "/events": c.events})
				for range 100 { // through several attempts
					began := time.Now()
					err := client.Connected(t.Context())
					if !c.blamed && err != nil || c.blamed && time.Since(began) > 10*time.Second {
						t.Fatalf("got %v after %s", err, time.Since(began))
					}
					if c.blamed {
						wantError(t, err, Unreachable, "proxy_buffering off")
					}
					time.Sleep(time.Second)
				}
			})
		})
	}
}

func TestARunnerGetsAsLongAsSaltGivesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		delays := map[string]time.Duration{"/": 300 * time.Second}
		b, c := newBus(t, delays)
		b.call = answer(http.StatusOK, `{"return": [{"data": {"return": true}}]}`)
		if ret, err := c.Run(t.Context(), "fileserver.update", nil); err != nil || !ret.Value.Bool() {
			t.Errorf("got %v, %v", ret.Value, err)
		}
		b.call = answer(http.StatusGatewayTimeout, "")
		_, err := c.Run(t.Context(), "fileserver.update", nil)
		wantError(t, err, Unknown, "fileserver.update had not ended after 5m0s, and may still be running")
		delays["/"] = time.Hour
		_, err = c.Run(t.Context(), "fileserver.update", nil)
		wantError(t, err, Unknown, "had not ended after 5m30s")

		delays["/"] = 2 * time.Minute
		b.call = answer(http.StatusOK, `{"return": [{"return": {"jid": "1", "Function": "test.ping"}}]}`)
		_, _, err = c.Job(t.Context(), "1")
		wantError(t, err, Unknown, "sent nothing of job 1 from its job cache for 1m30s")
		if _, found, err := c.Job(t.Context(), "1"); !found {
			t.Errorf("the next try: %v", err)
		}
	})
}

func TestAStreamThatWillNotOpenSaysWhy(t *testing.T) {
	page := &api{events: func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }}
	wantError(t, newClient(t, Config{URL: page.serve(t)}).Connected(t.Context()), Unreachable, "proxy")

	denied := &api{events: func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }}
	wantError(t, newClient(t, Config{URL: denied.serve(t)}).Connected(t.Context()), Denied, "@events")
}
