package saltclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// openTimeout bounds one attempt to open the stream, its login included.
const openTimeout = 40 * time.Second

type streamState int

const (
	closed   streamState = iota
	buffered             // an attempt is under way, and a proxy holds its answer back
	open
)

// stream keeps the one event stream open, from its first use until close.
type stream struct {
	client *Client
	*subscribers
	start    func()
	stop     context.CancelFunc
	done     sync.WaitGroup
	retryNow chan struct{} // ends the wait before the next attempt
	opened   prometheus.Counter

	mu            sync.Mutex
	state         streamState
	err           error         // why the last attempt failed
	attemptEnded  chan struct{} // closed when an attempt has an outcome
	lastEvent     time.Time
	minionChanges uint64 // see MinionChanges

	// What watchForStall goes by.
	eventDue bool          // a call has been answered, and no event has followed it
	reading  bool          // the reader is waiting for bytes
	midLine  bool          // the last byte did not end a line
	quiet    time.Duration // for how long bytes have been due
}

func newStream(c *Client) *stream {
	ctx, stop := context.WithCancel(context.Background())
	s := &stream{
		client: c, stop: stop, retryNow: make(chan struct{}, 1), attemptEnded: make(chan struct{}),
		subscribers: newSubscribers(),
	}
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
	state, err, changed := s.state, s.err, s.attemptEnded
	s.mu.Unlock()
	if state != closed {
		return err
	}
	s.start()
	signal(s.retryNow)
	select {
	case <-changed:
	case <-ctx.Done():
		return c.unreachable(ctx.Err())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// HeardSince reports whether any event has arrived since then. If none has, a silent minion may only mean a late stream.
func (c *Client) HeardSince(then time.Time) bool {
	c.stream.mu.Lock()
	defer c.stream.mu.Unlock()
	return c.stream.lastEvent.After(then)
}

// MinionChanges gives a number that grows whenever a key changes, a minion or a syndic logs in or
// starts, or the stream has been closed and so may have missed that.
func (c *Client) MinionChanges() uint64 {
	c.stream.mu.Lock()
	defer c.stream.mu.Unlock()
	if c.stream.state != open {
		c.stream.minionChanges++
	}
	return c.stream.minionChanges
}

func changesMinions(tag string) bool {
	return tag == wire.KeyTag || tag == "salt/auth" ||
		strings.HasSuffix(tag, "/start") && (strings.HasPrefix(tag, "salt/minion/") || strings.HasPrefix(tag, "salt/syndic/"))
}

// expectEventSince notes that a call which began then has fired an event, unless one has arrived since.
func (s *stream) expectEventSince(began time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.eventDue = s.eventDue || s.state == open && s.lastEvent.Before(began)
}

func (s *stream) keepOpen(ctx context.Context) {
	retry := backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: 3 * time.Second}
	stallLimits := backoff.ExponentialBackOff{InitialInterval: firstStallLimit, Multiplier: 2, MaxInterval: maxStallLimit}
	for ctx.Err() == nil {
		began := time.Now()
		err := s.listen(ctx, stallLimits.NextBackOff())
		if !errors.Is(err, errStalled) {
			stallLimits.Reset()
		}
		if time.Since(began) > time.Second && KindOf(err) == Unknown {
			retry.Reset()
		}
		wait := retry.NextBackOff()
		if ctx.Err() == nil && wait == retry.InitialInterval {
			s.client.config.Log.Warn("Salt's event stream is down; reconnecting", "cause", err)
		}
		if KindOf(err) == BadLogin || KindOf(err) == Denied { // each try is a login, and many would lock the account
			wait = time.Minute
		}
		select {
		case <-ctx.Done():
		case <-s.retryNow:
		case <-time.After(wait):
		}
	}
}

// listen opens the stream and delivers its events until it breaks or stalls.
func (s *stream) listen(ctx context.Context, stallLimit time.Duration) error {
	ctx, end := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer end(nil)
	timeout := time.AfterFunc(openTimeout, func() { end(fmt.Errorf("no answer within %s", openTimeout)) })
	body, err := s.connect(ctx)
	timeout.Stop()
	if err != nil {
		return s.failedToOpen(ctx, err)
	}
	defer func() { _ = body.Close() }()
	s.opened.Inc()
	s.deliver(ctx, wire.Event{Kind: wire.Gap})
	s.setState(open, nil)
	watcher.Go(func() { s.watchForStall(ctx, stallLimit, end) })
	for reader := wire.NewReader(watchedBody{body, s}); ; {
		event, err := reader.Next(s.noteEvent)
		if err != nil {
			s.mu.Lock()
			s.state = closed
			s.mu.Unlock()
			return cmp.Or(context.Cause(ctx), err)
		}
		s.deliver(ctx, event)
	}
}

// failedToOpen records why. If a buffering proxy was found, that says more than the timeout does.
func (s *stream) failedToOpen(ctx context.Context, err error) error {
	s.mu.Lock()
	if s.state == buffered && ctx.Err() != nil {
		err = s.err
	}
	s.mu.Unlock()
	s.setState(closed, err)
	return err
}

func (s *stream) connect(ctx context.Context) (body io.ReadCloser, err error) {
	c := s.client
	err = c.withToken(ctx, func(token string) error {
		// rest_tornado streams only to a client that would also accept JSON.
		request := c.http.R().SetDoNotParseResponse(true).SetHeader("Accept", "text/event-stream,application/json").
			SetHeader("X-Auth-Token", token).SetHeader("Cookie", "session_id="+token)
		unanswered, answered := context.WithCancel(ctx)
		var watcher sync.WaitGroup
		watcher.Go(func() { s.watchForBuffering(unanswered) })
		response, err := c.send(ctx, request, http.MethodGet, "/events")
		answered()
		watcher.Wait()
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

// setState records the outcome of an attempt to open the stream, and wakes those who wait for it.
func (s *stream) setState(state streamState, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state, s.err, s.minionChanges = state, err, s.minionChanges+1
	s.eventDue, s.midLine, s.quiet = false, false, 0
	close(s.attemptEnded)
	s.attemptEnded = make(chan struct{})
}

// noteEvent sees every event's tag, and says whether anyone wants its data.
func (s *stream) noteEvent(event wire.Event) bool {
	s.mu.Lock()
	s.lastEvent, s.eventDue = time.Now(), false
	if changesMinions(event.Tag) {
		s.minionChanges++
	}
	s.mu.Unlock()
	return s.wants(event)
}

// signal wakes whoever waits on a channel with room for one, and never blocks.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
