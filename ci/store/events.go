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

// appendEvents numbers events and adds them. Those at the start that are also the last ones
// stored, to the nanosecond, come from a Save that is being repeated, and are left out.
func appendEvents(ctx context.Context, tx *sql.Tx, run int64, bodies [][]byte) error {
	if len(bodies) == 0 {
		return nil
	}
	tail, err := collect(ctx, tx, `SELECT seq, body FROM events WHERE run = $1 ORDER BY seq DESC LIMIT $2`, []any{run, len(bodies)},
		func(rows *sql.Rows, e *storedEvent) error { return rows.Scan(&e.seq, &e.body) })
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

// Events gives all of a run's events that come after the one numbered after. An unknown run has none.
func (s *Store) Events(ctx context.Context, id string, after int64) ([]ci.Event, error) {
	events, err := collect(ctx, s.reader, `SELECT seq, body FROM events
		WHERE run = (SELECT seq FROM runs WHERE id = $1) AND seq > $2 ORDER BY seq`, []any{word(id), after},
		func(rows *sql.Rows, event *ci.Event) error {
			var stored storedEvent
			if err := rows.Scan(&stored.seq, &stored.body); err != nil {
				return err
			}
			err := fastjson.Unmarshal(stored.body, event, lenient)
			event.Seq = stored.seq
			return err
		})
	if err != nil {
		return nil, failed("read a run's events", err)
	}
	return events, nil
}
