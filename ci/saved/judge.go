package saved

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// judgeAnswers gives a result for each return, and for each minion that a job lists and that gave none.
func (e *evidence) judgeAnswers(req ci.Request) (answers []ci.Result) {
	answered := map[[2]string]bool{}
	for _, ret := range e.minions {
		answers = append(answers, judgeMinion(req, ret))
		answered[[2]string{ret.JID, ret.Minion}] = true
	}
	for _, job := range e.jobs {
		for _, id := range job.Minions {
			if !answered[[2]string{job.JID, id}] {
				answers = append(answers, verdict.Silent(id))
			}
		}
		for _, id := range job.Missing {
			answers = append(answers, verdict.Unknown(id))
		}
	}
	return answers
}

func judgeMinion(req ci.Request, ret wire.Return) ci.Result {
	// The request describes the whole file. One job's function or arguments must not excuse another's return.
	req.Function, req.Args = ret.Function, nil
	r := verdict.Minion(req, ret)
	if isUnverified(r) || r.Status == ci.Passed && r.States == nil && ret.Function == "" {
		overrule(&r, shownFailure(req, ret.Value, ret.Retcode != nil))
	}
	return r
}

func isUnverified(r ci.Result) bool { return r.Reason != nil && r.Reason.Code == ci.CodeUnverified }

// overrule gives a result the reason that shownFailure found, and reports whether there was one.
func overrule(r *ci.Result, shown *ci.Reason) bool {
	if shown == nil {
		return false
	}
	r.Status, r.Reason, r.Tolerated = ci.Failed, shown, false
	if shown.Code == codeSuspect {
		r.Status = ci.NoReturn
	}
	return true
}

func judgeFleet(req ci.Request, answers []ci.Result) (ci.Outcome, []ci.Result) {
	byID := map[string]ci.Result{}
	for _, r := range answers {
		if old, again := byID[r.ID]; !again || severity(r) > severity(old) {
			byID[r.ID] = r
		}
	}
	results := slices.SortedFunc(maps.Values(byID), func(a, b ci.Result) int { return cmp.Compare(a.ID, b.ID) })
	minions := make([]ci.Minion, len(results))
	for i, r := range results {
		minions[i] = r.Minion
	}
	return verdict.Fleet(req, minions), results
}

// severity orders the answers of a minion that the output names more than once. The worst stands.
func severity(r ci.Result) int {
	switch {
	case r.Status == ci.Passed:
		return min(r.Counts.Changed, 1)
	case r.Status == ci.Failed:
		return 5
	case r.Reason != nil && r.Reason.Code == codeSuspect:
		return 4
	case isUnverified(r):
		return 3
	}
	return 2
}

// explainsExitCode reports whether an answer is one for which the salt command exits non-zero.
func explainsExitCode(r ci.Result) bool {
	if r.Reason == nil {
		return r.Retcode == nil && string(r.Return) == "{}" // no states at all, which allow.empty let through
	}
	return (r.Retcode == nil || *r.Retcode != 0) && slices.Contains([]ci.Code{
		ci.CodeStateFailed, ci.CodeRenderError, ci.CodeNoStates, ci.CodeRetcode, ci.CodeReturnFailed, ci.CodeBadReturn, ci.CodeBusy, ci.CodeSilent,
	}, r.Reason.Code)
}

func judgeRunner(req ci.Request, ret wire.Return) (ci.Outcome, []ci.Result) {
	// A runner that raises, or is called wrongly, returns text. One that returns names ran to its end.
	bareNames := ret.Success == nil && isNames(ret.Value)
	if bareNames {
		ret.Success = new(true)
	}
	outcome, results := verdict.Runner(req, ret)
	overruleSteps(req, &outcome, results)
	switch {
	case req.Kind == ci.KindOrchestration && outcome.Status == ci.Error && outcome.Reason.Code == ci.CodeUnverified:
		outcome.Reason = outcome.Reason.Code.Because("Saved output of an orchestration lacks its steps' own jobs, and Salt passes steps that skipped a dead minion. " +
			`Run it with "saltproof run --kind orchestration" for proof, or take Salt's word with --allow-unverified.`)
	case bareNames && outcome.Passed:
		outcome.Warnings = append(outcome.Warnings, "A list of names shows that the runner ran to its end, but not Salt's success flag: full_return (salt-api) keeps that.")
	}
	return outcome, results
}

// overruleSteps searches a runner's or an orchestration's unverified results for failures, and
// carries each that shows into its minion, its step, the steps around that, and the verdict.
func overruleSteps(req ci.Request, o *ci.Outcome, results []ci.Result) {
	overruled, byStep := map[string]ci.Minion{}, map[int][]ci.Minion{}
	for i := range results {
		r := &results[i]
		if isUnverified(*r) && overrule(r, shownFailure(req, gjson.ParseBytes(r.Return), false)) {
			overruled[r.ID] = verdict.Worst(overruled[r.ID], r.Minion)
			overruleStep(o, *r)
		}
		if r.ID != "" {
			byStep[r.Step] = append(byStep[r.Step], r.Minion)
		}
	}
	if len(overruled) == 0 {
		return
	}
	for i, m := range o.Minions {
		o.Minions[i] = verdict.Worst(overruled[m.ID], m)
	}
	for number, minions := range byStep {
		o.Steps[number-1].Summary = ci.Summarize(minions)
	}
	o.Summary = ci.Summarize(o.Minions)
}

func overruleStep(o *ci.Outcome, r ci.Result) {
	stepStatus, runStatus := ci.Failed, ci.Failed
	if r.Status != ci.Failed {
		stepStatus, runStatus = ci.Unverified, ci.Error
	}
	for n := r.Step; n > 0; n = o.Steps[n-1].Parent {
		if step := &o.Steps[n-1]; step.Status != ci.Failed {
			step.Status, step.Reason, step.Tolerated = stepStatus, r.Reason, false
		}
	}
	if o.Status != ci.Failed {
		o.End(runStatus, r.Reason)
	}
}

// relabelSuspects reports suspect returns as unverified. Until the verdict is given they have another
// code, so that allow.unverified does not tolerate them. Minions and steps share their results' reasons.
func relabelSuspects(run *ci.Run, results []ci.Result) {
	reasons := []*ci.Reason{run.Reason}
	for _, r := range results {
		reasons = append(reasons, r.Reason)
	}
	for _, reason := range reasons {
		if reason != nil && reason.Code == codeSuspect {
			reason.Code = ci.CodeUnverified
		}
	}
}
