package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/ci"
)

const (
	heartbeat  = 15 * time.Second       // well within the minute after which proxies cut a silent request
	streamPace = 100 * time.Millisecond // a busy run's events go out in batches
)

// events streams a run's progress as server-sent events.
func (s *Server) events(c echo.Context) error {
	ctx, stream := c.Request().Context(), eventStream{response: c.Response()}
	if last := c.Request().Header.Get("Last-Event-ID"); last != "" {
		seq, err := strconv.ParseUint(last, 10, 63)
		if err != nil {
			return invalid("Last-Event-ID", "must be the id of an event of this stream, which is a number")
		}
		stream.after = int64(seq)
	}
	f, coming, leave := s.feeds.follow(runID(c))
	defer leave()
	earlier, err := s.store.Events(ctx, runID(c), stream.after)
	if err != nil {
		return storeProblem(err)
	}
	c.Response().Header().Set(echo.HeaderContentType, "text/event-stream")
	c.Response().Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	stream.pending.WriteString(": heartbeat\n\n")
	stream.add(earlier)

	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for coming != nil {
		if !closed(coming.ready) {
			if err := stream.flush(); err != nil {
				return err
			}
			select {
			case <-time.After(streamPace):
			case <-f.done:
			}
		}
		select {
		case <-coming.ready:
			stream.add(coming.events)
			coming = coming.next
		case <-beat.C:
			stream.pending.WriteString(": heartbeat\n\n")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if f.err != nil {
		return storeProblem(f.err)
	}
	fmt.Fprintf(&stream.pending, "event: end\ndata: {\"status\":%q}\n\n", f.run.Status)
	return stream.flush()
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

type eventStream struct {
	response *echo.Response
	pending  bytes.Buffer
	after    int64
}

// add skips what the client has had, since the store and the feed overlap.
func (s *eventStream) add(events []ci.Event) {
	for _, event := range events {
		if event.Seq > s.after {
			data, _ := json.Marshal(event) // plain fields; JSON keeps a message's line breaks out of the stream
			fmt.Fprintf(&s.pending, "id: %d\ndata: %s\n\n", event.Seq, data)
			s.after = event.Seq
		}
	}
}

func (s *eventStream) flush() error {
	if _, err := s.pending.WriteTo(s.response); err != nil {
		return err
	}
	return http.NewResponseController(s.response.Writer).Flush()
}
