package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
)

// work is the kind of the stages that do what was asked. The others are ci's Stage constants.
const work = ""

// plan is one request's way through its stages. The exported fields survive a crash.
type plan struct {
	Finally  bool
	Deadline time.Time
	Fleet    []string // nil where Salt's answer to the publish says who takes part
	Stages   []*stage
	Status   ci.Status // empty until the plan has ended
	Reason   *ci.Reason

	x       *execution
	req     ci.Request
	outcome *ci.Outcome                     // where the run shows this plan
	minions map[string]map[string]ci.Minion // by kind of stage, then by id
	trace   *verdict.Trace                  // of an orchestration that has not been judged
	resumed time.Time
}

// stage is one publish, and the ones that follow it for minions that were busy.
type stage struct {
	Name, Kind string
	Minions    []string
	Status     ci.Status
	Reason     *ci.Reason
	Sent       *publish
	BusyUntil  time.Time
	EndedAt    time.Time
}

// publish is stored before anything is sent. Once it is, the work is never sent again.
type publish struct {
	JID       string
	To        []string // nil for the request's own target
	Confirmed bool     // Salt has it, and Expected is its list
	Expected  []string
	RunnerJID string
	Fenced    *ci.Reason // we stopped this orchestration, so its success would mean nothing
}

func (p *plan) carryOut(ctx context.Context, x *execution, req ci.Request, pinned []string, outcome *ci.Outcome) error {
	p.x, p.req, p.outcome = x, req, outcome
	if p.Status != "" {
		return nil
	}
	if err := p.begin(ctx, pinned); err != nil {
		return err
	}
	x.current = p
	defer func() { x.current = nil }()
	for i := 0; i < len(p.Stages) && p.Status == ""; i++ {
		if err := p.advance(ctx, p.Stages[i], p.Stages[:i]); err != nil {
			return err
		}
	}
	p.conclude()
	return nil
}

// advance gets the plan past one stage, or ends it.
func (p *plan) advance(ctx context.Context, s *stage, before []*stage) error {
	if s.Status == ci.Pending {
		p.choose(s)
		p.awaitWave(ctx, s, before)
		if h := p.halt(); h != nil {
			p.Status, p.Reason = h.status, h.because("No more work was sent to Salt.")
			return ctx.Err()
		}
		s.Status = ci.Running
		p.announce(s, "")
	}
	if s.Status == ci.Running {
		if err := p.perform(ctx, s); err != nil {
			return err
		}
	}
	if s.Status != ci.Passed {
		p.Status, p.Reason = s.Status, s.Reason
	}
	return nil
}

// begin lays the plan out, or recalls how far an earlier owner got.
func (p *plan) begin(ctx context.Context, fleet []string) error {
	p.minions = map[string]map[string]ci.Minion{work: {}, ci.StageRequireUp: {}, ci.StageRefresh: {}, ci.StageIdempotent: {}}
	if p.Stages != nil {
		p.resumed = time.Now()
		return p.x.insist(ctx, func() error { return p.recall(ctx) })
	}
	p.Deadline = time.Now().Add(p.req.TimeLimit())
	if h := p.halt(); h != nil {
		p.Status, p.Reason = h.status, h.because("Nothing was sent to Salt.")
		return nil
	}
	if !p.Finally {
		p.x.run.Status, p.x.run.StartedAt = ci.Running, time.Now().UTC()
		p.x.tell(ci.Event{Type: "run", Status: ci.Running})
	}
	if fleet == nil && needsFleet(p.req) {
		if err := p.x.save(ctx); err != nil { // a ping can take a while, and the run is no longer queued
			return err
		}
		resolving, cancel := context.WithDeadline(ctx, p.Deadline)
		defer cancel()
		var err error
		if fleet, err = p.x.Resolve(resolving, p.req); err != nil {
			p.Status, p.Reason = ci.Error, reasonOf(err)
			return ctx.Err()
		}
	}
	if fleet != nil {
		p.fix(fleet)
	}
	p.Stages = layOut(p.req, p.Fleet)
	return nil
}

// fix settles who takes part, and ends a plan that could not pass even if they all did.
func (p *plan) fix(matched []string) {
	p.Fleet = chooseFleet(p.req, matched)
	if all := len(setOf(matched)); len(p.Fleet) < all {
		p.warn(fmt.Sprintf("subset %s chose %d of the target's %d minions. The others were left out.", p.req.Subset, len(p.Fleet), all))
	}
	if o := verdict.Hoped(p.req, p.fleet()); !o.Passed {
		p.Status, p.Reason = o.Status, o.Reason
	}
}

func (p *plan) recall(ctx context.Context) error {
	for result, err := range p.x.store.Results(ctx, p.x.run.ID, "")(func(ci.Result) bool { return false }) {
		if err != nil {
			return err
		}
		if result.Finally == p.Finally && result.Step == 0 {
			p.minions[result.Stage][result.ID] = result.Minion
		}
	}
	return nil
}

// started reports whether any of the work may have reached Salt.
func (p *plan) started() bool {
	return slices.ContainsFunc(p.Stages, func(s *stage) bool { return s.Kind == work && s.Sent != nil })
}

// keep masks a result and queues it for the store.
func (p *plan) keep(kind string, result ci.Result) ci.Minion {
	result.Finally, result.Stage = p.Finally, kind
	p.x.masker.Result(&result)
	p.x.unsaved.Results, p.x.dirty = append(p.x.unsaved.Results, result), true
	return result.Minion
}

// fleet gives each minion as it stands. One that fell out in a stage around the work shows that.
func (p *plan) fleet() []ci.Minion {
	all := maps.Clone(p.minions[work])
	for _, id := range p.Fleet {
		if _, known := all[id]; !known {
			all[id] = ci.Minion{ID: id, Status: ci.Pending}
		}
	}
	for _, kind := range []string{ci.StageRequireUp, ci.StageRefresh, ci.StageIdempotent} {
		for id, m := range p.minions[kind] {
			if m.Status != ci.Passed && m.Status != ci.Pending {
				m.Counts = all[id].Counts
				all[id] = m
			}
		}
	}
	minions := make([]ci.Minion, 0, len(all))
	for _, id := range slices.Sorted(maps.Keys(all)) {
		minions = append(minions, all[id])
	}
	return minions
}

// show brings the run up to date with a plan that is under way.
func (p *plan) show() {
	if p.trace != nil {
		p.showSteps()
	} else if len(p.outcome.Steps) == 0 {
		p.outcome.Minions = p.fleet()
		p.outcome.Summary = ci.Summarize(p.outcome.Minions)
	}
}

// adopt shows an outcome in the run. Its status is the run's only when the whole run ends.
func (p *plan) adopt(o ci.Outcome) {
	p.x.masker.Outcome(&o)
	p.outcome.Minions, p.outcome.Summary, p.outcome.Steps = o.Minions, o.Summary, o.Steps
	for _, warning := range o.Warnings {
		p.warn(warning)
	}
}

func (p *plan) warn(warning string) {
	if warning = p.x.masker.Text(warning); !slices.Contains(p.outcome.Warnings, warning) {
		p.outcome.Warnings, p.x.dirty = append(p.outcome.Warnings, warning), true
	}
}

// conclude gives the verdict. Stages can only make it worse than the minions alone would.
func (p *plan) conclude() {
	for _, s := range p.Stages {
		if !s.Status.Finished() {
			s.Status = ci.NotRun
		}
	}
	if slices.ContainsFunc(p.Stages, func(s *stage) bool { return s.Kind == work && p.onMaster(s) }) {
		if p.Status == "" {
			p.Status = ci.Passed
		}
		return
	}
	for _, m := range p.fleet() {
		if m.Status == ci.Pending {
			p.minions[work][m.ID] = p.keep(work, notRun(m.ID))
		}
	}
	rules := p.req
	switch {
	case p.Status == "" || p.started():
	case p.Fleet == nil:
		rules = ci.Request{} // nobody was asked, so nobody is missing
	default:
		rules.Allow.Failures = ci.Amount{} // it is for failures of the work
	}
	o := verdict.Fleet(rules, p.fleet())
	for _, m := range o.Minions {
		if _, stored := p.minions[work][m.ID]; !stored && !slices.Contains(p.Fleet, m.ID) {
			p.keep(work, ci.Result{Minion: m})
		}
	}
	p.adopt(o)
	if p.Status == "" {
		p.Status, p.Reason = o.Status, o.Reason
	}
}

func notRun(id string) ci.Result {
	return ci.Result{Minion: ci.Minion{
		ID: id, Status: ci.NotRun, Reason: ci.CodeBlocked.Because("The run ended before its turn. Nothing was changed there."),
	}}
}

// listing shows the stages of a plan that is more than a single job.
func (p *plan) listing() []ci.Stage {
	var list []ci.Stage
	for _, s := range p.Stages {
		if len(p.Stages) > 1 || needsFleet(p.req) {
			list = append(list, ci.Stage{Name: s.Name, Finally: p.Finally, Status: s.Status, Minions: len(s.Minions)})
		}
	}
	return list
}
