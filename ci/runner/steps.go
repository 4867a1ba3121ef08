package runner

import (
	"context"
	"fmt"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// judge gives the stage the verdict on what the master returned, or shows how far it had got.
func (m *masterJob) judge(ctx context.Context, s *stage) {
	var o ci.Outcome
	var results []ci.Result
	switch {
	case m.ret == nil:
		o, results = m.trace.Unfinished()
		o.End(ci.Error, ci.CodeOutcomeUnknown.Because("The master did not return."))
	case m.orchestrates() || verdict.IsOrchestration(m.ret.Value):
		m.x.masker.Learn(m.ret.Args.Value())
		for _, jid := range m.trace.Wanted(*m.ret) {
			var cached wire.Job
			_ = m.x.patiently(ctx, m.patience(), func() (err error) { // without it, the step is unverified
				cached, _, err = m.x.lookUp(ctx, jid)
				return err
			})
			m.trace.Add(jid, cached)
		}
		m.x.masker.Learn(m.trace.Arguments())
		o, results = verdict.Orchestration(m.req, *m.ret, m.trace)
	default:
		m.x.masker.Learn(m.ret.Args.Value())
		o, results = verdict.Runner(m.req, *m.ret)
	}
	m.trace = nil
	for _, result := range results {
		m.keep(work, result)
	}
	for _, step := range o.Steps {
		m.x.noteJID(step.JIDs...)
	}
	s.Status, s.Reason = o.Status, o.Reason
	m.showChanges(o)
}

// showSteps brings the run up to date with an orchestration's events.
func (p *plan) showSteps() {
	p.x.masker.Learn(p.trace.Arguments())
	p.showChanges(p.trace.SoFar())
}

// showChanges adopts an outcome, and tells of the steps that have begun or ended since the last.
func (p *plan) showChanges(o ci.Outcome) {
	told := map[string]bool{}
	key := func(step ci.Step) string {
		return fmt.Sprint(step.Function, step.Target, step.Status, step.Name, step.ID)
	}
	for _, step := range p.outcome.Steps {
		told[key(step)] = true
	}
	before := len(p.outcome.Steps)
	p.adopt(o)
	for i, step := range p.outcome.Steps {
		if live := p.trace != nil; live && i >= before || !told[key(step)] && (live || step.Status != ci.Passed || i >= before) {
			p.x.tell(ci.Event{
				Type: "step", Name: step.ID, Status: step.Status,
				Done: step.Summary.Total - step.Summary.Pending, Total: step.Summary.Total,
			})
		}
	}
}
