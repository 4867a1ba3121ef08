// Package machine is one run as a pure state machine. It takes the plan through its stages, gives
// each stage an activity that carries it out, and says what is to be stored.
//
// Read machine.go, then part.go, then minions.go, the activity of a job on minions. newActivity lists the others.
package machine

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// Config is what all the runs of a process share.
type Config struct {
	Patterns      []*regexp.Regexp // masked in every run
	Syndics       bool             // the master is known to have syndics
	UncertainWait time.Duration    // how long a publish of unknown fate is looked for
	AsIfLarge     bool             // lets a test have a small run stored in the way of a large one

	StateProgress *bool // whether jobs ask for an event for each state; nil decides by experience
}

// Machine is one run.
type Machine struct {
	recorder *recorder
	state    *checkpoint.Run
	lock     *exchange.Call
	start    approval

	work              *part
	rollback, finally *part // nil unless the request has one
	current           *part // the one that has begun last
}

// New gives the machine of a run, as far as state says that it has got.
func New(config Config, run ci.Run, order checkpoint.Order, state checkpoint.Run, now time.Time) (*Machine, error) {
	if state.Work.Stages == nil && (len(run.JIDs) > 0 || run.Status != ci.Queued && state.Work.Deadline.IsZero()) {
		return nil, errors.New("it has begun, and its checkpoint is missing")
	}
	toMask := order.Request
	toMask.Secrets = slices.Concat(toMask.Secrets, state.Secrets)
	m := &Machine{recorder: newRecorder(run, mask.New(config.Patterns, toMask)), state: &state}
	m.recorder.learned = state.Secrets
	if config.AsIfLarge {
		m.recorder.pacing.extraItems, m.recorder.extraBacklog = 30_000, backlogLimit-1
	}
	fleets := map[string][]string{"": order.Fleet, ci.FieldFinally: order.FinallyFleet}
	maps.Copy(fleets, order.Fleets)
	shared := scope{config: config, recorder: m.recorder, fleets: fleets, sendsEvents: map[string]bool{}}
	newPart := func(req *ci.Request, place plan.Place, state *checkpoint.Plan) *part {
		if req == nil {
			return nil
		}
		p := &part{scope: shared, pinned: fleets[place.Field()]}
		p.plan = plan.New(*req, place, state, now)
		p.resume(now)
		return p
	}
	req := order.Request
	if req.RetryOf != "" {
		if order.Fleet == nil {
			return nil, errors.New("it is a retry, and its minions are missing")
		}
		req = plan.RetryRules(req, order.Fleet, order.PassedEarlier)
	}
	m.work = newPart(&req, plan.Place{}, &state.Work)
	m.rollback = newPart(req.Rollback, plan.Place{Rollback: true}, &state.Rollback)
	m.finally = newPart(req.Finally, plan.Place{Finally: true}, &state.Finally)
	m.current = m.work
	return m, nil
}

// Recall takes in a result that an earlier owner stored. It needs no detail.
func (m *Machine) Recall(result ci.Result) {
	p := m.work
	switch {
	case result.Step != 0:
		m.recorder.stepRows[rowOf(result)] = true
		return
	case result.Rollback:
		p = m.rollback
	case result.Finally:
		p = m.finally
	}
	result.Minion = mask.Shorten(result.Minion)
	if p != nil {
		p.recall(result)
	}
}

// Step runs one round: it takes in the events, and then decides what to do. It gives what must be
// stored before the round's calls are made.
func (m *Machine) Step(r *exchange.Round, events []wire.Event, cancel *ci.Cancel) Update {
	for _, event := range events {
		if event.Kind == wire.JobProgress {
			m.recorder.progress.observe(event)
		} else {
			m.current.observe(r, event)
		}
	}
	if m.advanceStart(r, cancel) && m.advanceLock(r, cancel) {
		m.advanceParts(r, cancel)
	}
	m.recorder.advanceProgress(r)
	return m.unsaved(r)
}

// Flush gives what could have waited for a later round, for an owner that is leaving.
func (m *Machine) Flush(now time.Time) Update {
	m.recorder.pacing.urgent = true
	return m.unsaved(&exchange.Round{Now: now, Commit: m.recorder.changed})
}

// Replay takes in a record of the journal, after a round that asked for them. It gives what is
// to be stored meanwhile.
func (m *Machine) Replay(r *exchange.Round, evidence checkpoint.Evidence) Update {
	m.current.replay(r, evidence)
	return m.recorder.takeBacklog()
}

// advanceStart reports whether the run needs no approval to start, has it, or is to end without it.
func (m *Machine) advanceStart(r *exchange.Round, cancel *ci.Cancel) bool {
	if awaited, waits := m.recorder.run.Awaited(); !waits || awaited.Point != ci.ApproveStart || cancel != nil {
		return true
	}
	over, refusal := m.start.advance(r, m.recorder, ci.ApproveStart)
	if refusal != nil {
		m.work.plan.End(ci.Canceled, refusal)
	}
	return over
}

// advanceLock reports whether the runs ahead under the same lock have finished, or this one is canceled.
func (m *Machine) advanceLock(r *exchange.Round, cancel *ci.Cancel) bool {
	run, lock := &m.recorder.run, m.work.plan.Request.Lock
	needsLock := lock != "" && run.Status == ci.Queued && cancel == nil && m.work.plan.State.Status == ""
	hasLock := m.lock.Answered() && m.lock.Answer.Ahead == ""
	switch {
	case !needsLock || hasLock:
		run.WaitingFor = ""
		return true
	case m.lock == nil:
		m.lock = r.Send(exchange.Call{Kind: exchange.AwaitLock})
	case m.lock.Answered():
		run.WaitingFor = m.lock.Answer.Ahead
		r.Commit = true
		m.recorder.pacing.urgent = true
		m.recorder.tell(r, ci.Event{Type: "run", Status: ci.Queued, Message: "waiting for run " + run.WaitingFor + ", which holds the lock " + lock})
		m.lock = r.Send(exchange.Call{Kind: exchange.AwaitLock, Ahead: run.WaitingFor})
	}
	return false
}

func (m *Machine) advanceParts(r *exchange.Round, cancel *ci.Cancel) {
	if !m.work.advance(r, cancel) {
		return
	}
	run, work := &m.recorder.run, m.work.plan
	// A cancel keeps a rollback from beginning, and never cuts it short.
	canceled := cancel != nil && run.Rollback == nil
	if m.current == m.rollback || m.current == m.work && m.willRun(work.RunsRollback(run.Minions, canceled)) {
		if !m.advanceAfterWork(r, m.rollback, &run.Rollback) {
			return
		}
	}
	var finally *plan.Plan
	if m.current == m.finally || m.willRun(work.RunsFinally()) {
		finally = m.finally.plan
		if !m.advanceAfterWork(r, m.finally, &run.Finally) {
			return
		}
	}
	status, reason := plan.Verdict(work, finally)
	m.recorder.finish(r, status, reason)
}

// willRun passes on the plan's answer, and adds its warning to the run.
func (m *Machine) willRun(runs bool, warning string) bool {
	if warning != "" {
		m.recorder.warn(&m.recorder.run.Outcome, warning)
	}
	return runs
}

// advanceAfterWork reports whether the rollback, or finally, has its verdict.
func (m *Machine) advanceAfterWork(r *exchange.Round, p *part, shown **ci.Outcome) bool {
	if run := m.recorder.run; m.current != p {
		m.current, p.plan.Request = p, m.work.plan.RequestAfterWork(p.plan.Place.Field(), run)
		*shown = cmp.Or(*shown, &ci.Outcome{Status: ci.Running, Minions: []ci.Minion{}, Steps: []ci.Step{}, Warnings: []string{}})
		if p.plan.Request.TakesMinions() {
			p.pinned = plan.MinionsWhere(run.Minions, plan.MayRollBack)
		} else if p == m.rollback {
			p.leftAlone = m.work.plan.Working(run.Minions)
		}
	}
	if !p.advance(r, nil) {
		return false
	}
	(*shown).End(p.plan.State.Status, p.plan.State.Reason)
	return true
}

// unsaved gives everything that has changed if the round calls for a commit, or one is due.
// Otherwise it lets go only of results that have piled up.
func (m *Machine) unsaved(r *exchange.Round) Update {
	if !m.recorder.isDue(r) {
		return m.recorder.takeBacklog()
	}
	run, withRun := &m.recorder.run, m.recorder.pacing.isDue(r.Now)
	if withRun {
		m.current.show(r)
		run.Stages = nil
		for _, p := range []*part{m.work, m.rollback, m.finally} {
			if p != nil {
				run.Stages = append(run.Stages, p.plan.ShownStages()...)
			}
		}
	} else {
		r.WakeAt(r.Now.Add(saveEvery))
	}
	update := m.recorder.takeAll(r.Now, withRun)
	if !run.Status.Finished() {
		m.state.Secrets, update.Checkpoint = m.recorder.learned, m.state
	}
	return update
}

// Abort ends a run as an error, from its stored form alone, when its machine cannot be made or has
// crashed.
func Abort(run ci.Run, code ci.Code, what string, now time.Time) Update {
	where := "Nothing is known to have been sent to Salt."
	if len(run.JIDs) > 0 {
		where = "Its work may still be running. Look at its jobs on the master with salt-run jobs.list_job: " + strings.Join(run.JIDs, ", ")
	}
	rec := newRecorder(run, mask.New(nil, ci.Request{}))
	rec.run.WaitingFor, rec.run.Progress = "", nil
	rec.finish(&exchange.Round{Now: now}, ci.Error, code.Because("%s. %s", what, where))
	return rec.takeAll(now, true)
}
