package verdict

import (
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// orchestrationRunners lists the runners that must answer with steps.
var orchestrationRunners = []string{"state.orchestrate", "state.orch", "state.sls"}

// runnerStep judges a salt.runner or salt.wheel step, and the steps of an orchestration inside it.
func (w *walk) runnerStep(s state, step *ci.Step, depth int) {
	value := s.changes.Get("return")
	if IsOrchestration(s.changes) { // saved output of older releases has no "return" around it
		value = s.changes
	}
	if s.jid != "" {
		step.JIDs = []string{s.jid}
	}
	if inner, nested := stepsOf(value); nested && depth < maxNesting {
		w.nestedSteps(inner, step, depth)
		return
	}
	var warnings []string
	c := call{function: s.name, runner: true, tookMS: s.durationMS, dryRun: w.req.DryRun(), allow: w.req.Allow, warnings: &warnings}
	if announcements, _ := w.announcementsOf(s); len(announcements) == 1 { // among parallel steps, its own cannot be told
		c.args = announcements[0].runnerArgs
	}
	reason := judgeRunner(c, wire.Return{Value: value, Success: new(s.succeeded())})
	if reason == nil && (IsOrchestration(value) || slices.Contains(orchestrationRunners, s.name)) {
		reason = ci.CodeBadReturn.Because("%s gave no steps that can be judged: %s", s.name, wire.Text(value))
	}
	if !value.Exists() && step.Reason != nil {
		reason = step.Reason
	}
	result := masterResult(step.Number, value, reason)
	result.Warnings = warnings
	if step.Status, step.Reason = result.Status, reason; isUnverified(result.Minion) {
		markUnverified(w.req, step, &result)
	}
	w.addResult(result)
}

func (w *walk) nestedSteps(inner wire.Value, step *ci.Step, depth int) {
	first := len(w.steps)
	reason := w.judgeSteps(inner, step.Number, depth+1)
	children := w.steps[first:]
	step.Changed = slices.ContainsFunc(children, func(c *ci.Step) bool { return c.Changed })
	switch cause := causeAmong(children); {
	case reason != nil:
		step.Status, step.Reason = ci.Failed, reason
	case cause != nil && cause.Status != ci.Unverified:
		step.Status, step.Reason = ci.Failed, ci.CodeStepFailed.SummingUp("%s, failed inside it.", stepLabel(*cause))
	case cause != nil && step.Status == ci.Passed:
		step.Status, step.Reason = ci.Unverified, ci.CodeUnverified.SummingUp("%s, is unverified inside it.", stepLabel(*cause))
	}
}

// masterStep judges a state that ran on the master itself, such as wait_for_event.
func (w *walk) masterStep(s state, step *ci.Step) {
	result := ci.Result{Step: step.Number}
	if result.Reason = judgeStates(w.req, []state{s}, &result); result.Reason != nil {
		step.Status, step.Reason = ci.Failed, result.Reason
	}
	result.Status, step.Changed = step.Status, result.Counts.Changed > 0
	w.addResult(result)
}
