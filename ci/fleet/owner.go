package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// clockSkew is how far the master's clock may be ahead of the database's.
const clockSkew = 30 * time.Second

// owner is what saltproof's own runs have to do with a published job.
type owner struct {
	run        string // the id of the run that started it, if one is known to have
	allowEmpty bool
	// hasSecrets says that its returns may hold secrets which its own arguments do not show. Only the
	// run can mask those, so none of their text is kept here.
	hasSecrets bool
}

func (w *watcher) ownerOf(ctx context.Context, jid string) (owner, error) {
	if known, ok := w.owners[jid]; ok {
		return known, nil
	}
	run, found, err := w.fleet.store.RunOf(ctx, jid)
	o := owner{run: run.ID, allowEmpty: run.Request.Allow.Empty, hasSecrets: len(run.Request.Secrets) > 0}
	severalJobs := !run.Request.Kind.Targeted()
	for _, inner := range run.Request.Around() {
		severalJobs = true
		o.allowEmpty = o.allowEmpty || inner.Allow.Empty
	}
	switch {
	case errors.Is(err, store.ErrUnreadable):
		o.hasSecrets, err = true, nil
	case err != nil:
	case found:
		o.hasSecrets = o.hasSecrets || severalJobs && ci.HasMasked(run.Request)
	default: // a step's job does not name its orchestration
		published, _ := wire.TimeOfJID(jid)
		o.hasSecrets, err = w.fleet.store.SecretStepsSince(ctx, published.Add(-clockSkew))
	}
	if err == nil {
		w.owners[jid] = o
	}
	return o, err
}
