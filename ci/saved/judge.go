package saved

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// judged is a masked result whose detail is made again when it is asked for.
type judged struct {
	ci.Result
	detail       func() ci.Detail // nil if Result has it
	explainsExit bool             // see explainsExitCode
}

func resultsOf(all []judged) ci.Results {
	return func(detailed func(ci.Result) bool) iter.Seq2[ci.Result, error] {
		return func(yield func(ci.Result, error) bool) {
			for _, r := range all {
				if detailed != nil && !detailed(r.Result) {
					r.Detail = ci.Detail{}
				} else if r.detail != nil {
					r.Detail = r.detail()
				}
				if !yield(r.Result, nil) {
					return
				}
			}
		}
	}
}

// judgeAnswers gives a result for each return, and for each minion that a job lists and that gave none.
func (e *evidence) judgeAnswers(req ci.Request, maskResult func(*ci.Result)) (answers []judged) {
	absent := func(r ci.Result) { answers = append(answers, judged{Result: r, explainsExit: explainsExitCode(r)}) }
	answered := map[[2]string]bool{}
	for i := range e.minions {
		a := &e.minions[i]
		r := judgeMinion(req, a.unpack())
		explainsExit := explainsExitCode(r)
		maskResult(&r)
		r.Detail = ci.Detail{}
		answers = append(answers, judged{r, func() ci.Detail {
			whole := judgeMinion(req, a.unpack())
			maskResult(&whole)
			return whole.Detail
		}, explainsExit})
		answered[[2]string{a.JID, a.Minion}] = true
	}
	for _, job := range e.jobs {
		for _, id := range job.Minions {
			if !answered[[2]string{job.JID, id}] {
				absent(verdict.Silent(id))
			}
		}
		for _, id := range job.Missing {
			absent(verdict.Unknown(id))
		}
	}
	return answers
}

func judgeMinion(req ci.Request, ret wire.Return) ci.Result {
	// The request describes the whole file. One job's function or arguments must not excuse another's return.
	req.Function, req.Args = ret.Function, nil
	r := verdict.Minion(req, ret)
	if isUnverified(r) || r.Status == ci.Passed && r.States == nil && ret.Function == "" {
		overrule(&r, searchForFailure(req, ret.Value, ret.Retcode != nil))
	}
	return r
}

func isUnverified(r ci.Result) bool { return r.ReasonCode() == ci.CodeUnverified }

// overrule gives a result the reason that searchForFailure found, and reports whether there was one.
func overrule(r *ci.Result, shown *ci.Reason) bool {
	if shown == nil {
		return false
	}
	r.Status, r.Reason = ci.Failed, shown
	r.Tolerate("")
	if shown.Code == codeSuspect {
		r.Status = ci.NoReturn
	}
	return true
}

func judgeFleet(req ci.Request, answers []judged) (ci.Outcome, []judged) {
	byID := map[string]judged{}
	for _, r := range answers {
		if old, again := byID[r.ID]; !again || severity(r.Result) > severity(old.Result) {
			byID[r.ID] = r
		}
	}
	results := slices.SortedFunc(maps.Values(byID), func(a, b judged) int { return cmp.Compare(a.ID, b.ID) })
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
	case r.ReasonCode() == codeSuspect:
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

// judgeOnMaster keeps the results whole: they all come from one document, which has a limit.
func judgeOnMaster(req ci.Request, ret wire.Return, maskResult func(*ci.Result)) (outcome ci.Outcome, all []judged) {
	outcome, results := judgeRunner(req, ret)
	for _, r := range results {
		maskResult(&r)
		all = append(all, judged{Result: r})
	}
	return outcome, all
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
		if isUnverified(*r) && overrule(r, searchForFailure(req, gjson.ParseBytes(r.Return), false)) {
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
// code, so that allow.unverified does not tolerate them.
func relabelSuspects(run *ci.Run, results []judged) {
	reasons := []*ci.Reason{run.Reason}
	for _, r := range results {
		reasons = append(reasons, r.Reason)
	}
	for _, m := range run.Minions {
		reasons = append(reasons, m.Reason)
	}
	for _, s := range run.Steps {
		reasons = append(reasons, s.Reason)
	}
	for _, reason := range reasons {
		if reason != nil && reason.Code == codeSuspect {
			reason.Code = ci.CodeUnverified
		}
	}
}
