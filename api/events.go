package api

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sort"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/ci"
)

const (
	heartbeat     = 15 * time.Second // well within the minute after which proxies cut a silent request
	heartbeatText = ": heartbeat\n\n"
)

// events streams a run's progress as server-sent events.
func (s *Server) events(c echo.Context) error {
	ctx, response := c.Request().Context(), c.Response()
	var after uint64
	if last := c.Request().Header.Get("Last-Event-ID"); last != "" {
		var err error
		if after, err = strconv.ParseUint(last, 10, 63); err != nil {
			return invalid("Last-Event-ID", "must be the id of an event of this stream, which is a number")
		}
	}
	coming, leave := s.feeds.follow(runID(c), c.QueryParam("states") == "true")
	defer leave()
	response.Header().Set(echo.HeaderContentType, "text/event-stream")
	response.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	_, err := io.WriteString(response, heartbeatText)

	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	for coming != nil && err == nil {
		if !isClosed(coming.ready) {
			if err := http.NewResponseController(response.Writer).Flush(); err != nil {
				return err
			}
		}
		select {
		case <-coming.ready:
			if coming.err != nil {
				return storeProblem(coming.err)
			}
			_, err = response.Write(coming.textAfter(int64(after)))
			coming = coming.next
		case <-beat.C:
			_, err = io.WriteString(response, heartbeatText)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// eventBatch is a node of a linked list that each follower reads at its own speed, so a slow one
// delays nobody. All followers write the same bytes, so a slow one costs no memory either.
type eventBatch struct {
	ready  chan struct{} // closed once the rest is set
	text   []byte
	events []eventEnd
	next   *eventBatch // nil at the end of the run
	err    error
}

// eventEnd says where an event ends in its batch's text.
type eventEnd struct {
	seq int64
	at  int
}

func newEventBatch() *eventBatch { return &eventBatch{ready: make(chan struct{})} }

// fill publishes events, and gives the batch after them.
func (b *eventBatch) fill(events []ci.Event) *eventBatch {
	for _, event := range events {
		data, _ := json.Marshal(event) // plain fields; JSON keeps a message's line breaks out of the stream
		b.text = fmt.Appendf(b.text, "id: %d\ndata: %s\n\n", event.Seq, data)
		b.events = append(b.events, eventEnd{event.Seq, len(b.text)})
	}
	b.next = newEventBatch()
	close(b.ready)
	return b.next
}

// end publishes the run's final status, or why there will be none.
func (b *eventBatch) end(status ci.Status, err error) {
	b.text, b.err = fmt.Appendf(nil, "event: end\ndata: {\"status\":%q}\n\n", status), err
	close(b.ready)
}

// textAfter leaves out the events that a client has had.
func (b *eventBatch) textAfter(seq int64) []byte {
	had := sort.Search(len(b.events), func(i int) bool { return b.events[i].seq > seq })
	if had == 0 {
		return b.text
	}
	return b.text[b.events[had-1].at:]
}
