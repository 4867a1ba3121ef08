package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/saltproof/saltproof/ci"
)

// Lease is the right to write to an unfinished run.
type Lease struct {
	RunID string
	Fence int64
}

// Held is a lease that still holds.
type Held struct {
	Lease
	Cancel   *ci.Cancel   // nil unless someone asked to stop the run
	Approval *ci.Approval // the latest, if any: its point and who gave it
}

// Claimed is a run that this process has taken over.
type Claimed struct {
	Run ci.Run
	Lease
	Sealed, Checkpoint []byte
	Cancel             *ci.Cancel
	Approval           *ci.Approval
	// Unreadable wraps ErrUnreadable if the run's own row cannot be decoded. Run then has little
	// more than its id, caller, times and lock. It must not be resumed, but saved as an error.
	Unreadable error
}

// expiry is the SQL for when a lease that is given now runs out.
func (s *Store) expiry() string { return fmt.Sprintf("%s + %d", s.now, s.lease.Milliseconds()) }

// lockLeases extends the leases that still hold, keeps anyone from claiming them until the transaction
// ends, and gives their runs' numbers. A lease that ran out still holds as long as nobody has claimed it.
func (s *Store) lockLeases(ctx context.Context, tx *sql.Tx, leases ...Lease) (map[Lease]int64, error) {
	statement, arg := s.setExpiry(leases, s.expiry())
	runs := make(map[Lease]int64, len(leases))
	_, err := collect(ctx, tx, statement+` RETURNING id, fence, run`, []any{arg}, func(rows *sql.Rows, lease *Lease) error {
		var run int64
		err := rows.Scan(&lease.RunID, &lease.Fence, &run)
		runs[*lease] = run
		return err
	})
	return runs, err
}

// setExpiry gives a statement that changes those of the leases that still hold, and its argument.
// It locks them in one order, so that two such statements cannot deadlock.
func (s *Store) setExpiry(leases []Lease, expiry string) (statement, arg string) {
	fences := make(map[string]int64, len(leases))
	for _, lease := range leases {
		fences[lease.RunID] = max(lease.Fence, fences[lease.RunID])
	}
	object, _ := json.Marshal(fences) // strings and integers always encode
	return `UPDATE leases SET expires_at = ` + expiry + ` WHERE run IN (
		SELECT run FROM leases
		WHERE (id, fence) IN (SELECT key, CAST(value AS BIGINT) FROM ` + s.jsonEach + `($1)) AND expires_at > 0
		ORDER BY run` + s.forUpdate + `)`, string(object)
}

// Renew extends the leases that still hold, and returns them.
func (s *Store) Renew(ctx context.Context, leases []Lease) (held []Held, err error) {
	if len(leases) == 0 {
		return nil, nil
	}
	statement, arg := s.setExpiry(leases, s.expiry())
	err = s.write(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		held, err = collect(ctx, tx, statement+` RETURNING `+heldColumns, []any{arg}, scanHeld)
		return err
	})
	if err != nil {
		return nil, wrapError("renew leases", err)
	}
	return held, nil
}

const heldColumns = "id, fence, cancel_by, cancel_force, approved_point, approved_by"

func scanHeld(rows *sql.Rows, h *Held) error {
	var by, point, approver sql.NullString
	var force bool
	err := rows.Scan(&h.RunID, &h.Fence, &by, &force, &point, &approver)
	if by.Valid {
		h.Cancel = &ci.Cancel{By: by.String, Force: force}
	}
	if point.Valid {
		h.Approval = &ci.Approval{Point: ci.ApprovalPoint(point.String), By: approver.String}
	}
	return err
}

// Release gives leases up, so that any replica may claim their runs at once.
func (s *Store) Release(ctx context.Context, leases []Lease) error {
	if len(leases) == 0 {
		return nil
	}
	statement, arg := s.setExpiry(leases, "0")
	return wrapError("release leases", s.writeAndNotify(ctx, []string{signalTopic}, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statement, arg)
		return err
	}))
}

// Claim takes over the runs whose lease ran out or was released, oldest first. That includes runs
// which this process has failed to renew.
func (s *Store) Claim(ctx context.Context) ([]Claimed, error) {
	type row struct {
		Claimed
		stored storedRun
	}
	var rows []row
	err := s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		held, err := collect(ctx, tx, `UPDATE leases SET fence = fence + 1, expires_at = `+s.expiry()+`
			WHERE run IN (SELECT run FROM leases WHERE expires_at < `+s.now+s.skipLocked+`)
			RETURNING `+heldColumns, nil, scanHeld)
		if err != nil || len(held) == 0 {
			return err
		}
		byID := make(map[string]Held, len(held))
		for _, h := range held {
			byID[h.RunID] = h
		}
		object, _ := json.Marshal(byID) // only its keys are used
		rows, err = collect(ctx, tx, `SELECT id, head, fleet, sealed, checkpoint FROM runs JOIN handovers ON run = seq
			WHERE id IN (SELECT key FROM `+s.jsonEach+`($1)) ORDER BY seq`, []any{string(object)},
			func(rows *sql.Rows, r *row) error {
				err := rows.Scan(&r.RunID, &r.stored.head, &r.stored.fleet, &r.Sealed, &r.Checkpoint)
				h := byID[r.RunID]
				r.Fence, r.Cancel, r.Approval = h.Fence, h.Cancel, h.Approval
				return err
			})
		return err
	})
	if err != nil {
		return nil, wrapError("claim runs", err)
	}
	var claimed []Claimed
	for _, r := range rows {
		r.Run, r.Unreadable = r.stored.decode()
		if r.Unreadable != nil {
			if r.Run, err = s.rebuildRun(ctx, r.RunID); err != nil {
				// The others are ours by now. This one is claimed again when its lease runs out.
				s.log.Error("cannot take over a run whose row is damaged", "run", r.RunID, "error", err)
				continue
			}
		}
		claimed = append(claimed, r.Claimed)
	}
	return claimed, nil
}

// RequestCancel stores a request for the run's owner, who sees it on Renew. The first request stands,
// except that a forced one replaces a soft one. On a finished run it does nothing.
func (s *Store) RequestCancel(ctx context.Context, runID string, cancel ci.Cancel) error {
	run, err := s.runNumber(ctx, runID)
	if err == nil {
		err = s.writeAndNotify(ctx, []string{signalTopic}, func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, `UPDATE leases SET cancel_by = $2, cancel_force = $3
				WHERE run = $1 AND (cancel_by IS NULL OR $3 AND NOT cancel_force)`, run, []byte(cancel.By), cancel.Force)
			return err
		})
	}
	return wrapError("request a cancel", err)
}
