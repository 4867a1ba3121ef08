package store

import (
	"context"
	"database/sql"
	"time"
)

// MessageLife is how long a message is worth delivering.
const MessageLife = 24 * time.Hour

// Message says that one webhook is still to be told about one finished run.
type Message struct {
	RunID   string
	Attempt int           // from 1; a sender whose hold has run out can no longer delay it
	Age     time.Duration // since the verdict
	id      int64
}

func (s *Store) enqueue(ctx context.Context, tx *sql.Tx, run int64, webhooks []string) error {
	for _, webhook := range webhooks {
		if _, err := tx.ExecContext(ctx, `INSERT INTO outbox (run, webhook, created_at) VALUES ($1, $2, `+s.now+`)
			ON CONFLICT DO NOTHING`, run, key(webhook)); err != nil {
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
			RETURNING id, attempts, `+s.now+` - created_at, (SELECT id FROM runs WHERE seq = run)`,
			[]any{key(webhook), hold.Milliseconds()}, func(rows *sql.Rows, m *Message) error {
				var age int64
				err := rows.Scan(&m.id, &m.Attempt, &age, &m.RunID)
				m.Age = time.Duration(age) * time.Millisecond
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
