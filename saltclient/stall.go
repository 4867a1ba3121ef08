package saltclient

import (
	"context"
	"errors"
	"io"
	"time"
)

const (
	// The stream has no heartbeat, so a call that no event follows is the only sign that it has
	// died. A late stream looks the same for a while, and reopening it loses the events on their
	// way. So the wait is long, and doubles for each stream in a row that is given up.
	firstStallLimit = 30 * time.Second
	maxStallLimit   = 4 * time.Minute
	// bufferingSign is how long an answer that salt-api gives in one piece may stay unfinished
	// before a proxy is named as the cause.
	bufferingSign = 3 * time.Second

	unbufferAdvice = "for nginx, set `proxy_buffering off;` and `proxy_read_timeout 1d;` in the location that serves salt-api"
)

var errStalled = errors.New("no event followed a call to Salt; a proxy in front of salt-api may be holding them back: " + unbufferAdvice)

// watchedBody tells the stream that bytes arrive, even while a large event is still incomplete.
type watchedBody struct {
	io.Reader
	stream *stream
}

func (w watchedBody) Read(p []byte) (int, error) {
	w.stream.setReading(true, nil)
	n, err := w.Reader.Read(p)
	w.stream.setReading(false, p[:n])
	return n, err
}

func (s *stream) setReading(reading bool, got []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reading = reading; len(got) > 0 {
		s.quiet, s.midLine = 0, got[len(got)-1] != '\n'
	}
}

// watchForStall ends a stream that has brought no byte for limit while an event was due. It counts
// ticks, so that time in which this process did not run, or did not read, is not held against it.
func (s *stream) watchForStall(ctx context.Context, limit time.Duration, end context.CancelCauseFunc) {
	for tick, warned := time.Tick(time.Second), false; ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		s.mu.Lock()
		if s.reading && (s.eventDue || s.midLine) {
			s.quiet += time.Second
		}
		quiet, midLine := s.quiet, s.midLine
		s.mu.Unlock()
		if midLine && quiet > bufferingSign && !warned {
			// On a busy master a buffer fills, so that the stream opens and is merely late.
			s.client.config.Log.Warn("Salt's event stream stops in the middle of an event, as it does behind a proxy that buffers it: " + unbufferAdvice)
			warned = true
		}
		if quiet > limit {
			end(errStalled)
		}
	}
}

// watchForBuffering explains a request for the stream that gets no answer. salt-api answers it as
// soon as the master has checked the token. So if a later login, which also needs the master, is
// answered long before it, something in between holds it back. The request is left open, in case
// it was only slow: ctx ends when it is answered.
func (s *stream) watchForBuffering(ctx context.Context) {
	unansweredFor := func(d time.Duration) bool {
		wait, cancel := context.WithTimeout(ctx, d)
		defer cancel()
		<-wait.Done()
		return ctx.Err() == nil
	}
	if !unansweredFor(bufferingSign) {
		return
	}
	began := time.Now()
	if _, err := s.client.login(ctx); err != nil || !unansweredFor(max(bufferingSign, 3*time.Since(began))) {
		return
	}
	s.setState(buffered, fail(Unreachable, "salt-api at %s answers a login, but its event stream does not open, "+
		"which means that a proxy in front of it buffers /events: %s", s.client.config.URL, unbufferAdvice))
}
