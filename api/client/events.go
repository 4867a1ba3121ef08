package client

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// Follow shows each event of a run once and in order, until the run ends or ctx does. It reconnects
// without limit: progress proves nothing, and it is for Wait to give up.
func (c *Client) Follow(ctx context.Context, id string, show func(ci.Event)) error {
	var last int64
	plain := runPath(id, "/events")
	stream := &call{method: http.MethodGet, path: plain + "?states=true", header: http.Header{}, types: []string{"text/event-stream"}}
	stream.read = func(_ http.Header, body io.Reader) error {
		return readEvents(body, func(event ci.Event) {
			if event.Seq > last {
				last = event.Seq
				stream.header.Set("Last-Event-ID", strconv.FormatInt(last, 10))
				show(event)
			}
		})
	}
	for {
		err := c.attempt(ctx, stream)
		if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Status == http.StatusBadRequest && stream.path != plain {
			stream.path = plain // an earlier release refuses a parameter that it does not know
			continue
		}
		if !isRetryable(err) {
			return err
		}
		if err := sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

// readEvents reads the service's server-sent events, each of which has one line of data. It is
// nil only if it saw the closing event.
func readEvents(body io.Reader, show func(ci.Event)) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, 4<<20)
	for lines.Scan() {
		field, value, _ := strings.Cut(lines.Text(), ":")
		var event ci.Event
		switch {
		case field == "event" && strings.TrimSpace(value) == "end":
			return nil
		case field == "data" && json.Unmarshal([]byte(value), &event) == nil:
			show(event)
		}
	}
	return cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
}
