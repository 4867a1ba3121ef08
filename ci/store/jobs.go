package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/saltproof/saltproof/ci"
)

func putJIDs(ctx context.Context, tx *sql.Tx, run int64, jids []string) error {
	rows := make([][]any, len(jids))
	for i, jid := range jids {
		rows[i] = []any{key(jid)}
	}
	return insert(ctx, tx, "run_jobs (run, jid)", run, rows, "ON CONFLICT DO NOTHING")
}

// hasSecretSteps reports whether a masked request has secrets, and any part of it runs on the master.
func hasSecretSteps(request ci.Request) bool {
	onMaster := !request.Kind.Targeted() && request.Kind != ci.KindJob
	for _, inner := range request.Around() {
		onMaster = onMaster || !inner.Kind.Targeted()
	}
	return onMaster && ci.HasMasked(request)
}

// RunOf gives the run that started a job, without its minions and steps.
func (f Fleet) RunOf(ctx context.Context, jid string) (run ci.Run, found bool, err error) {
	var stored storedRun
	err = f.s.row(ctx, `SELECT head FROM run_jobs JOIN runs ON seq = run WHERE jid = $1`, []any{key(jid)}, &stored.head)
	if errors.Is(err, ErrNotFound) {
		return run, false, nil
	}
	if err == nil {
		run, err = stored.decodeHead()
	}
	return run, true, wrapError("find the run of a job", err)
}

// SecretStepsSince reports whether a run that has secrets, and starts jobs from the master, has been
// unfinished at any time since then. One that was canceled or ended as an error may have gone on in Salt for two hours more.
func (f Fleet) SecretStepsSince(ctx context.Context, then time.Time) (found bool, err error) {
	err = f.s.row(ctx, `SELECT EXISTS (SELECT 1 FROM runs WHERE secret_steps AND finished_at IS NULL)
		OR EXISTS (SELECT 1 FROM runs WHERE secret_steps AND finished_at >= $2 AND (finished_at >= $1 OR status IN ('canceled', 'error')))`,
		[]any{then.UnixMilli(), then.Add(-2 * time.Hour).UnixMilli()}, &found)
	return found, wrapError("look for runs with secrets", err)
}
