package verdict

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// usageText is what Salt answers, as a success, when a runner is given wrong arguments.
var usageText = regexp.MustCompile(`^\s*Passed invalid arguments(?s:.*)\nUsage:`)

// Runner judges a runner's return, as a run of one step.
func Runner(req ci.Request, ret wire.Return) (ci.Outcome, []ci.Result) {
	if IsOrchestration(ret.Value) {
		return Orchestration(req, ret, nil)
	}
	var warnings []string
	c := newCall(req, ret, &warnings)
	c.runner, c.expected = true, req.Expect.Returns
	name := cmp.Or(c.function, "the runner")
	result := masterResult(1, ret.Value, judgeRunner(c, ret))
	result.Warnings = warnings
	result.JID, result.Retcode = ret.JID, ret.Retcode
	step := ci.Step{Number: 1, ID: name, Function: "runner", Status: result.Status, Reason: result.Reason}
	if isUnverified(result.Minion) {
		markUnverified(req, &step, &result)
	}
	minions := withExpected(ci.Request{Expect: req.Expect}, nil)
	o := ci.Outcome{Minions: minions, Summary: ci.Summarize(minions), Steps: []ci.Step{step}, Warnings: []string{}}
	switch {
	case step.Status == ci.Failed:
		o.End(ci.Failed, step.Reason)
	case len(minions) > 0 || req.Expect.MinMinions > 0:
		o.End(ci.Failed, ci.CodeTooFewMinions.Because("Minions were expected, but this is a runner's return, which has none."))
	case step.Status == ci.Passed || step.Tolerated:
		o.End(ci.Passed, nil)
	default:
		o.End(ci.Error, step.Reason)
	}
	return o, []ci.Result{result}
}

func judgeRunner(c call, ret wire.Return) *ci.Reason {
	switch {
	case flaggedFailure(ret) != nil || usageText.MatchString(ret.Value.Str):
		return ci.CodeRunnerFailed.Because("%s failed", c.name()).Quoting(strings.TrimSpace(wire.Text(ret.Value)))
	case isPlaceholder(ret.Value):
		return ci.CodeBadReturn.Because("%s gave a placeholder, not a result: %s", c.name(), ret.Value.Raw)
	case ret.Success != nil:
		return c.judge(ret.Value)
	}
	c.warnings = new([]string) // the return can still show a failure, but cannot pass
	return cmp.Or(c.judge(ret.Value), ci.CodeUnverified.Because("The return of %s came without Salt's success flag, so it proves nothing. "+
		"Salt keeps the flag with full_return (salt-api) or in jobs.list_job.", cmp.Or(c.function, "the runner")))
}

// markUnverified is for a step whose runner's return proves nothing.
func markUnverified(req ci.Request, step *ci.Step, result *ci.Result) {
	if step.Status, step.Tolerated = ci.Unverified, req.Allow.Unverified; step.Tolerated {
		result.Tolerate(ci.ToleranceUnverified)
	}
}

// masterResult records what a runner returned.
func masterResult(step int, value wire.Value, reason *ci.Reason) ci.Result {
	r := ci.Result{Minion: ci.Minion{Status: ci.Passed, Reason: reason}, Step: step}
	r.Return = json.RawMessage(value.Raw)
	if isUnverified(r.Minion) {
		r.Status = ci.NoReturn
	} else if reason != nil {
		r.Status = ci.Failed
	}
	return r
}
