package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// MessageLife is how long a message is worth delivering.
const MessageLife = 24 * time.Hour

// Message says that one destination is still to be told of one event: a run's verdict, its wait for an
// approval, or a change of the fleet.
type Message struct {
	RunID     string           // empty for a change of the fleet
	Approval  ci.ApprovalPoint // where the run began to wait; empty for its verdict
	CreatedAt time.Time        // when the event was committed
	Attempt   int              // from 1; a sender whose hold has run out can no longer delay it
	Age       time.Duration    // since CreatedAt

	id          int64
	fleetChange string // as it is stored
}

// Key is the same at every attempt, and differs between messages. The row's number would not do alone:
// another database, or this one restored from a backup, gives the same numbers again.
func (m Message) Key() string {
	sum := sha256.Sum256(fmt.Append(nil, m.id, m.CreatedAt.UnixMilli(), m.RunID))
	return hex.EncodeToString(sum[:16])
}

// FleetChange gives nil if the message is about a run.
func (m Message) FleetChange() (change *ci.FleetChange, err error) {
	if m.fleetChange == "" {
		return nil, nil
	}
	text, err := decompressor.DecodeAll([]byte(m.fleetChange), nil)
	if err == nil {
		err = json.Unmarshal(text, &change)
	}
	return change, unreadable(err)
}

// enqueue adds a message about a run for each destination. The point is empty for the run's verdict.
func (s *Store) enqueue(ctx context.Context, tx *sql.Tx, run int64, point ci.ApprovalPoint, destinations []string) error {
	for _, destination := range destinations {
		if _, err := tx.ExecContext(ctx, `INSERT INTO outbox (run, webhook, approval, created_at) VALUES ($1, $2, $3, `+s.now+`)
			ON CONFLICT DO NOTHING`, run, key(destination), string(point)); err != nil {
			return err
		}
	}
	return nil
}

// enqueueApproval adds the messages about the approval that a run awaits, if it does. It adds them once
// for each wait, however often the run is saved meanwhile and by however many owners.
func (s *Store) enqueueApproval(ctx context.Context, tx *sql.Tx, seq int64, run ci.Run, destinations []string) error {
	awaited, waits := run.Awaited()
	if !waits || len(destinations) == 0 {
		return nil
	}
	result, err := tx.ExecContext(ctx, `UPDATE leases SET notified_point = $2 WHERE run = $1 AND notified_point <> $2`, seq, string(awaited.Point))
	if err != nil {
		return err
	}
	if first, err := result.RowsAffected(); err != nil || first == 0 {
		return err
	}
	return s.enqueue(ctx, tx, seq, awaited.Point, destinations)
}

// enqueueFleetChange adds a message for each destination, unless nothing has changed.
func (s *Store) enqueueFleetChange(ctx context.Context, tx *sql.Tx, destinations []string, change ci.FleetChange) error {
	if len(destinations) == 0 || len(change.Failing)+len(change.Recovered) == 0 {
		return nil
	}
	text, err := json.Marshal(change)
	if err != nil {
		return err
	}
	stored := compressor.EncodeAll(text, nil)
	for _, destination := range destinations {
		if _, err := tx.ExecContext(ctx, `INSERT INTO outbox (webhook, fleet_change, created_at) VALUES ($1, $2, `+s.now+`)`,
			key(destination), stored); err != nil {
			return err
		}
	}
	return nil
}

// TakeMessage gives a webhook's oldest message if that is due, and keeps every replica from it
// for the time of hold. Later messages wait behind it, so a recovery never overtakes its failure.
func (s *Store) TakeMessage(ctx context.Context, webhook string, hold time.Duration) (m Message, found bool, err error) {
	var taken []Message
	err = s.write(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		taken, err = collect(ctx, tx, `UPDATE outbox SET attempts = attempts + 1, held_until = `+s.now+` + $2
			WHERE id = (SELECT min(id) FROM outbox WHERE webhook = $1) AND due_at <= `+s.now+` AND held_until <= `+s.now+`
			RETURNING id, attempts, created_at, `+s.now+` - created_at, COALESCE((SELECT id FROM runs WHERE seq = run), ''), approval, fleet_change`,
			[]any{key(webhook), hold.Milliseconds()}, func(rows *sql.Rows, m *Message) error {
				var created, age int64
				var change []byte
				err := rows.Scan(&m.id, &m.Attempt, &created, &age, &m.RunID, &m.Approval, &change)
				m.CreatedAt, m.Age, m.fleetChange = time.UnixMilli(created).UTC(), time.Duration(age)*time.Millisecond, string(change)
				return err
			})
		return err
	})
	if err != nil || len(taken) == 0 {
		return Message{}, false, wrapError("take a message from the outbox", err)
	}
	return taken[0], true, nil
}

// DelayMessage puts a taken message back, to be tried again after a while.
func (s *Store) DelayMessage(ctx context.Context, m Message, wait time.Duration) error {
	_, err := s.exec(ctx, `UPDATE outbox SET held_until = 0, due_at = `+s.now+` + $3 WHERE id = $1 AND attempts = $2`,
		m.id, m.Attempt, wait.Milliseconds())
	return wrapError("put a message back in the outbox", err)
}

// DeleteMessage ends a message that was delivered, or never will be.
func (s *Store) DeleteMessage(ctx context.Context, m Message) error {
	_, err := s.exec(ctx, `DELETE FROM outbox WHERE id = $1`, m.id)
	return wrapError("delete a message from the outbox", err)
}

// PruneMessages deletes and counts the messages for any destination but the given ones, once they are older
// than MessageLife. Until then a replica with other settings may deliver them.
func (s *Store) PruneMessages(ctx context.Context, destinations []string) (deleted int, err error) {
	expired, args := `created_at <= `+s.now+` - $1`, []any{MessageLife.Milliseconds()}
	for _, destination := range destinations {
		args = append(args, key(destination))
		expired += fmt.Sprintf(" AND webhook <> $%d", len(args))
	}
	count, err := s.exec(ctx, `DELETE FROM outbox WHERE `+expired, args...)
	return int(count), wrapError("delete messages for destinations that are gone", err)
}
