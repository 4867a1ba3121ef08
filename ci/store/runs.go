package store

import (
	"context"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// Get reads a run.
func (s *Store) Get(ctx context.Context, id string) (run ci.Run, err error) {
	var stored storedRun
	if err = s.row(ctx, `SELECT head, fleet, `+lockHolder+` FROM runs WHERE id = $1`, []any{validText(id)},
		&stored.head, &stored.fleet, &stored.lockHolder); err == nil {
		run, err = stored.decode()
	}
	return run, wrapError("read a run", err)
}

// Peek reads whose a run is and where it stands, which costs the same for a fleet of any size.
func (s *Store) Peek(ctx context.Context, id string) (caller string, status ci.Status, err error) {
	err = s.row(ctx, `SELECT caller, status FROM runs WHERE id = $1`, []any{validText(id)}, &caller, &status)
	return caller, status, wrapError("read a run", err)
}

// Previous gives the run that finished last before this one did, among those with the same caller
// and name that are dry runs if it is one. Its minions and steps are left empty.
func (s *Store) Previous(ctx context.Context, id string) (run ci.Run, err error) {
	var previous string
	var stored storedRun
	err = s.row(ctx, `SELECT id, head FROM runs WHERE seq = (
		SELECT (SELECT seq FROM runs
			WHERE name = ours.name AND caller = ours.caller AND dry_run = ours.dry_run
				AND finished_at IS NOT NULL AND (finished_at, seq) < (ours.finished_at, ours.seq)
			ORDER BY finished_at DESC, seq DESC LIMIT 1)
		FROM runs AS ours WHERE id = $1)`, []any{validText(id)}, &previous, &stored.head)
	if err == nil {
		run, err = s.runWithoutLists(ctx, previous, stored)
	}
	return run, wrapError("read a run", err)
}

// runWithoutLists gives a run without its minions and steps, even if its head is damaged.
func (s *Store) runWithoutLists(ctx context.Context, id string, stored storedRun) (ci.Run, error) {
	run, err := stored.decodeHead()
	if err != nil {
		s.log.Warn("a stored run cannot be read", "run", id, "error", err)
		return s.rebuildRun(ctx, id)
	}
	return run, nil
}

// Prune deletes the runs that finished longer ago than that, with all that is theirs, and counts
// them. A run stays for as long as a message about it may still be delivered.
func (s *Store) Prune(ctx context.Context, olderThan time.Duration) (int, error) {
	for pruned := 0; ; pruned++ {
		// One at a time, so that verdicts are stored in between.
		deleted, err := s.exec(ctx, `DELETE FROM runs WHERE seq = (
			SELECT seq FROM runs WHERE finished_at <= `+s.now+` - $1
				AND NOT EXISTS (SELECT 1 FROM outbox WHERE run = seq AND created_at > `+s.now+` - $2)
			ORDER BY finished_at LIMIT 1`+s.skipLocked+`)`, olderThan.Milliseconds(), MessageLife.Milliseconds())
		if deleted == 0 {
			return pruned, wrapError("delete old runs", err)
		}
	}
}
