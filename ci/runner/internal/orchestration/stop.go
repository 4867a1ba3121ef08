package orchestration

import (
	"fmt"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/job"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// stopping is what is known of anyone telling the orchestration to stop. Salt leaves out the steps
// that a stop cut off, and calls the rest a success.
type stopping struct {
	ownStop    bool
	stopUndone bool // a step has begun since we told it to stop
	nests      bool // it has started another orchestration, which uses a stop up
	softKill   *exchange.Retry
	stopper    *job.Stopper // of the current step's job
}

// Stop tells the orchestration to stop before its next step, and with force kills the current
// step's job. It reports whether that is over, and why Salt could not be told. After that, another
// call sends the stop again.
func (o *Orchestration) Stop(r *exchange.Round, _ ci.Code, force bool) (done bool, failure *ci.Reason) {
	if !o.orchestrates() {
		return true, ci.CodeSaltError.Because("it has no way to stop the runner %s", o.config.Request.Function)
	}
	o.ownStop = true
	if o.takeoverReplay != replayDone {
		return false, nil // the current step is not known yet
	}
	if o.stopper == nil {
		done, failure = o.advanceSoftKill(r)
		if !done || failure != nil || !force || o.ret != nil {
			return done, failure
		}
		jid, working := o.trace.Current()
		if jid == "" {
			r.Warn("No job of the current step was known, so none was killed. The orchestration stops when that step ends.")
			return true, nil
		}
		o.stopper = job.NewStopper(jid, exchange.Target{List: working}, true)
	}
	if done, failure = o.stopper.Advance(r); done {
		o.stopper = nil
	}
	return done, failure
}

// StopUndone reports whether Salt may have forgotten our stop: a nested orchestration uses one up,
// and the outer one then goes on.
func (o *Orchestration) StopUndone() bool { return o.stopUndone }

func (o *Orchestration) advanceSoftKill(r *exchange.Round) (done bool, failure *ci.Reason) {
	if o.softKill == nil {
		o.stopUndone = false
		o.softKill = exchange.NewRetry(exchange.Call{
			Kind: exchange.RunRunner, Work: true, Function: "state.soft_kill", Kwargs: map[string]any{"jid": o.record.JID},
		}, exchange.BriefPatience)
	}
	a := o.softKill.Advance(r)
	if a == nil {
		return false, nil
	}
	o.softKill = nil
	if a.Failure == nil && a.Return.Success != nil && !*a.Return.Success {
		return true, ci.CodeSaltError.Because("state.soft_kill failed: %s", wire.Text(a.Return.Value))
	}
	return true, a.Failure
}

// advanceAbandon tells an orchestration that is no longer followed to stop before its next step.
func (o *Orchestration) advanceAbandon(r *exchange.Round) {
	done, failure := o.advanceSoftKill(r)
	if !done {
		return
	}
	then := "It was told to stop before its next step."
	if failure != nil {
		then = fmt.Sprintf("It could not be told to stop (%s): run salt-run state.soft_kill %s", failure.Message, o.record.JID)
	}
	o.failure = o.record.Abandoned.Code.Because("%s %s", o.record.Abandoned.Message, then)
}

func (o *Orchestration) observeStop(r *exchange.Round, event wire.Event) {
	if event.Kind == wire.StepStart && event.JID == o.record.JID {
		o.stopUndone = o.ownStop
	}
	if stop, ok := wire.StopOf(event); ok && (stop.JID == o.record.JID || stop.JID == o.record.RunnerJID) {
		o.noteStop(r, stop)
	}
}

func (o *Orchestration) noteStop(r *exchange.Round, stop wire.Stop) {
	if !o.ownStop && o.record.Abandoned == nil && o.record.StoppedBy == "" {
		o.record.StoppedBy = stop.String()
		r.Commit = true
	}
}
