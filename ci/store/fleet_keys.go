package store

import (
	"context"
	"database/sql"
	"slices"
	"time"
)

// PutKeys stores which keys the master has accepted or, if one is named, a syndic. Each list replaces
// only that one's own keys, so the minions below a syndic that is down stay in the fleet.
func (f Fleet) PutKeys(ctx context.Context, syndic string, ids []string) error {
	listedBy := append([]byte{}, syndic...) // not nil, which would be NULL
	listed, err := collect(ctx, f.s.reader, `SELECT id FROM fleet_minions WHERE listed_by = $1 AND gone_at IS NULL`,
		[]any{listedBy}, func(rows *sql.Rows, id *string) error { return rows.Scan(id) })
	if err != nil {
		return wrapError("read the fleet's keys", err)
	}
	slices.Sort(listed)
	ids = slices.Sorted(slices.Values(ids))
	without := func(all, others []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(id string) bool {
			_, found := slices.BinarySearch(others, id)
			return found
		})
	}
	err = f.eachKey(ctx, without(ids, listed), `INSERT INTO fleet_minions (id, listed_by, since, last_seen) VALUES ($1, $2, `+f.s.now+`, 0)
		ON CONFLICT (id) DO UPDATE SET listed_by = excluded.listed_by, gone_at = NULL`, listedBy)
	if err == nil {
		// A minion keeps its failures, in case the list was wrong.
		err = f.eachKey(ctx, without(listed, ids), `UPDATE fleet_minions SET gone_at = `+f.s.now+` WHERE id = $1`)
	}
	if err == nil { // the minions below a syndic go with its key
		_, err = f.s.exec(ctx, `UPDATE fleet_minions SET gone_at = `+f.s.now+`
			WHERE gone_at IS NULL AND listed_by IN (SELECT id FROM fleet_minions WHERE gone_at IS NOT NULL)`)
	}
	return wrapError("store the fleet's keys", err)
}

// ForgetPasses is for a key that was deleted at that time. Another machine may get its id before the keys are listed again.
func (f Fleet) ForgetPasses(ctx context.Context, id string, deleted time.Time) error {
	return wrapError("note a deleted key", f.eachKey(ctx, []string{id}, `UPDATE fleet_minions SET last_seen = 0,
		since = CASE WHEN failures IS NULL THEN $2 ELSE since END WHERE id = $1 AND last_seen <= $2`, deleted.UnixMilli()))
}

// eachKey runs a statement with each id as its first argument.
func (f Fleet) eachKey(ctx context.Context, ids []string, statement string, more ...any) error {
	for chunk := range slices.Chunk(ids, 8*fleetChunk) {
		if err := f.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
			for _, id := range chunk {
				if _, err := tx.ExecContext(ctx, statement, append([]any{key(id)}, more...)...); err != nil {
					return err
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
