package machine

import (
	"fmt"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/orchestration"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// onMaster starts a runner or an orchestration, or resumes it, and judges it.
type onMaster struct {
	scope
	stage *checkpoint.Stage

	connect    *exchange.Retry
	work       *orchestration.Orchestration
	supervisor supervisor
	judging    bool
}

func (a *onMaster) observe(r *exchange.Round, event wire.Event) {
	if a.work != nil {
		a.work.Observe(r, event)
	}
}

func (a *onMaster) replay(r *exchange.Round, evidence checkpoint.Evidence) {
	a.work.Replay(r, evidence)
	a.collect(r)
}

func (a *onMaster) advance(r *exchange.Round, cancel *ci.Cancel) bool {
	if a.work == nil && !a.begin(r, cancel) {
		return a.stage.Status != ci.Running
	}
	if !a.judging {
		a.judging = a.supervisor.advance(r, a.plan, cancel, a.work)
		a.recorder.noteJIDs(a.work.JIDs()...)
		a.collect(r)
		if !a.judging {
			return false
		}
		if failure, nothingSent := a.work.Failure(); nothingSent || a.supervisor.withdrawn {
			a.endUnsent(r, a.stage, cancel, failure)
			return true
		}
		a.recorder.discardSteps(a.plan.Place)
	}
	outcome := a.work.Judge(r)
	a.collect(r)
	if outcome == nil {
		r.Commit = true // the journal is about to be read
		return false
	}
	a.conclude(r, *outcome)
	return true
}

// begin reports whether there is work to follow.
func (a *onMaster) begin(r *exchange.Round, cancel *ci.Cancel) bool {
	req, send := a.plan.Request, a.stage.Sent == nil
	patience := a.patience()
	if send {
		if a.endIfHalted(r, a.stage, cancel) {
			return false
		}
		if a.connect == nil {
			a.connect = newConnect(patience)
		}
		connected := a.connect.Advance(r)
		if connected == nil {
			return false
		}
		if connected.Failure != nil {
			a.stage.Status, a.stage.Reason = ci.Error, connected.Failure
			return false
		}
		recordJID(r, a.stage, nil)
		if req.Kind == ci.KindOrchestration { // another runner never hears of that jid
			a.recorder.noteJIDs(a.stage.Sent.JID)
		}
	}
	a.work = orchestration.New(orchestration.Config{
		Request: req, Call: runnerOf(req), Send: send, Patience: patience, UncertainWait: a.config.UncertainWait, Syndics: a.config.Syndics,
	}, a.stage.Sent, r.Now)
	return true
}

// collect records the results and the evidence that the round has brought.
func (a *onMaster) collect(r *exchange.Round) {
	a.collectNotes(r)
	for _, result := range r.Results {
		a.keep(plan.Work, result)
	}
	a.recorder.keepEvidence(r.Evidence)
	r.Results, r.Evidence = nil, nil
}

func (a *onMaster) conclude(r *exchange.Round, outcome ci.Outcome) {
	s := a.stage
	for _, step := range outcome.Steps {
		a.recorder.noteJIDs(step.JIDs...)
	}
	before := a.outcome().Steps
	if len(outcome.Steps) == 0 && len(before) > 0 && !a.work.Returned() { // a run of format 1 has no journal
		a.recorder.warn(a.outcome(), fmt.Sprintf("Steps that began before saltproof took the run over are not shown. The last was step %d: %s",
			len(before), before[len(before)-1].Title()))
	}
	outcome.Reason = a.showOutcome(outcome)
	a.tellSteps(r, before, false)
	switch failure, _ := a.work.Failure(); {
	case a.supervisor.halt != nil && (s.Sent.Abandoned == nil || failure == nil):
		s.Status, s.Reason = a.supervisor.halt.Status, a.supervisor.reason("step", s.Sent.RunnerJID, !a.work.Returned())
	case failure != nil:
		s.Status, s.Reason = ci.Error, failure
	default:
		s.Status, s.Reason = outcome.Status, outcome.Reason
	}
}

func (a *onMaster) show(r *exchange.Round) {
	if a.work == nil {
		return
	}
	if outcome, known := a.work.SoFar(r); known {
		a.collect(r)
		before := a.outcome().Steps
		a.showOutcome(outcome)
		a.tellSteps(r, before, true)
	}
}

// tellSteps adds a line of progress for each step that has begun or ended since those before were
// shown. live is false for the verdict, which adds none for a step that was shown before and has passed.
func (a *onMaster) tellSteps(r *exchange.Round, before []ci.Step, live bool) {
	type key struct {
		function, target, name, id string
		status                     ci.Status
	}
	keyOf := func(step ci.Step) key { return key{step.Function, step.Target, step.Name, step.ID, step.Status} }
	told := map[key]bool{}
	for _, step := range before {
		told[keyOf(step)] = true
	}
	for i, step := range a.outcome().Steps {
		isNew, changed := i >= len(before), !told[keyOf(step)]
		if live && (isNew || changed) || !live && changed && (isNew || step.Status != ci.Passed) {
			a.recorder.tell(r, ci.Event{
				Type: "step", Name: step.Title(), Status: step.Status, Done: step.Summary.Total - step.Summary.Pending, Total: step.Summary.Total,
			})
		}
	}
}
