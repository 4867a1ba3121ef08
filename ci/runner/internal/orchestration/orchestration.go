// Package orchestration follows one runner or orchestration on the master, with its steps and
// their jobs. It is pure. Observe takes in an event, and Advance decides what follows.
package orchestration

import (
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/job"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// Config describes the work.
type Config struct {
	Request ci.Request
	Call    exchange.Call // the runner and its arguments
	Send    bool          // this owner made the jid, and is to start the work

	Patience      time.Duration // for a Salt that cannot be reached
	UncertainWait time.Duration // for a start of unknown fate to show
	Syndics       bool          // the master is known to have syndics
}

// Orchestration is one call of a runner, followed until its return is judged.
type Orchestration struct {
	config Config
	record *checkpoint.Publish
	trace  *verdict.Trace
	ret    *wire.Return
	lossy  bool // events may have been lost or overtaken

	starting
	watching
	journal
	gathering
	stopping

	failure *ci.Reason
	refused bool // the failure means that nothing was sent
}

// New follows the work of a stored publish.
func New(config Config, record *checkpoint.Publish, now time.Time) *Orchestration {
	o := &Orchestration{config: config, record: record, trace: verdict.NewTrace(config.Request, record.JID)}
	o.trace.DropDetails()
	o.announced, o.failed, o.unread = map[string]bool{}, map[resultKey]ci.Detail{}, map[string]bool{}
	o.syndics = job.SyndicCheck{JID: record.JID, Silence: config.Request.SilenceLimit(), MayBeMissing: config.Request.Allow.Missing}
	o.lastSign, o.pause = now, time.Second
	if record.RunnerJID != "" {
		o.runnerJIDs = []string{record.RunnerJID}
	}
	if config.Send {
		o.start = exchange.NewRetry(o.startCall(), config.Patience)
	} else {
		o.takeoverReplay = replayDue
		o.noteUnconfirmed(now, "saltproof was interrupted while it started the work")
	}
	return o
}

func (o *Orchestration) orchestrates() bool { return o.config.Request.Kind == ci.KindOrchestration }

// Observe takes in an event.
func (o *Orchestration) Observe(r *exchange.Round, event wire.Event) {
	o.stopper.Observe(r, event)
	o.syndics.Observe(r, event)
	for _, q := range o.questions {
		q.Observe(r, event)
	}
	switch {
	case o.takeoverReplay != replayDone || o.outcome != nil:
	case o.ret == nil:
		o.keepEvent(r, event)
		o.observeStop(r, event)
		o.observeMaster(r, event)
	case event.Kind == wire.JobReturn || event.Kind == wire.SyndicJobNew: // they can come after the end
		o.keepEvent(r, event)
	case event.Kind == wire.Gap:
		o.lateGap = true
	}
}

// Advance takes in the answers that have come, and asks for what is needed next.
func (o *Orchestration) Advance(r *exchange.Round) {
	if !o.advanceTakeoverReplay(r) {
		return
	}
	r.AllJobs = true // a step's jobs do not name their parent
	o.advanceStart(r)
	if o.ret == nil && o.start == nil && o.failure == nil && o.record.Abandoned == nil {
		o.advanceWatch(r)
	}
	switch {
	case o.failure != nil:
	case o.record.Abandoned != nil:
		o.advanceAbandon(r)
	case o.ret != nil:
		o.advanceGather(r)
	}
	r.Secrets = append(r.Secrets, o.trace.Arguments()...)
}

// Done reports whether there is nothing left to learn.
func (o *Orchestration) Done() bool { return o.failure != nil || o.gathered }

// Returned reports whether the master has said that the work is over.
func (o *Orchestration) Returned() bool { return o.ret != nil }

// Failure says why the outcome cannot be had, and whether that means that nothing was sent.
func (o *Orchestration) Failure() (why *ci.Reason, nothingSent bool) { return o.failure, o.refused }

// JIDs gives the jids under which Salt runs the work. There should be only one.
func (o *Orchestration) JIDs() []string { return slices.Clone(o.runnerJIDs) }
