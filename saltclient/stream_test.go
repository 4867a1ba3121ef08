package saltclient

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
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
	mu      sync.Mutex
	streams []*io.PipeWriter
}

func (b *bus) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body == nil {
		r.Body = http.NoBody
	}
	recorder := httptest.NewRecorder()
	b.ServeHTTP(recorder, r)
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

func onBus(t *testing.T, test func(t *testing.T, b *bus, c *Client)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bus{api: api{call: accept, events: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
		}}}
		c := newClient(t, Config{URL: "http://127.0.0.1"})
		c.http.SetTransport(b)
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
		time.Sleep(2 * stallAfter)
		wantEvents(t, sub, "gap")
		if c.HeardSince(began) {
			t.Error("a stream that opened and said nothing counts as heard")
		}
	})
}

func TestASlowSubscriberHoldsTheStreamAndAStuckOneGetsAGap(t *testing.T) {
	onBus(t, func(t *testing.T, b *bus, c *Client) {
		sub, other := c.Subscribe("1"), c.Subscribe("2")
		big := `"` + strings.Repeat("x", backlog) + `"`
		flood := func() {
			b.fire("1", "big", big)
			b.fire("1", "web1", "true")
			b.fire("2", "db1", "true")
		}
		go flood()
		wantEvents(t, other)
		wantEvents(t, sub, "big")
		wantEvents(t, sub, "web1")
		wantEvents(t, other, "db1")

		go flood()
		time.Sleep(patience + time.Second)
		wantEvents(t, other, "db1")
		wantEvents(t, sub, "big", "gap")
		b.fire("1", "web2", "true")
		wantEvents(t, sub, "web2")
	})
}

func TestAStreamThatWillNotOpenSaysWhy(t *testing.T) {
	page := &api{events: func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }}
	wantError(t, newClient(t, Config{URL: page.serve(t)}).Connected(t.Context()), Unreachable, "proxy")

	denied := &api{events: func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }}
	wantError(t, newClient(t, Config{URL: denied.serve(t)}).Connected(t.Context()), Denied, "@events")
}
