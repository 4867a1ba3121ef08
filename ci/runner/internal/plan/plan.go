// Package plan knows a request's stages, which comes next, and what they add up to. It is pure.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/verdict"
)

// Work is the kind of the stages that do what was asked. The others are ci's Stage constants.
const Work = ""

// Plan is one request's way through its stages: the work of a run, its rollback, its finally, or
// one try of a before_wave or an after_wave.
type Plan struct {
	Request ci.Request
	Place   Place
	State   *checkpoint.Plan

	minions     map[string]map[string]ci.Minion // by kind of stage, then by id
	pending     map[string]map[string]bool      // likewise, those that are recorded as Pending
	restarts    map[string]bool                 // the minions whose work calls for a restart
	margin      margin
	next        int               // no stage before this one is unfinished
	failed      *checkpoint.Stage // the first that failed, while the rest of its wave goes on
	timeoutText string            // whose timeout the deadline is, in words
	resumed     time.Time         // when this owner took over a plan that was under way
}

// Place is where in a run the results of a plan belong.
type Place struct {
	Rollback, Finally bool
	Stage, Wave       string // of a try
}

// PlaceOf gives the place of the plan that a result comes from.
func PlaceOf(r ci.Result) Place {
	if IsHook(r.Stage) {
		return Place{Stage: r.Stage, Wave: r.Wave}
	}
	return Place{Rollback: r.Rollback, Finally: r.Finally}
}

// Label makes a result one of this place, from a kind of stage.
func (p Place) Label(r ci.Result, kind string) ci.Result {
	r.Rollback, r.Finally, r.Stage, r.Wave = p.Rollback, p.Finally, cmp.Or(p.Stage, kind), p.Wave
	return r
}

// Field gives the field that holds the plan's request, or "" for the run's own.
func (p Place) Field() string {
	switch {
	case p.Rollback:
		return ci.FieldRollback
	case p.Finally:
		return ci.FieldFinally
	}
	return p.Stage
}

// New gives the plan of a request, as far as state says that it has got.
func New(req ci.Request, place Place, state *checkpoint.Plan, now time.Time) *Plan {
	p := &Plan{
		Request: req, Place: place, State: state, timeoutText: "The " + cmp.Or(place.Field(), "run") + "'s timeout of " + req.TimeLimit().String(),
		minions: map[string]map[string]ci.Minion{}, pending: map[string]map[string]bool{}, restarts: map[string]bool{},
	}
	if p.LaidOut() {
		p.resumed = now
	}
	return p
}

// Begin starts the request's timeout.
func (p *Plan) Begin(now time.Time) {
	if p.State.Deadline.IsZero() {
		p.State.Deadline = now.Add(p.Request.TimeLimit())
	}
}

// LaidOut reports whether the stages are known.
func (p *Plan) LaidOut() bool { return p.State.Stages != nil }

// LayOut settles who takes part and in which stages. With nil for matched, the work goes to the
// request's own target. It ends a plan that could not pass even if all its minions did.
func (p *Plan) LayOut(matched []string) (warnings []string) {
	if matched != nil {
		p.State.Fleet = chooseFleet(p.Request, matched)
		if chosen, all := len(p.State.Fleet), len(sorted(matched)); chosen < all {
			warnings = append(warnings, fmt.Sprintf("subset %s chose %d of the target's %d minions. The others were left out.", p.Request.Subset, chosen, all))
		}
		if o := verdict.Hoped(p.Request, p.Minions(nil)); !o.Passed {
			p.End(o.Status, o.Reason)
		}
	}
	for _, field := range []string{ci.FieldBeforeWave, ci.FieldAfterWave} {
		if hook := *p.Request.Field(field); hook != nil && !mayRun(p.Request, hook) {
			warnings = append(warnings, notADryRun(field))
		}
	}
	if waves := wavesOf(p.Request, p.State.Fleet); p.Request.Approval == ci.ApproveCanary && len(waves) == 1 && len(p.State.Fleet) > 0 {
		warnings = append(warnings, "The run does not wait for an approval after the canary, as the canary takes all its minions.")
	}
	p.State.Stages = layOut(p.Request, p.State.Fleet)
	return warnings
}

// End gives the plan its final status.
func (p *Plan) End(status ci.Status, reason *ci.Reason) {
	p.State.Status, p.State.Reason = status, reason
}

// Next gives the stage that is running or is to run next, or nil if there is none. A failure ends
// the plan when its wave is over, so that the minions which passed are not left drained.
func (p *Plan) Next() *checkpoint.Stage {
	for ; p.State.Status == "" && p.next < len(p.State.Stages); p.next++ {
		s, rest := p.State.Stages[p.next], p.State.Stages[p.next+1:]
		switch s.Status {
		case ci.Pending, ci.Running:
			return s
		case ci.Error, ci.Canceled:
			p.End(s.Status, s.Reason)
			return nil
		case ci.Failed:
			p.failed = cmp.Or(p.failed, s)
		}
		if p.failed != nil && (len(rest) == 0 || !closesWave(rest[0])) {
			p.End(ci.Failed, p.failed.Reason)
		}
	}
	return nil
}

// ChooseMinions leaves out of the next stage the minions that it is not for.
func (p *Plan) ChooseMinions(s *checkpoint.Stage) {
	wanted := func(id string) bool { return p.minion(id).Status == ci.Pending }
	switch s.Kind {
	case ci.StageRestart:
		wanted = func(id string) bool { return p.restarts[id] }
	case ci.StageIdempotent, ci.StageUpAtEnd:
		s.Minions = p.ids(nil)
		fallthrough
	case ci.StageAfterWave, ci.StageStillUp:
		wanted = func(id string) bool { return p.minion(id).Status == ci.Passed }
	}
	if s.Minions != nil {
		s.Minions = only(s.Minions, wanted)
	}
}

// StartsAt says when batch_wait lets the next stage start, once its minions are chosen. Zero is at once.
func (p *Plan) StartsAt(s *checkpoint.Stage) time.Time {
	if last := p.lastOfWaveBefore(s); last != nil { // a stored time, so a later owner does not begin the wait anew
		return last.EndedAt.Add(time.Duration(p.Request.BatchWait))
	}
	return time.Time{}
}

// lastOfWaveBefore gives the stage from whose end batch_wait counts, if s is the one to wait. That
// is the ping of the wave before, so that it comes as late as it can, or else the next wave's first stage.
func (p *Plan) lastOfWaveBefore(s *checkpoint.Stage) *checkpoint.Stage {
	opensWave := (s.Kind == ci.StageBeforeWave || s.Kind == Work) && len(s.Minions) > 0 || s.Kind == ci.StageFiles
	for _, last := range slices.Backward(p.State.Stages[:p.next]) {
		if last.Kind == ci.StageApproval {
			continue
		}
		if (opensWave || s.Kind == ci.StageStillUp) && (last.Kind == Work || closesWave(last)) {
			return last
		}
		break
	}
	return nil
}

// Skip ends a stage around a wave as not run if it is for no minion, and reports whether it did.
func (p *Plan) Skip(s *checkpoint.Stage, now time.Time) bool {
	if len(s.Minions) > 0 || !IsHook(s.Kind) && s.Kind != ci.StageRestart {
		return false
	}
	s.Status, s.EndedAt = ci.NotRun, now
	return true
}

// WorkSent reports whether any of the work may have reached Salt.
func (p *Plan) WorkSent() bool { return slices.ContainsFunc(p.State.Stages, sentWork) }

// ChangeSent reports whether the work, or a before_wave, may have reached Salt.
func (p *Plan) ChangeSent() bool {
	return slices.ContainsFunc(p.State.Stages, func(s *checkpoint.Stage) bool { return sentWork(s) || sentHook(s) })
}

func sentWork(s *checkpoint.Stage) bool { return s.Kind == Work && s.Sent != nil }

func sentHook(s *checkpoint.Stage) bool {
	return s.Retries > 0 || s.Try != nil && slices.ContainsFunc(s.Try.Stages, sentWork)
}

// ShownStages gives the stages as the run lists them, or nil for a plan that is a single job.
func (p *Plan) ShownStages() []ci.Stage {
	if len(p.State.Stages) == 1 && !NeedsFleet(p.Request) {
		return nil
	}
	var list []ci.Stage
	for _, s := range p.State.Stages {
		list = append(list, ci.Stage{
			Name: s.Name, Kind: s.Kind, Wave: s.Wave, Rollback: p.Place.Rollback, Finally: p.Place.Finally, Status: s.Status, Minions: len(s.Minions),
		})
	}
	return list
}
