package machine

import (
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/job"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// onMinions publishes a stage's job, or resumes it, and then tries again on those that were busy.
// At any time it is preparing a publish, following a job, or waiting for busy minions.
type onMinions struct {
	scope
	stage *checkpoint.Stage
	call  exchange.Call // the publish, but for its jid

	preparation *preparation
	to          []string // whom the next publish is for; nil for the request's own target
	job         *job.Job
	supervisor  supervisor
	busy        busyWait
	stateEvents stateEvents
	begun       bool
}

func newOnMinions(in scope, s *checkpoint.Stage, to []string) *onMinions {
	req := in.plan.RequestOf(s)
	return &onMinions{scope: in, stage: s, to: to, call: publishOf(req), stateEvents: newStateEvents(in, req)}
}

func (a *onMinions) observe(r *exchange.Round, event wire.Event) {
	if a.job != nil {
		a.stateEvents.noteEvent(event)
		a.job.Observe(r, event)
		a.collect(r)
	} else if a.preparation != nil {
		a.preparation.observe(r, event)
		a.stateEvents.check.Observe(r, event)
	}
}

func (a *onMinions) advance(r *exchange.Round, cancel *ci.Cancel) bool {
	if !a.begun {
		if a.begun = true; a.stage.Sent != nil {
			a.follow(r, false)
		} else if a.to == nil || len(a.to) > 0 {
			a.prepare(a.to)
		}
	}
	for a.stage.Status == ci.Running {
		var moved bool
		switch {
		case a.job != nil:
			moved = a.advanceJob(r, cancel)
		case a.preparation != nil:
			moved = a.endIfHalted(r, a.stage, cancel) || a.advancePreparation(r)
		case !a.waitsForBusy(r):
			a.giveUpOnBusy(r)
			return true
		default:
			moved = a.endIfHalted(r, a.stage, cancel) || a.advanceBusy(r)
		}
		if !moved {
			return false
		}
	}
	a.giveUpOnBusy(r)
	return true
}

func (a *onMinions) prepare(to []string) {
	call := a.call
	call.Target = exchange.TargetOf(a.plan.Request, to)
	a.to, a.preparation = to, newPreparation(call, a.patience(), a.plan.Request.SilenceLimit())
	if a.mayRestart() { // asked before each try: whatever held a busy minion may have restarted it
		a.preparation.processes = &job.Processes{Minions: to, Wait: a.plan.Request.SilenceLimit(), Patience: a.patience()}
	}
}

func (a *onMinions) mayRestart() bool {
	return a.stage.Kind == plan.Work && plan.AwaitsRestarts(a.plan.Request)
}

func (a *onMinions) advancePreparation(r *exchange.Round) bool {
	done, failure := a.preparation.advance(r)
	if !done {
		return false
	}
	if failure == nil && !a.preparation.settled {
		if !a.decideStateEvents(r) {
			return false
		}
		a.preparation.settle(r, a.patience())
		return true
	}
	if asked := a.preparation.processes; asked != nil {
		a.stage.Processes = asked.Update(a.stage.Processes)
	}
	if a.call, a.preparation = a.preparation.call, nil; failure != nil {
		a.stage.Status, a.stage.Reason = ci.Error, failure
		return true
	}
	if a.stage.Sent != nil {
		a.recorder.pacing.urgent = true // only the run will hold the jid of the last try
	}
	recordJID(r, a.stage, a.to)
	a.recorder.noteStageJID(a.stage.Sent.JID)
	a.follow(r, true)
	return true
}

func (a *onMinions) follow(r *exchange.Round, send bool) {
	req := a.plan.Request
	if req.Kind != ci.KindJob {
		a.call.Target = exchange.TargetOf(req, a.stage.Sent.To)
	}
	config := job.Config{
		Request: a.plan.RequestOf(a.stage), Call: a.call, Send: send,
		Silence: req.SilenceLimit(), Patience: a.patience(), UncertainWait: a.config.UncertainWait,
		Required: req.Expect.Minions, MayBeMissing: req.Allow.Missing,
		Syndics: a.config.Syndics, FindDuplicates: a.stage.Kind == ci.StageRequireUp, KeepBegan: req.Rollback != nil && a.stage.Kind == plan.Work,
	}
	if a.mayRestart() {
		config.MayRestart, config.RestartTime = a.stage.Processes, req.AwaitRestart.Limit()
	}
	if a.stage.Kind == ci.StageRefresh {
		config.Within = a.plan.RefreshLimit()
	}
	a.job, a.supervisor = job.New(config, a.stage.Sent, a.plan.Recorded(a.stage.Kind), r.Now), supervisor{}
	a.followProgress(r, send)
}

// advanceJob reports whether the job is over.
func (a *onMinions) advanceJob(r *exchange.Round, cancel *ci.Cancel) bool {
	over := a.supervisor.advance(r, a.plan, cancel, a.job)
	if a.collect(r); !over {
		return false
	}
	s, unfinished := a.stage, a.job.Awaited()
	failure, nothingSent := a.job.Failure()
	a.job = nil
	a.recorder.progress.end()
	a.stateEvents.handOver(r)
	switch h := a.supervisor.halt; {
	case nothingSent || a.supervisor.withdrawn:
		a.endUnsent(r, s, cancel, failure)
		return true
	case h != nil:
		s.Status, s.Reason = h.Status, a.supervisor.reason("state", s.Sent.JID, len(unfinished) > 0 || !s.Sent.Confirmed)
	case failure != nil:
		s.Status, s.Reason = ci.Error, failure
	case s.Sent.StoppedBy != "":
		s.Status, s.Reason = ci.Failed, ci.CodeStopped.Because("Job %s was told to stop by %s, so it proves nothing. "+
			"Salt leaves out the states that a stop cuts off.", s.Sent.JID, s.Sent.StoppedBy)
	}
	for _, id := range unfinished {
		a.settle(r, unfinishedResult(id, s.Reason.Code))
	}
	return true
}

// collect records the verdicts that the job has given, as this stage reads them.
func (a *onMinions) collect(r *exchange.Round) {
	a.collectNotes(r)
	for _, result := range r.Results {
		switch code := result.ReasonCode(); {
		case code == ci.CodeBusy && a.plan.Request.Kind != ci.KindJob && a.plan.Request.BusyLimit() > 0:
			result.Status = ci.Pending
		case code == ci.CodeChanged && a.stage.Kind == ci.StageIdempotent:
			result.Reason = ci.CodeNotIdempotent.Because("Checked again after the apply. %s", result.Reason.Message)
		case a.stage.Kind == ci.StageRestart:
			result = a.readProof(result)
		case a.mayRestart():
			result.RestartDue = a.callsForRestart(result)
		}
		a.settle(r, result)
	}
	r.Results = nil
}

func (a *onMinions) settle(r *exchange.Round, result ci.Result) {
	m := a.keep(a.stage.Kind, result)
	a.stateEvents.noteResult(result) // keep has masked its states in place
	var done, total int
	if a.job != nil && !WaitsForTurn(m) && a.tryOutcome == nil {
		done = len(a.plan.Recorded(a.stage.Kind))
		total = max(done+a.job.Pending(), len(a.plan.State.Fleet))
	}
	if WaitsForTurn(m) { // the reason's advice is for when we give up
		m.Reason = whyWaiting(result)
	}
	a.tellMinion(r, m, done, total)
}

func (a *onMinions) show(*exchange.Round) {
	var awaited []string
	if a.job != nil {
		awaited = a.job.Awaited()
	}
	a.showMinions(awaited)
}
