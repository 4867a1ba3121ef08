package verdict

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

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
	name := cmp.Or(req.Function, strings.TrimPrefix(ret.Function, "runner."), "the runner")
	result := masterResult(1, ret.Value, judgeRunner(req, name, ret))
	result.JID, result.Retcode = ret.JID, ret.Retcode
	step := ci.Step{Number: 1, ID: name, Function: "runner", Status: result.Status, Reason: result.Reason}
	if unverified(result.Minion) {
		step.Status, step.Tolerated, result.Tolerated = ci.Unverified, req.Allow.Unverified, req.Allow.Unverified
	}
	o := ci.Outcome{Minions: []ci.Minion{}, Steps: []ci.Step{step}, Warnings: []string{}}
	switch {
	case step.Status == ci.Passed || step.Tolerated:
		o.End(ci.Passed, nil)
	case step.Status == ci.Unverified:
		o.End(ci.Error, step.Reason)
	default:
		o.End(ci.Failed, step.Reason)
	}
	return o, []ci.Result{result}
}

func judgeRunner(req ci.Request, name string, ret wire.Return) *ci.Reason {
	switch {
	case objection(ret) != nil || usageText.MatchString(ret.Value.Str):
		return ci.CodeRunnerFailed.Because("%s failed: %s", name, strings.TrimSpace(wire.Text(ret.Value)))
	case isPlaceholder(ret.Value):
		return ci.CodeBadReturn.Because("%s gave a placeholder, not a result: %s", name, ret.Value.Raw)
	case ret.Value.Type == gjson.False && !req.Allow.FalseReturn:
		return ci.CodeFalseReturn.Because("%s returned false. If that is a good answer, set allow.false_return.", name)
	case ret.Success == nil:
		return ci.CodeUnverified.Because("The return of %s came without Salt's success flag, so it proves nothing. "+
			"Salt keeps the flag with full_return (salt-api) or in jobs.list_job.", name)
	case name == "salt.execute":
		return ci.CodeUnverified.Because("salt.execute runs on minions but drops their exit codes and the silent ones. " +
			"Use kind function or salt.function, or set allow.unverified.")
	}
	return nil
}

// masterResult records what a runner returned.
func masterResult(step int, value wire.Value, reason *ci.Reason) ci.Result {
	r := ci.Result{Minion: ci.Minion{Status: ci.Passed, Reason: reason}, Step: step}
	r.Return = json.RawMessage(value.Raw)
	if unverified(r.Minion) {
		r.Status = ci.NoReturn
	} else if reason != nil {
		r.Status = ci.Failed
	}
	return r
}
