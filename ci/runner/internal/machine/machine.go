// Package machine is one run as a pure state machine. It takes the plan through its stages, gives
// each stage an activity that carries it out, and says what is to be stored.
package machine

import (
	"cmp"
	"errors"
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
}

// Machine is one run.
type Machine struct {
	recorder *recorder
	state    *checkpoint.Run
	lock     *exchange.Call

	work, finally *part // finally is nil unless the request has one
}

// New gives the machine of a run, as far as state says that it has got.
func New(config Config, run ci.Run, order checkpoint.Order, state checkpoint.Run, now time.Time) (*Machine, error) {
	if run.Status != ci.Queued && state.Work.Deadline.IsZero() && state.Work.Stages == nil || len(run.JIDs) > 0 && state.Work.Stages == nil {
		return nil, errors.New("it has begun, and its checkpoint is missing")
	}
	toMask := order.Request
	toMask.Secrets = slices.Concat(toMask.Secrets, state.Secrets)
	m := &Machine{recorder: newRecorder(run, mask.New(config.Patterns, toMask)), state: &state}
	if m.recorder.learned = state.Secrets; config.AsIfLarge {
		m.recorder.pacing.extraItems, m.recorder.extraBacklog = 30_000, backlogLimit-1
	}
	work := plan.New(order.Request, false, &state.Work, now)
	m.work = &part{scope: scope{config: config, plan: work, recorder: m.recorder}, pinned: order.Fleet}
	if last := order.Request.Finally; last != nil {
		m.finally = &part{scope: scope{config: config, plan: plan.New(*last, true, &state.Finally, now), recorder: m.recorder}, pinned: order.FinallyFleet}
	}
	m.work.recallJIDs()
	if m.finally != nil {
		m.finally.recallJIDs()
	}
	return m, nil
}

// Recall takes in a result that an earlier owner stored. It needs no detail.
func (m *Machine) Recall(result ci.Result) {
	switch {
	case result.Step != 0:
		m.recorder.stepRows[rowOf(result)] = true
	case !result.Finally:
		m.work.plan.Record(result.Stage, mask.Shorten(result.Minion))
	case m.finally != nil:
		m.finally.plan.Record(result.Stage, mask.Shorten(result.Minion))
	}
}

// Step runs one round: it takes in the events, and then decides what to do. It gives what must be
// stored before the round's calls are made.
func (m *Machine) Step(r *exchange.Round, events []wire.Event, cancel *ci.Cancel) Update {
	for _, event := range events {
		m.current().observe(r, event)
	}
	if m.advanceLock(r, cancel) {
		m.advanceParts(r, cancel)
	}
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
	m.current().replay(r, evidence)
	return m.recorder.takeBacklog()
}

func (m *Machine) current() *part {
	if m.work.over && m.recorder.run.Finally != nil {
		return m.finally
	}
	return m.work
}

// advanceLock reports whether the runs ahead under the same lock have finished, or this one is canceled.
func (m *Machine) advanceLock(r *exchange.Round, cancel *ci.Cancel) bool {
	run, lock := &m.recorder.run, m.work.plan.Request.Lock
	switch {
	case lock == "" || run.Status != ci.Queued || cancel != nil || m.lock.Answered() && m.lock.Answer.Ahead == "":
		run.WaitingFor = ""
		return true
	case m.lock == nil:
		m.lock = r.Send(exchange.Call{Kind: exchange.AwaitLock})
	case m.lock.Answered():
		run.WaitingFor, r.Commit, m.recorder.pacing.urgent = m.lock.Answer.Ahead, true, true
		m.recorder.tell(r, ci.Event{Type: "run", Status: ci.Queued, Message: "waiting for run " + run.WaitingFor + ", which holds the lock " + lock})
		m.lock = r.Send(exchange.Call{Kind: exchange.AwaitLock, Ahead: run.WaitingFor})
	}
	return false
}

func (m *Machine) advanceParts(r *exchange.Round, cancel *ci.Cancel) {
	if !m.work.advance(r, cancel) {
		return
	}
	var finally *plan.Plan
	run := &m.recorder.run
	if runs, warning := m.work.plan.RunsFinally(); runs {
		run.Finally = cmp.Or(run.Finally, &ci.Outcome{Status: ci.Running, Minions: []ci.Minion{}, Steps: []ci.Step{}, Warnings: []string{}})
		if !m.finally.advance(r, cancel) {
			return
		}
		finally = m.finally.plan
		run.Finally.End(finally.State.Status, finally.State.Reason)
	} else if warning != "" {
		m.recorder.warn(&run.Outcome, warning)
	}
	status, reason := plan.Verdict(m.work.plan, finally)
	m.recorder.finish(r, status, reason)
}

// unsaved gives everything that has changed if the round calls for a commit, or one is due.
// Otherwise it lets go only of results that have piled up.
func (m *Machine) unsaved(r *exchange.Round) Update {
	if !m.recorder.isDue(r) {
		return m.recorder.takeBacklog()
	}
	run, withRun := &m.recorder.run, m.recorder.pacing.isDue(r.Now)
	if withRun {
		m.current().show(r)
		if run.Stages = m.work.plan.Listing(); m.finally != nil {
			run.Stages = slices.Concat(run.Stages, m.finally.plan.Listing())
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
	rec.run.WaitingFor = ""
	rec.finish(&exchange.Round{Now: now}, ci.Error, code.Because("%s. %s", what, where))
	return rec.takeAll(now, true)
}
