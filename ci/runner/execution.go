package runner

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/machine"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// execution is one owner's work on one run: the machine's rounds, with their commits and calls.
type execution struct {
	rows   *runRows
	master *master
	config machine.Config
	log    *slog.Logger

	stopSent func(runID string) // may be nil

	abandon   context.CancelFunc // ends this owner's work at once, and leaves the run unfinished
	cancel    atomic.Pointer[ci.Cancel]
	approval  atomic.Pointer[ci.Approval]
	leaving   atomic.Bool   // the process is shutting down
	interrupt chan struct{} // fires when cancel, approval or leaving changes
}

// passOn gives the run what callers have asked of it.
func (x *execution) passOn(cancel *ci.Cancel, approval *ci.Approval) {
	canceled := storeIfChanged(&x.cancel, cancel)
	approved := storeIfChanged(&x.approval, approval)
	if canceled || approved {
		wake(x.interrupt)
	}
}

func storeIfChanged[T comparable](held *atomic.Pointer[T], value *T) (changed bool) {
	if known := held.Load(); value == nil || known != nil && *known == *value {
		return false
	}
	held.Store(value)
	return true
}

// leave ends the execution as soon as no publish is between its stored jid and Salt. One that was
// cut off there could only end as publish_unknown.
func (x *execution) leave() {
	x.leaving.Store(true)
	wake(x.interrupt)
}

// carryOut gives the finished run, or nil if the run is no longer this owner's.
func (x *execution) carryOut(ctx context.Context, claimed store.Claimed) *ci.Run {
	err := x.runMachine(ctx, claimed)
	if err != nil {
		err = x.abort(ctx, err)
	}
	if err != nil {
		return nil
	}
	return x.rows.run
}

// abort ends a run that cannot be read, or that has crashed, as an error: it would otherwise come
// back with every takeover. Any other cause it gives back.
func (x *execution) abort(ctx context.Context, cause error) (err error) {
	defer catchPanic(&err)
	if crash, crashed := errors.AsType[crashError](cause); crashed {
		x.log.Error("run crashed", "cause", mask.New(x.config.Patterns, x.rows.request).Text(crash.Error()), "stack", crash.stack)
		return x.rows.save(ctx, machine.Abort(*x.rows.run, ci.CodeInternal, "saltproof failed on this run: see its log", time.Now()))
	}
	if errors.Is(cause, store.ErrUnreadable) {
		x.log.Warn("run cannot be resumed", "error", cause)
		return x.rows.save(ctx, machine.Abort(*x.rows.run, ci.CodeOutcomeUnknown, "The run cannot be resumed: "+cause.Error(), time.Now()))
	}
	return cause
}

var errLeft = errors.New("the run was left to its next owner")

func (x *execution) runMachine(ctx context.Context, claimed store.Claimed) (err error) {
	defer catchPanic(&err)
	m, err := x.rows.load(ctx, x.config, claimed)
	if err != nil {
		return err
	}
	l, ctx := newLoop(ctx, x.master, x.interrupt, x.perform)
	defer func() {
		l.close()
		_ = x.rows.awaitBacklog() // the run has failed already, or nothing is left to store
	}()
	for {
		r, events, err := l.begin(ctx)
		if err != nil {
			return err
		}
		if approval := x.approval.Load(); approval != nil {
			r.Approval = *approval
		}
		update := m.Step(r, events, x.cancel.Load())
		l.master.experiences.add(r.Experiences)
		if err := x.rows.save(ctx, update); err != nil || x.rows.finished {
			return err
		}
		if x.leaving.Load() && !r.Sending {
			return cmp.Or(x.rows.save(ctx, m.Flush(r.Now)), errLeft)
		}
		l.send(ctx, r)
		if r.ReplayNext {
			err = x.rows.replay(ctx, m)
		} else {
			err = l.wait(ctx, r)
		}
		if err != nil {
			return err
		}
	}
}

// perform makes one call, on a goroutine of its own.
func (x *execution) perform(ctx context.Context, call *exchange.Call, take func([]wire.Return) error) (a exchange.Answer) {
	var err error
	switch {
	case call.Kind == exchange.AwaitLock:
		a.Ahead, err = x.rows.awaitLock(ctx, call.Ahead)
	case call.Kind == exchange.ClaimBusy:
		a.Minions = x.rows.notClaimedByOlderRuns(ctx, call.Target.List)
	case call.Work:
		// An owner that was frozen may have lost the run, which may even have its verdict by now.
		if err = x.rows.confirmLease(ctx); err == nil {
			a = x.master.perform(ctx, call, take)
			x.noteStop(call, a)
		}
	default:
		a = x.master.perform(ctx, call, take)
	}
	if err != nil {
		x.abandon()
	}
	return a
}

// noteStop tells whoever waits for it that Salt has accepted the stop of a canceled run.
func (x *execution) noteStop(call *exchange.Call, a exchange.Answer) {
	accepted := a.Failure == nil && (a.Return.Success == nil || *a.Return.Success)
	if x.stopSent != nil && x.cancel.Load() != nil && call.Function == "state.soft_kill" && accepted {
		x.stopSent(x.rows.lease.RunID)
	}
}
