package saltclient

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// stallAfter is how long after a call its event may take. The stream has no heartbeat: a missing
// event is the only sign that it has died.
const stallAfter = 5 * time.Second

// stream keeps the one event stream open, from its first use until close.
type stream struct {
	client *Client
	subscribers
	start  func()
	stop   context.CancelFunc
	done   sync.WaitGroup
	hurry  chan struct{} // cuts the pause before the next attempt short
	opened prometheus.Counter

	mu      sync.Mutex
	open    bool
	err     error         // why the last attempt failed
	changed chan struct{} // closed when an attempt ends, either way
	owed    time.Time     // when the oldest call that no event has followed was answered
	heard   time.Time
}

func newStream(c *Client) *stream {
	ctx, stop := context.WithCancel(context.Background())
	s := &stream{client: c, stop: stop, hurry: make(chan struct{}, 1), changed: make(chan struct{})}
	s.start = sync.OnceFunc(func() { s.done.Go(func() { s.keepOpen(ctx) }) })
	s.opened = promauto.With(c.config.Metrics).NewCounter(prometheus.CounterOpts{
		Name: "saltproof_salt_stream_opens_total", Help: "Times that the event stream was opened.",
	})
	return s
}

func (s *stream) close() {
	s.stop()
	s.done.Wait()
}

// Connected waits until the event stream is open, or an attempt to open it has failed.
func (c *Client) Connected(ctx context.Context) error {
	s := c.stream
	s.mu.Lock()
	open, changed := s.open, s.changed
	s.mu.Unlock()
	if open {
		return nil
	}
	s.start()
	signal(s.hurry)
	select {
	case <-changed:
	case <-ctx.Done():
		return c.unreachable(ctx.Err())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// HeardSince reports whether any event has arrived since then: whether silence means anything.
func (c *Client) HeardSince(then time.Time) bool {
	c.stream.mu.Lock()
	defer c.stream.mu.Unlock()
	return c.stream.heard.After(then)
}

func (s *stream) expectEventSince(began time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open && s.owed.IsZero() && s.heard.Before(began) {
		s.owed = time.Now()
	}
}

func (s *stream) keepOpen(ctx context.Context) {
	const shortest = 100 * time.Millisecond
	for pause := shortest; ctx.Err() == nil; pause = min(2*pause, 3*time.Second) {
		began := time.Now()
		err := s.listen(ctx)
		if time.Since(began) > time.Second && KindOf(err) == Unknown {
			pause = shortest
		}
		if ctx.Err() == nil && pause == shortest {
			s.client.config.Log.Warn("Salt's event stream is down; reconnecting", "cause", err)
		}
		if KindOf(err) == BadLogin || KindOf(err) == Denied { // each try is a login, and many would lock the account
			s.pause(ctx, time.Minute)
		}
		s.pause(ctx, pause)
	}
}

func (s *stream) pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-s.hurry:
	case <-time.After(d):
	}
}

// listen opens the stream and delivers its events until it breaks.
func (s *stream) listen(ctx context.Context) error {
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	slow := time.AfterFunc(40*time.Second, cut)
	body, err := s.connect(ctx)
	slow.Stop()
	if err != nil {
		s.set(false, err)
		return err
	}
	defer func() { _ = body.Close() }()
	s.opened.Inc()
	s.deliver(ctx, wire.Event{Kind: wire.Gap})
	s.set(true, nil)
	s.done.Go(func() { s.cutIfStalled(ctx, cut) })
	for reader := wire.NewReader(body); ; {
		event, err := reader.Next(s.note)
		if err != nil {
			s.mu.Lock()
			s.open = false
			s.mu.Unlock()
			return err
		}
		s.deliver(ctx, event)
	}
}

func (s *stream) connect(ctx context.Context) (body io.ReadCloser, err error) {
	c := s.client
	err = c.withToken(ctx, func(token string) error {
		// rest_tornado streams only to a client that would also accept JSON.
		request := c.http.R().SetDoNotParseResponse(true).SetHeader("Accept", "text/event-stream,application/json").
			SetHeader("X-Auth-Token", token).SetHeader("Cookie", "session_id="+token)
		response, err := c.send(ctx, request, http.MethodGet, "/events")
		if err != nil {
			return err
		}
		body = response.RawBody()
		if response.StatusCode() == http.StatusOK && strings.HasPrefix(response.Header().Get("Content-Type"), "text/event-stream") {
			return nil
		}
		said, _ := io.ReadAll(io.LimitReader(body, 4096))
		return errors.Join(refusal(response.StatusCode(), said), body.Close())
	})
	if KindOf(err) == Denied {
		err = fail(Denied, "Salt does not let %q read its events: add '@events' to that user's external_auth on the master", c.config.Username)
	} else if err != nil && KindOf(err) == Unknown {
		err = c.unreachable("its event stream does not open: " + err.Error())
	}
	return body, err
}

func (s *stream) set(open bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open, s.err, s.owed = open, err, time.Time{}
	close(s.changed)
	s.changed = make(chan struct{})
}

// note sees every event's tag, and says whether anyone wants its data.
func (s *stream) note(event wire.Event) bool {
	s.mu.Lock()
	s.heard, s.owed = time.Now(), time.Time{}
	s.mu.Unlock()
	return s.wants(event)
}

func (s *stream) cutIfStalled(ctx context.Context, cut func()) {
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		s.mu.Lock()
		stalled := !s.owed.IsZero() && time.Since(s.owed) > stallAfter
		s.mu.Unlock()
		if stalled {
			cut()
		}
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
