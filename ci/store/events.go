package store

import (
	"context"
	"database/sql"
	"slices"

	fastjson "github.com/go-json-experiment/json"

	"github.com/saltproof/saltproof/ci"
)

func encodeEvents(events []ci.Event) ([][]byte, error) {
	bodies := make([][]byte, len(events))
	for i, event := range events {
		event.Seq = 0
		var err error
		if bodies[i], err = fastjson.Marshal(&event, lenient); err != nil {
			return nil, err
		}
	}
	return bodies, nil
}

type storedEvent struct {
	seq  int64
	body []byte
}

func scanEvent(rows *sql.Rows, e *storedEvent) error { return rows.Scan(&e.seq, &e.body) }

// appendEvents numbers events and adds them. Those at the start that are also the last ones
// stored, to the nanosecond, come from a Save that is being repeated, and are left out.
func appendEvents(ctx context.Context, tx *sql.Tx, run int64, bodies [][]byte) error {
	if len(bodies) == 0 {
		return nil
	}
	tail, err := collect(ctx, tx, `SELECT seq, body FROM events WHERE run = $1 ORDER BY seq DESC LIMIT $2`, []any{run, len(bodies)}, scanEvent)
	if err != nil {
		return err
	}
	var seq int64
	if len(tail) > 0 {
		seq = tail[0].seq
	}
	slices.Reverse(tail)
	same := func(e storedEvent, body []byte) bool { return string(e.body) == string(body) }
	for !slices.EqualFunc(tail, bodies[:len(tail)], same) {
		tail = tail[1:]
	}
	var rows [][]any
	for _, body := range bodies[len(tail):] {
		seq++
		rows = append(rows, []any{seq, body})
	}
	return insert(ctx, tx, "events (run, seq, body)", run, rows, "")
}

// Events gives all of a run's events that come after the one numbered after. An unknown run has
// none. A damaged event is left out: it is a line of progress, and no verdict depends on it.
func (s *Store) Events(ctx context.Context, id string, after int64) ([]ci.Event, error) {
	stored, err := collect(ctx, s.reader, `SELECT seq, body FROM events
		WHERE run = (SELECT seq FROM runs WHERE id = $1) AND seq > $2 ORDER BY seq`, []any{validText(id), after}, scanEvent)
	if err != nil {
		return nil, wrapError("read a run's events", err)
	}
	events := make([]ci.Event, 0, len(stored))
	for _, e := range stored {
		var event ci.Event
		if err := fastjson.Unmarshal(e.body, &event, lenient); err != nil {
			s.log.Warn("a stored event cannot be read", "run", id, "event", e.seq, "error", err)
			continue
		}
		event.Seq = e.seq
		events = append(events, event)
	}
	return events, nil
}
