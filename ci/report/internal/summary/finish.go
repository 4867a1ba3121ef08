package summary

import (
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
)

// finish adds the causes that no result holds, and puts everything in order.
func (p *Part) finish() {
	if !p.Status.Finished() {
		p.Summary = ci.Summarize(p.Minions)
	}
	for _, m := range p.Minions {
		if m.Status != ci.Passed && m.Status != ci.NotRun && !p.explained[m.ID] && p.Status.Finished() && m.ReasonCode() != ci.CodeNotChecked {
			p.addFailure(ci.Result{Minion: m, Rollback: p.Field == ci.FieldRollback, Finally: p.Field == ci.FieldFinally})
		}
	}
	for i := range p.Steps {
		p.addStepFailure(i)
	}
	if p.Reason != nil && p.Status != ci.Passed && !p.causesExplain() {
		title, rest := describe.SplitReason(p.Reason)
		p.OwnCause = new(p.markAsOwn(Cause{Title: title, Detail: clean.Excerpt(rest, CauseLines), Status: p.Status}))
	}
	if describe.HasTimeline(p.Outcome, p.Request) {
		p.Timeline = timeline(p.Steps, p.Request)
	}
	p.Causes.sort()
	p.Tolerated.sort()
	p.Plan, p.PlanOmitted = p.plan.listings(), p.plan.omitted
	p.Changes.sort()
	p.Returns.sort()
}

// markAsOwn marks a cause as one of this part.
func (p *Part) markAsOwn(c Cause) Cause {
	c.Rollback, c.Finally = p.Field == ci.FieldRollback, p.Field == ci.FieldFinally
	return c
}

// onlySumsUp reports whether a reason only sums up failures that are told elsewhere. In a run of an
// earlier release only the code says so.
func onlySumsUp(reason *ci.Reason) bool {
	return reason.SumsUp || slices.Contains([]ci.Code{ci.CodeMinionsFailed, ci.CodeStepFailed, ci.CodeRolloutStopped}, reason.Code)
}

// stageThatFailed holds the reasons that only sum up the failures in one kind of stage.
var stageThatFailed = map[ci.Code]string{
	ci.CodeBeforeWaveFailed: ci.StageBeforeWave, ci.CodeAfterWaveFailed: ci.StageAfterWave, ci.CodeNotBack: ci.StageRestart,
}

func (p *Part) causesExplain() bool {
	if p.Reason.Code == ci.CodeFinallyFailed && p.Field == "" {
		return true
	}
	if stage, known := stageThatFailed[p.Reason.Code]; known {
		return slices.ContainsFunc(p.Causes.List, func(c *Cause) bool { return c.Stage == stage })
	}
	ofAStep := slices.ContainsFunc(p.Steps, func(s ci.Step) bool { return s.Reason != nil && *s.Reason == *p.Reason })
	return len(p.Causes.List) > 0 && (onlySumsUp(p.Reason) || ofAStep)
}

func (p *Part) addStepFailure(i int) {
	s := p.Steps[i]
	if s.Status != ci.Failed && s.Status != ci.Unverified || describe.FailedByNestedStep(p.Steps, i) {
		return
	}
	reason := describe.StepReason(s)
	if codes := p.stepCodes[s.Number]; len(codes) > 0 && (onlySumsUp(reason) || slices.Contains(codes, reason.Code)) {
		return
	}
	set, step := &p.Causes, s.Number
	if s.Tolerated || p.Status == ci.Passed {
		set = &p.Tolerated
	}
	if !describe.HasTimeline(p.Outcome, p.Request) {
		step = 0
	}
	title, rest := describe.SplitReason(reason)
	set.add(p.markAsOwn(Cause{Title: title, Detail: rest, Status: s.Status}), "", step)
}
