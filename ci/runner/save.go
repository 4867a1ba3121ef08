package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// unsavedAtMost is how many results wait in memory for the next save.
const unsavedAtMost = 64

// tell adds a line of progress to the next save.
func (x *execution) tell(event ci.Event) {
	event.At, event.Name, event.Message = time.Now().UTC(), x.masker.Text(event.Name), x.masker.Text(event.Message)
	x.unsaved.Events = append(x.unsaved.Events, event)
	x.dirty = true
}

func (x *execution) noteJID(jids ...string) {
	for _, jid := range jids {
		if !slices.Contains(x.run.JIDs, jid) {
			x.run.JIDs = append(x.run.JIDs, jid)
			x.dirty = true
		}
	}
}

// save stores everything: the run as it stands, its checkpoint, new results and progress.
func (x *execution) save(ctx context.Context) (err error) {
	if x.current != nil {
		x.current.show()
	}
	x.run.Stages = slices.Concat(x.plans.Work.listing(), x.plans.Finally.listing())
	x.unsaved.Run = &x.run
	if !x.run.Status.Finished() {
		if x.unsaved.Checkpoint, err = x.sealer.seal(x.run.ID, &x.plans); err != nil {
			return err
		}
	}
	x.dirty = false
	return x.flush(ctx)
}

// saveAsNeeded lets go of results as they pile up, and saves the rest only when it is time to.
func (x *execution) saveAsNeeded(ctx context.Context, due bool) error {
	switch {
	case due && x.dirty:
		return x.save(ctx)
	case len(x.unsaved.Results) >= unsavedAtMost:
		return x.flush(ctx)
	}
	return nil
}

func (x *execution) flush(ctx context.Context) error {
	err := x.insist(ctx, func() error { return x.store.Save(ctx, x.lease, x.unsaved) })
	if err == nil {
		x.unsaved = store.Update{}
	}
	return err
}

// insist waits out a database that is away or full. Nothing is published meanwhile.
func (x *execution) insist(ctx context.Context, try func() error) error {
	for pause := 100 * time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 2*time.Second) {
		err := try()
		if err == nil || errors.Is(err, store.ErrLeaseLost) {
			return err
		}
		if ctx.Err() == nil {
			x.log.Warn("the database failed; trying again", "error", err)
		}
		sleep(ctx, pause)
	}
	return ctx.Err()
}
