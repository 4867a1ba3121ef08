package store

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/saltproof/saltproof/ci"
)

// New is a run that has just been asked for.
type New struct {
	Run         ci.Run
	Key         string   // the caller's idempotency key, if any
	Fingerprint string   // tells one request from another under the same key
	Sealed      []byte   // what a later owner needs of the secrets, encrypted
	Notify      []string // the destinations to tell, if Run awaits an approval
}

// Create stores a run and leases it to this process, or joins the run that the caller's key
// started. After an error it may be repeated with the same run id: if the first attempt did
// commit, the lease is given again, unless the run has been claimed since, which counts as joined.
func (s *Store) Create(ctx context.Context, n New) (run ci.Run, lease Lease, joined bool, err error) {
	if n.Run.ID == "" || n.Run.Status.Finished() {
		return ci.Run{}, Lease{}, false, fmt.Errorf("a new run needs an id and an unfinished status, not %q and %q", n.Run.ID, n.Run.Status)
	}
	stored, err := encodeRun(n.Run)
	if err != nil {
		return ci.Run{}, Lease{}, false, wrapError("encode the run", err)
	}
	c := &creation{New: n, stored: stored}
	if err = s.creates.do(ctx, c); err == nil {
		err = c.refusal
	}
	if err == nil {
		run, err = c.found.decode()
	}
	if err != nil {
		return ci.Run{}, Lease{}, false, wrapError("store the new run", err)
	}
	joined = c.lease == Lease{}
	return run, c.lease, joined, nil
}

// creation is a new run with its row encoded.
type creation struct {
	New
	stored storedRun
	creationResult
}

// creationResult is what became of a creation.
type creationResult struct {
	found   storedRun // the new run, or the one that it joins
	lease   Lease     // zero if it joins one
	refusal error
}

func (s *Store) commitCreations(ctx context.Context, creations []*creation) error {
	return s.write(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		// With one transaction at a time, runs commit in the order of their turns, which Ahead relies
		// on, and neither the key nor the limit can be raced.
		if err := s.lockQueues(ctx, tx); err != nil {
			return err
		}
		for _, c := range creations {
			if c.creationResult, err = s.createOrJoin(ctx, tx, c.New, c.stored); err != nil {
				return err
			}
		}
		return nil
	})
}

// createOrJoin adds the run, unless its id or its key is stored already. It changes nothing if it refuses.
func (s *Store) createOrJoin(ctx context.Context, tx *sql.Tx, n New, stored storedRun) (creationResult, error) {
	lease := Lease{RunID: n.Run.ID, Fence: 1}
	var id string
	var fingerprint []byte
	var found storedRun
	err := tx.QueryRowContext(ctx, `
		SELECT id, fingerprint, head, fleet, `+lockHolder+` FROM runs WHERE id = $1
		UNION ALL
		SELECT id, fingerprint, head, fleet, `+lockHolder+` FROM runs WHERE caller = $2 AND idempotency_key = $3`,
		n.Run.ID, key(n.Run.Caller), keyOrNull(n.Key)).Scan(&id, &fingerprint, &found.head, &found.fleet, &found.lockHolder)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		if err = s.insertRun(ctx, tx, n, stored); errors.Is(err, ErrTooMany) {
			return creationResult{refusal: err}, nil
		}
		return creationResult{found: stored, lease: lease}, err
	case err != nil:
		return creationResult{}, err
	case !bytes.Equal(fingerprint, key(n.Fingerprint)):
		return creationResult{refusal: ErrKeyReused}, nil
	case id == n.Run.ID:
		if held, err := s.lockLeases(ctx, tx, lease); err != nil || len(held) > 0 {
			return creationResult{found: found, lease: lease}, err
		}
	}
	return creationResult{found: found}, nil
}

// HasKey reports whether one of the caller's runs holds this idempotency key.
func (s *Store) HasKey(ctx context.Context, caller, idempotencyKey string) (found bool, err error) {
	err = s.row(ctx, `SELECT EXISTS (SELECT 1 FROM runs WHERE caller = $1 AND idempotency_key = $2)`,
		[]any{key(caller), keyOrNull(idempotencyKey)}, &found)
	return found, wrapError("look up an idempotency key", err)
}

func (s *Store) insertRun(ctx context.Context, tx *sql.Tx, n New, stored storedRun) error {
	var unfinished int
	if err := tx.QueryRowContext(ctx, `SELECT count(*) FROM leases`).Scan(&unfinished); err != nil {
		return err
	}
	if unfinished >= s.maxUnfinished {
		return ErrTooMany
	}
	var seq int64
	run, request := n.Run, n.Run.Request
	if err := tx.QueryRowContext(ctx, `
		INSERT INTO runs (id, caller, name, dry_run, idempotency_key, fingerprint, status, head, minion_ids, fleet, created_at, secret_steps)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) RETURNING seq`,
		run.ID, key(run.Caller), key(request.Name), request.DryRun(), keyOrNull(n.Key), key(n.Fingerprint),
		string(run.Status), stored.head, stored.minionIDs, stored.fleet, run.CreatedAt.UnixMilli(), hasSecretSteps(request)).Scan(&seq); err != nil {
		return err
	}
	if run.AwaitingApproval {
		request.Lock = "" // until Approve
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO leases (run, id, fence, expires_at, lock_name, lock_turn) VALUES ($1, $2, 1, `+s.expiry()+`, $3, `+lastTurn("$3")+`)`,
		seq, run.ID, keyOrNull(request.Lock)); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO handovers (run, sealed) VALUES ($1, $2)`, seq, n.Sealed); err != nil {
		return err
	}
	return s.enqueueApproval(ctx, tx, seq, run, n.Notify)
}
