package verdict

import (
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// IsOrchestration reports whether a runner's return holds states that ran on the master.
func IsOrchestration(v wire.Value) bool {
	_, ok := stepsOf(v)
	return ok
}

// stepsOf unwraps {"data": {MASTER: STEPS}, "outputter": "highstate"}. STEPS may be a list of errors.
func stepsOf(v wire.Value) (wire.Value, bool) {
	if !v.IsObject() || v.Get("outputter").Str != "highstate" {
		return wire.Value{}, false
	}
	masters := v.Get("data").Map()
	delete(masters, "retcode")
	for _, steps := range masters {
		return steps, len(masters) == 1
	}
	return wire.Value{}, false
}

// Orchestration judges an orchestration's return with the evidence in its trace, which may be nil.
func Orchestration(req ci.Request, ret wire.Return, trace *Trace) (ci.Outcome, []ci.Result) {
	return judgeOrchestration(req, ret, trace, withResults)
}

func judgeOrchestration(req ci.Request, ret wire.Return, trace *Trace, keep keepResults) (ci.Outcome, []ci.Result) {
	w, reason := walkThrough(req, ret, trace, keep)
	o := w.outcome()
	if reason == nil {
		reason = unexpectedReturn("The runner", req.Expect.Returns, ret.Value)
	}
	if reason == nil && (flaggedFailure(ret) != nil || ret.Value.Get("retcode").Int() != 0) && causeAmong(w.steps) == nil {
		reason = ci.CodeRetcode.Because("Every step passed, but Salt calls the orchestration a failure: see the master's log.")
	}
	o.Minions = withExpected(ci.Request{Expect: req.Expect}, o.Minions)
	o.Summary = ci.Summarize(o.Minions)
	unreached := filter(o.Minions, func(m ci.Minion) bool { return m.ReasonCode() == ci.CodeNotTargeted })
	switch cause := causeAmong(w.steps); {
	case reason != nil:
		o.End(ci.Failed, reason)
	case cause != nil && cause.Status != ci.Unverified:
		o.End(ci.Failed, ci.CodeStepFailed.SummingUp("%s, failed. %s", stepLabel(*cause), messageOf(cause.Reason)))
	case cause != nil:
		o.End(ci.Error, ci.CodeUnverified.SummingUp("%s, is unverified. %s", stepLabel(*cause), messageOf(cause.Reason)))
	case len(unreached) > 0:
		o.End(ci.Failed, ci.CodeMinionsFailed.SummingUp("No step reached %s, which expect.minions names.", nameSome(idsOf(unreached))))
	case len(o.Minions) > 0 && nonePassed(req, o) != nil:
		o.End(ci.Failed, nonePassed(req, o))
	case tooFew(req, o.Summary) != nil:
		o.End(ci.Failed, tooFew(req, o.Summary))
	default:
		o.End(ci.Passed, nil)
	}
	unknown := slices.ContainsFunc(o.Steps, func(s ci.Step) bool { return s.Planned || s.Status == ci.Unverified })
	if o.Passed && len(o.Minions) == 0 && !unknown {
		o.Warnings = append(o.Warnings, "The orchestration reached no minion: no salt.state or salt.function step ran on one.")
	}
	return o, w.results
}

// Wanted lists the jobs whose events were not enough, and which the job cache may hold.
func (t *Trace) Wanted(ret wire.Return) []string {
	w, _ := walkThrough(t.req, ret, t, withoutResults)
	return union(w.wanted, nil)
}

// Passing gives the steps' jobs, with their targets, if the evidence so far makes a pass.
func (t *Trace) Passing(ret wire.Return) []wire.Job {
	o, _ := judgeOrchestration(t.req, ret, t, withoutResults)
	var jobs []wire.Job
	for _, step := range o.Steps {
		for _, jid := range step.JIDs {
			if c := t.jobs[jid]; c != nil && o.Passed {
				jobs = append(jobs, wire.Job{JID: jid, Target: c.target, TargetType: c.targetType})
			}
		}
	}
	return jobs
}

// causeAmong finds the step that is to blame, the innermost one if it is nested, or nil.
func causeAmong(steps []*ci.Step) *ci.Step {
	for _, status := range []ci.Status{ci.Failed, ci.NotRun, ci.Unverified} {
		var cause *ci.Step
		for _, step := range steps {
			if step.Status == status && !step.Tolerated && (cause == nil || step.Parent == cause.Number) {
				cause = step
			}
		}
		if cause != nil {
			return cause
		}
	}
	return nil
}
