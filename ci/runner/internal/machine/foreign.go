package machine

import (
	"cmp"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/orchestration"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const findPause = 3 * time.Second

// foreignJob judges a job that something else started, as if an earlier owner had published it.
//
// It looks for the job for as long as a minion may be silent. The cache knows a runner only once
// it has returned, and a Salt without jobs.master cannot say that one is running.
type foreignJob struct {
	scope
	stage *checkpoint.Stage

	running, lookUp *exchange.Call
	next, giveUpAt  time.Time
	found           activity
}

func (a *foreignJob) observe(r *exchange.Round, event wire.Event) {
	if a.found != nil {
		a.found.observe(r, event)
	}
}

func (a *foreignJob) show(r *exchange.Round) {
	if a.found != nil {
		a.found.show(r)
	}
}

func (a *foreignJob) advance(r *exchange.Round, cancel *ci.Cancel) bool {
	if a.found == nil {
		// A new owner gets time to find the job again, so that the run shows how far it had got.
		justTakenOver := a.stage.Sent != nil && !r.Reached(a.plan.LookUntil())
		if justTakenOver || !a.endIfHalted(r, a.stage, cancel) {
			a.find(r)
		}
		if a.stage.Status != ci.Running {
			a.giveUpOnAwaited()
			return true
		}
		if a.found == nil {
			return false
		}
		a.collectNotes(r)
	}
	return a.found.advance(r, cancel)
}

// giveUpOnAwaited records the minions that an earlier owner was waiting for.
func (a *foreignJob) giveUpOnAwaited() {
	if a.stage.Sent == nil {
		return
	}
	for _, id := range a.stage.Sent.Expected {
		if !a.plan.Recorded(a.stage.Kind)[id].Status.Finished() {
			a.keep(a.stage.Kind, unfinishedResult(id, a.stage.Reason.Code))
		}
	}
}

func (a *foreignJob) find(r *exchange.Round) {
	jid := a.plan.Request.JID
	if a.giveUpAt.IsZero() {
		a.giveUpAt = r.Now.Add(a.plan.Request.SilenceLimit())
		a.recorder.noteJIDs(jid)
	}
	if a.running == nil && r.Reached(a.next) {
		a.running = r.Send(orchestration.ListRunning)
	}
	if !a.running.Answered() {
		return
	}
	running, known := orchestration.Running(a.running.Answer)
	if args, isRunning := running[jid]; isRunning {
		a.followRunner(r, args)
		return
	}
	if a.lookUp == nil {
		a.lookUp = r.Send(exchange.Call{Kind: exchange.LookUp, JID: jid})
	}
	a.lookUp.TakePage() // the returns are read again, once it is known how to judge them
	switch answer, late := a.lookUp.Answer, r.Now.After(a.giveUpAt); {
	case answer == nil:
	case answer.Found && answer.Job.IsRunner():
		a.followRunner(r, answer.Job.Args)
	case answer.Found:
		a.followJob(r, answer.Job)
	case answer.Failure != nil && (late || !answer.Unreachable()):
		a.stage.Status, a.stage.Reason = ci.Error, answer.Failure
	case answer.Failure == nil && (late || known):
		a.stage.Status, a.stage.Reason = ci.Error, ci.CodeUnknownJob.Because("Salt knows no job %s: check the jid, and that the job cache "+
			"still keeps it. An orchestration is known by its runner's jid, and on older Salt only once it has ended.", jid)
	default:
		a.running, a.lookUp, a.next = nil, nil, r.Now.Add(findPause)
		r.WakeAt(a.next)
	}
}

func (a *foreignJob) followRunner(r *exchange.Round, args wire.Value) {
	jid := a.plan.Request.JID
	r.Secrets = append(r.Secrets, args.Value())
	// Its steps are announced, and it is stopped, under its orchestration_jid if it was given one.
	a.stage.Sent = cmp.Or(a.stage.Sent, &checkpoint.Publish{JID: cmp.Or(wire.Keyword(args, "orchestration_jid").String(), jid), RunnerJID: jid})
	a.found = &onMaster{scope: a.scope, stage: a.stage}
}

func (a *foreignJob) followJob(r *exchange.Round, found wire.Job) {
	r.Secrets = append(r.Secrets, found.Args.Value())
	a.stage.Sent = cmp.Or(a.stage.Sent, &checkpoint.Publish{JID: a.plan.Request.JID})
	target := exchange.TargetOf(ci.Request{Target: found.Target, TargetType: found.TargetType}, nil)
	call := exchange.Call{Target: target, Function: found.Function, Kwargs: map[string]any{"queue": wire.Keyword(found.Args, "queue").Value()}}
	a.found = &onMinions{scope: a.scope, stage: a.stage, call: call}
}
