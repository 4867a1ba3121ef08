// Package plan knows a request's stages, which comes next, and what they add up to. It is pure.
package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/verdict"
)

// Work is the kind of the stages that do what was asked. The others are ci's Stage constants.
const Work = ""

// Plan is one request's way through its stages: the work of a run, or its finally.
type Plan struct {
	Request ci.Request
	Finally bool
	State   *checkpoint.Plan

	minions map[string]map[string]ci.Minion // by kind of stage, then by id
	pending map[string]map[string]bool      // likewise, those that are recorded as Pending
	margin  margin
	next    int       // no stage before this one is unfinished
	resumed time.Time // when this owner took over a plan that was under way
}

// New gives the plan of a request, as far as state says that it has got.
func New(req ci.Request, finally bool, state *checkpoint.Plan, now time.Time) *Plan {
	p := &Plan{Request: req, Finally: finally, State: state, minions: map[string]map[string]ci.Minion{}, pending: map[string]map[string]bool{}}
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
	p.State.Stages = layOut(p.Request, p.State.Fleet)
	return warnings
}

// End gives the plan its final status.
func (p *Plan) End(status ci.Status, reason *ci.Reason) {
	p.State.Status, p.State.Reason = status, reason
}

// Next gives the stage that is running or is to run next, or nil if there is none.
func (p *Plan) Next() *checkpoint.Stage {
	for ; p.State.Status == "" && p.next < len(p.State.Stages); p.next++ {
		switch s := p.State.Stages[p.next]; {
		case !s.Status.Finished():
			return s
		case s.Status != ci.Passed:
			p.End(s.Status, s.Reason)
		}
	}
	return nil
}

// Choose leaves out of the next stage the minions that fell out before it, and says when it may
// start. batch_wait counts from a stored time, so a later owner does not begin it anew.
func (p *Plan) Choose(s *checkpoint.Stage) (startsAt time.Time) {
	if s.Kind == ci.StageIdempotent {
		s.Minions = []string{}
		for _, m := range p.Minions(nil) {
			if m.Status == ci.Passed {
				s.Minions = append(s.Minions, m.ID)
			}
		}
	} else if s.Minions != nil {
		s.Minions = slices.DeleteFunc(slices.Clone(s.Minions), func(id string) bool { return p.minion(id).Status != ci.Pending })
	}
	if p.next == 0 || s.Kind != Work || len(s.Minions) == 0 || p.State.Stages[p.next-1].Kind != Work {
		return time.Time{}
	}
	return p.State.Stages[p.next-1].EndedAt.Add(time.Duration(p.Request.BatchWait))
}

// Record notes the verdict on a minion in a kind of stage.
func (p *Plan) Record(kind string, m ci.Minion) {
	if p.minions[kind] == nil {
		p.minions[kind], p.pending[kind] = map[string]ci.Minion{}, map[string]bool{}
	}
	p.minions[kind][m.ID] = m
	p.margin.spend(m)
	if delete(p.pending[kind], m.ID); m.Status == ci.Pending {
		p.pending[kind][m.ID] = true
	}
}

// RecordedPending gives, sorted, the minions that are recorded as Pending in a kind of stage.
func (p *Plan) RecordedPending(kind string) []string {
	return slices.Sorted(maps.Keys(p.pending[kind]))
}

// Recorded gives the verdicts in a kind of stage, by id. The caller must not change them.
func (p *Plan) Recorded(kind string) map[string]ci.Minion { return p.minions[kind] }

// minion gives a minion as it stands. One that fell out in a stage around the work shows that.
func (p *Plan) minion(id string) ci.Minion {
	m, recorded := p.minions[Work][id]
	if !recorded {
		m = ci.Minion{ID: id, Status: ci.Pending}
	}
	for _, kind := range []string{ci.StageRequireUp, ci.StageRefresh, ci.StageIdempotent} {
		if other, recorded := p.minions[kind][id]; recorded && other.Status != ci.Passed && other.Status != ci.Pending {
			other.Counts = m.Counts
			m = other
		}
	}
	return m
}

// Minions gives, sorted, the fleet, whoever else has a result, and those that a job awaits.
func (p *Plan) Minions(awaited []string) []ci.Minion {
	ids := sorted(slices.AppendSeq(slices.Concat(p.State.Fleet, awaited), maps.Keys(p.minions[Work])))
	minions := make([]ci.Minion, len(ids))
	for i, id := range ids {
		minions[i] = p.minion(id)
	}
	return minions
}

// WorkSent reports whether any of the work may have reached Salt.
func (p *Plan) WorkSent() bool {
	return slices.ContainsFunc(p.State.Stages, func(s *checkpoint.Stage) bool { return s.Kind == Work && s.Sent != nil })
}

// Listing shows the stages of a plan that is more than a single job.
func (p *Plan) Listing() []ci.Stage {
	if len(p.State.Stages) == 1 && !NeedsFleet(p.Request) {
		return nil
	}
	var list []ci.Stage
	for _, s := range p.State.Stages {
		list = append(list, ci.Stage{Name: s.Name, Finally: p.Finally, Status: s.Status, Minions: len(s.Minions)})
	}
	return list
}

func sorted(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }
