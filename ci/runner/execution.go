package runner

import (
	"context"
	"log/slog"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/store"
)

// execution is one owner's work on one run. Apart from the cancel, it belongs to one goroutine.
// Its methods return an error only when the run is no longer this owner's.
type execution struct {
	*Runner
	lease   store.Lease
	abandon context.CancelFunc
	log     *slog.Logger
	cancel  atomic.Pointer[ci.Cancel]
	wished  chan struct{} // fires when cancel changes

	run     ci.Run
	masker  *mask.Masker
	plans   plans
	current *plan
	ticket  ticket // of the latest publish
	unsaved store.Update
	dirty   bool
}

// plans is the checkpoint. Its JSON is part of the stored format.
type plans struct{ Work, Finally plan }

func newExecution(r *Runner, claimed store.Claimed, abandon context.CancelFunc) *execution {
	x := &execution{
		Runner: r, lease: claimed.Lease, abandon: abandon, log: r.config.Log.With("run", claimed.RunID),
		wished: make(chan struct{}, 1), run: claimed.Run, masker: mask.New(r.config.Patterns, ci.Request{}), ticket: freeTicket,
	}
	x.wish(claimed.Cancel)
	return x
}

func (x *execution) wish(cancel *ci.Cancel) {
	if known := x.cancel.Load(); cancel != nil && (known == nil || *known != *cancel) {
		x.cancel.Store(cancel)
		signal(x.wished)
	}
}

func (x *execution) carryOut(ctx context.Context, claimed store.Claimed) {
	defer func() {
		// One run's bug must not stop the others, nor come back with every takeover.
		if cause := recover(); cause != nil {
			x.log.Error("run crashed", "stack", string(debug.Stack()))
			x.giveUp(ctx, ci.CodeInternal.Because("saltproof failed on this run: see its log. %s", x.whereToLook()))
		}
	}()
	var o order
	err := claimed.Unreadable
	if err == nil {
		err = x.sealer.open(x.run.ID, claimed.Sealed, &o)
	}
	if err == nil && len(claimed.Checkpoint) > 0 {
		err = x.sealer.open(x.run.ID, claimed.Checkpoint, &x.plans)
	}
	if err != nil {
		x.giveUp(ctx, ci.CodeOutcomeUnknown.Because("The run cannot be resumed: %v. %s", err, x.whereToLook()))
		return
	}
	x.masker = mask.New(x.config.Patterns, o.Request)
	if status, reason, err := x.perform(ctx, o); err == nil {
		x.finish(ctx, status, reason)
	}
}

func (x *execution) perform(ctx context.Context, o order) (ci.Status, *ci.Reason, error) {
	work, finally := &x.plans.Work, &x.plans.Finally
	if err := x.awaitLock(ctx, o.Request.Lock); err != nil {
		return "", nil, err
	}
	if err := work.carryOut(ctx, x, o.Request, o.Fleet, &x.run.Outcome); err != nil {
		return "", nil, err
	}
	last := o.Request.Finally
	if last == nil || !work.started() {
		return work.Status, work.Reason, nil
	}
	if o.Request.DryRun() && !last.DryRun() {
		x.run.Warnings = append(x.run.Warnings, "finally was left out: it cannot be run as a dry run.")
		return work.Status, work.Reason, nil
	}
	if x.run.Finally == nil {
		x.run.Finally = &ci.Outcome{Status: ci.Running, Minions: []ci.Minion{}, Steps: []ci.Step{}, Warnings: []string{}}
	}
	finally.Finally = true
	if err := finally.carryOut(ctx, x, *last, o.FinallyFleet, x.run.Finally); err != nil {
		return "", nil, err
	}
	x.run.Finally.End(finally.Status, finally.Reason)
	if work.Status == ci.Passed && finally.Status != ci.Passed {
		return ci.Failed, ci.CodeFinallyFailed.Because("The work passed, but finally did not. %s", finally.Reason.Message), nil
	}
	return work.Status, work.Reason, nil
}

// awaitLock returns when the runs ahead under the same lock have finished, or this one is canceled.
func (x *execution) awaitLock(ctx context.Context, lock string) error {
	for lock != "" && x.run.Status == ci.Queued && x.cancel.Load() == nil {
		changed, stop := x.store.Watch(x.run.WaitingFor)
		var ahead string
		err := x.insist(ctx, func() (err error) {
			ahead, err = x.store.Ahead(ctx, x.run.ID)
			return err
		})
		if err == nil && ahead != "" && ahead == x.run.WaitingFor {
			select {
			case <-changed:
			case <-x.wished:
			case <-ctx.Done():
			}
		} else if err == nil && ahead != "" {
			x.run.WaitingFor = ahead
			x.tell(ci.Event{Type: "run", Status: ci.Queued, Message: "waiting for run " + ahead + ", which holds the lock " + lock})
			err = x.save(ctx)
		}
		stop()
		if err != nil || ahead == "" {
			x.run.WaitingFor = ""
			return err
		}
	}
	x.run.WaitingFor = ""
	return nil
}

// giveUp ends a run whose plan cannot go on, and leaves nothing in it looking as if it might.
func (x *execution) giveUp(ctx context.Context, reason *ci.Reason) {
	for _, o := range []*ci.Outcome{&x.run.Outcome, x.run.Finally} {
		if o == nil {
			continue
		}
		for i, m := range o.Minions {
			if m.Status == ci.Pending {
				result := unfinishedResult(m.ID, reason.Code)
				result.Finally = o == x.run.Finally
				o.Minions[i], x.unsaved.Results = result.Minion, append(x.unsaved.Results, result)
			}
		}
		for i, step := range o.Steps {
			if step.Status == ci.Running {
				o.Steps[i].Status, o.Steps[i].Reason = ci.Unverified, reason
			}
		}
		o.Summary = ci.Summarize(o.Minions)
	}
	x.finish(ctx, ci.Error, reason)
}

func (x *execution) finish(ctx context.Context, status ci.Status, reason *ci.Reason) {
	x.current = nil
	x.run.End(status, reason)
	x.run.FinishedAt = time.Now().UTC()
	x.masker.Outcome(&x.run.Outcome)
	if x.run.Finally != nil {
		if !x.run.Finally.Status.Finished() {
			x.run.Finally.End(ci.Error, reason)
		}
		x.masker.Outcome(x.run.Finally)
	}
	if x.config.Notify != nil {
		x.unsaved.Notify = x.config.Notify(x.run)
	}
	x.tell(ci.Event{Type: "run", Status: status})
	if x.save(ctx) != nil {
		return
	}
	took := x.run.FinishedAt.Sub(x.run.CreatedAt)
	x.finished.WithLabelValues(string(x.run.Request.Kind), string(status)).Inc()
	x.took.Observe(took.Seconds())
	var code ci.Code
	if reason != nil {
		code = reason.Code
	}
	x.log.Info("run finished", "status", status, "reason", code, "minions", x.run.Summary.Total, "seconds", took.Seconds())
}

func (x *execution) whereToLook() string {
	if len(x.run.JIDs) == 0 {
		return "Nothing was sent to Salt."
	}
	return "Look at its jobs on the master with salt-run jobs.list_job: " + strings.Join(x.run.JIDs, ", ")
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// sleep is false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
