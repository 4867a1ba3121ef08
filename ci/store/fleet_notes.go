package store

import (
	"context"
	"database/sql"
	"errors"

	fastjson "github.com/go-json-experiment/json"

	"github.com/saltproof/saltproof/ci"
)

// Note reads a value that the replicas share. The version is 0, and into is left alone, if there is none.
func (f Fleet) Note(ctx context.Context, name string, into any) (version int64, err error) {
	var body []byte
	if err = f.s.row(ctx, `SELECT version, body FROM fleet_notes WHERE name = $1`, []any{name}, &version, &body); err == nil {
		err = unreadable(fastjson.Unmarshal(body, into, lenient))
	}
	if errors.Is(err, ErrNotFound) {
		return 0, nil
	}
	return version, wrapError("read the fleet's note "+name, err)
}

const putNote = `INSERT INTO fleet_notes (name, version, body) VALUES ($1, 1, $2)
	ON CONFLICT (name) DO UPDATE SET version = fleet_notes.version + 1, body = excluded.body`

// PutNote replaces a note.
func (f Fleet) PutNote(ctx context.Context, name string, value any) error {
	body, err := fastjson.Marshal(value, lenient)
	if err == nil {
		_, err = f.s.exec(ctx, putNote, name, body)
	}
	return wrapError("store the fleet's note "+name, err)
}

// EnqueueChange replaces a note and puts a change in the outbox, both or neither. If the note no longer has
// that version, another replica has been first, and it does nothing.
func (f Fleet) EnqueueChange(ctx context.Context, name string, version int64, value any, destinations []string, change ci.FleetChange) error {
	body, err := fastjson.Marshal(value, lenient)
	if err != nil {
		return wrapError("encode the fleet's note "+name, err)
	}
	return wrapError("store a message about the fleet", f.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, putNote+` WHERE fleet_notes.version = $3`, name, body, version)
		if err != nil {
			return err
		}
		if changed, err := result.RowsAffected(); err != nil || changed == 0 {
			return err
		}
		return f.s.enqueueFleetChange(ctx, tx, destinations, change)
	}))
}
