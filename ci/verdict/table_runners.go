package verdict

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// The table's rows for calls that pass on the return of a function, of a runner or of minions.

var (
	unavailableText = regexp.MustCompile(`^'([^'\n]*)' is not available\.$`)
	exceptionText   = regexp.MustCompile(`^Exception occurred in runner \S+: Traceback `)
	minionErrorText = regexp.MustCompile(`^(The minion function caused an exception: Traceback |ERROR executing '[\w.]+': |Passed invalid arguments to [\w.]+: |'[\w.]+' is not available\.)`)
	noReturnText    = regexp.MustCompile(`^Minion did not return(\. \[|\.?$)`)
)

// within says where in a call's return a reason was found.
func (c call) within(where string, reason *ci.Reason) *ci.Reason {
	if reason == nil || reason.Code == ci.CodeUnverified {
		return reason
	}
	return c.failed("shows a failure on %s: %s", where, reason.Message)
}

// calledFunction reads the runner salt.cmd.
func calledFunction(c call, v wire.Value) *ci.Reason {
	function := c.args.get(0, "fun").Str
	if match := unavailableText.FindStringSubmatch(v.Str); match != nil && (function == "" || function == match[1]) {
		return c.failed("failed: %s", v.Str)
	}
	if function == "" && exceptionText.MatchString(v.Str) { // of saltutil.runner
		return c.failed("failed: %s", v.Str)
	}
	if function == "" && (v.Raw == `""` || v.Num != 0) {
		return ci.CodeUnverified.Because("salt.cmd returned %s, which is how some functions fail, and which function it called is not known. "+
			"Check it by hand, or set allow.unverified.", v.Raw)
	}
	args := c.args
	if _, named := args.keywords["fun"]; !named && len(args.positional) > 0 {
		args.positional = args.positional[1:]
	}
	return c.inner(function, args).judge(v)
}

// calledRunner reads saltutil.runner, which drops the runner's success flag unless it has full_return.
func calledRunner(c call, v wire.Value) *ci.Reason {
	runner := c.inner(c.args.get(0, "name").Str, c.passedOn(1, 2))
	runner.runner = true
	for name, value := range c.args.keywords {
		if name != "name" && name != "arg" && name != "kwarg" {
			runner.args.keywords[name] = value
		}
	}
	ret := wire.Return{Value: v, Success: new(!exceptionText.MatchString(v.Str))}
	if name, full := strings.CutPrefix(v.Get("fun").Str, "runner."); full && v.Get("jid").Exists() {
		ret = wire.ReturnOf(v)
		runner.function, runner.args = name, argumentsOf(ret.Args)
	}
	return judgeRunner(runner, ret)
}

// passedOn gives the arguments that a call holds for another in its own arg and kwarg.
func (c call) passedOn(arg, kwarg int) arguments {
	args := argumentsOf(c.args.get(arg, "arg"), c.args.get(kwarg, "kwarg"))
	args.known = c.args.known
	return args
}

// eachMinion judges a map of minions' answers. A failure outranks a doubt.
func (c call) eachMinion(v wire.Value, judge func(wire.Value) *ci.Reason) (doubt *ci.Reason) {
	if !v.IsObject() {
		return c.failed("gave no minion's answer: %s", wire.Text(v))
	}
	answered := false
	mayBeMissing := ci.CompileGlobs(c.allow.Missing)
	for id, answer := range v.ForEach {
		if saysNoReturn(answer) || c.function == "mine.update" && answer.Type == gjson.False { // as Salt 3006 says it
			if mayBeMissing.Match(id.Str) {
				c.warn(c.name() + " has no answer from " + id.Str + ", which allow.missing tolerates")
				continue
			}
			return c.noReturn(id.Str)
		}
		answered = true
		reason := c.within(id.Str, judge(answer))
		if reason != nil && reason.Code != ci.CodeUnverified {
			return reason
		}
		doubt = cmp.Or(doubt, reason)
	}
	if !answered && !c.allow.Empty {
		return c.failed("has no answer from any minion. If that is intended, set allow.empty.")
	}
	return doubt
}

func saysNoReturn(answer wire.Value) bool {
	return noReturnText.MatchString(answer.Str) || answer.IsObject() && answer.Get("out").Str == "no_return"
}

func (c call) noReturn(id string) *ci.Reason {
	return c.failed("shows that %s did not return: check that its salt-minion runs and reaches the master.", id)
}

// withCode judges a minion's answer that has its retcode beside it.
func (c call) withCode(answer wire.Value) *ci.Reason {
	ret := wire.ReturnOf(answer)
	if flaggedFailure(ret) != nil && !IsStates(ret.Value) {
		return judgeFunction(c, ret)
	}
	return cmp.Or(c.judge(ret.Value), flaggedFailure(ret))
}

// withoutCode judges a minion's bare answer. Salt's own error texts stand in for the lost retcode,
// unless the answer is known to be a command's output.
func (c call) withoutCode(answer wire.Value) *ci.Reason {
	if minionErrorText.MatchString(answer.Str) && !strings.HasPrefix(c.function, "cmd.") {
		return c.failed("failed: %s", answer.Str)
	}
	return c.judge(answer)
}

// publishedWithCodes reads saltutil.cmd, which leaves silent minions out.
func publishedWithCodes(c call, v wire.Value) *ci.Reason {
	if reason := c.eachMinion(v, c.inner(c.args.get(1, "fun").Str, c.passedOn(2, 6)).withCode); reason != nil || isEmpty(v) {
		return reason
	}
	answers, named := v.Map(), strings.Split(wire.TargetOf(c.args.get(0, "tgt"), "list"), ",")
	if !c.args.on("batch") && !slices.ContainsFunc(named, func(id string) bool { return !answers[id].Exists() }) {
		return nil
	}
	return ci.CodeUnverified.Because("saltutil.cmd leaves out the minions that stay silent. Use kind function or salt.function, or set allow.unverified.")
}

func publishedWithoutCodes(c call, v wire.Value) *ci.Reason {
	return cmp.Or(c.eachMinion(v, c.inner(c.args.get(1, "fun").Str, c.passedOn(2, 7)).withoutCode),
		ci.CodeUnverified.Because("%s runs on minions but drops their exit codes and the silent ones. "+
			"Use kind function or salt.function, or set allow.unverified.", c.name()))
}

// updatedMines reads true for a minion that sent its data, and null for one that has none to send.
func updatedMines(c call, v wire.Value) *ci.Reason {
	return c.eachMinion(v, func(answer wire.Value) *ci.Reason {
		if answer.Type == gjson.True || answer.Type == gjson.Null {
			return nil
		}
		return ci.CodeReturnFailed.Because("It answered %s", wire.Text(answer))
	})
}

// withoutOutputter takes off what tells salt-run how to print a map of minions.
func withoutOutputter(v wire.Value) wire.Value {
	if v.Get("outputter").Exists() && v.Get("data").IsObject() {
		return v.Get("data")
	}
	return v
}

func masterStates(c call, v wire.Value) *ci.Reason {
	return c.eachMinion(withoutOutputter(v), func(states wire.Value) *ci.Reason {
		if states.Type == gjson.Number { // a retcode beside the master's id
			return nil
		}
		return innerStateRun(c, states)
	})
}

func lookedUpReturns(c call, v wire.Value) *ci.Reason {
	c.warn("jobs.lookup_jid drops exit codes and, without missing=True, silent minions: kind job has both")
	job := c.inner("", arguments{})
	job.tookMS, job.warnings = 0, new([]string) // the job ran before the call
	if v.Get("outputter").Str == "highstate" {
		job.function = "state.apply"
	}
	return c.eachMinion(withoutOutputter(v), func(answer wire.Value) *ci.Reason {
		if strings.HasPrefix(answer.Get("fun").Str, "runner.") {
			return calledRunner(job, answer)
		}
		return job.withoutCode(answer)
	})
}

// listedJob reads jobs.list_job, and jobs.print_job, which puts the same under the jid.
func listedJob(c call, v wire.Value) *ci.Reason {
	if c.function == "jobs.print_job" {
		v = v.Get("*")
	}
	listed, known := wire.JobOf(v)
	if !known {
		return c.failed("knows no such job.")
	}
	job := c.inner(listed.Function, argumentsOf(listed.Args))
	job.tookMS = 0
	answers := v.Get("Result").Map()
	mayBeMissing := ci.CompileGlobs(c.allow.Missing)
	for _, id := range listed.Minions {
		if !answers[id].Exists() && !listed.IsRunner() && !mayBeMissing.Match(id) {
			return c.noReturn(id)
		}
	}
	return c.eachMinion(v.Get("Result"), func(answer wire.Value) *ci.Reason {
		if listed.IsRunner() {
			return calledRunner(c.inner("", arguments{}), answer.Get("return"))
		}
		return job.withCode(answer)
	})
}

// resultsWithin judges the return of a runner outside the table: its silent minions and its
// state results, at any depth.
func resultsWithin(c call, v wire.Value) *ci.Reason {
	mayBeMissing := ci.CompileGlobs(c.allow.Missing)
	for _, id := range silentWithin(v) {
		if !mayBeMissing.Match(id) {
			return c.noReturn(id)
		}
	}
	return statesWithin(c, "the master", v)
}

// silentWithin names the minions that have a "did not return" row. State results are left to
// their own rule, since a step may tolerate a silent minion.
func silentWithin(v wire.Value) (ids []string) {
	if v.Type != gjson.JSON || !strings.Contains(v.Raw, "return") || IsStates(v) {
		return nil
	}
	for key, value := range v.ForEach {
		switch {
		case !v.IsObject() || !saysNoReturn(value):
			ids = append(ids, silentWithin(value)...)
		case key.Str == "result" && v.Get("pool").IsArray(): // the survey runners group minions by their answer
			ids = append(ids, wire.Strings(v.Get("pool"))...)
		default:
			ids = append(ids, key.Str)
		}
	}
	return ids
}

func statesWithin(c call, where string, v wire.Value) (doubt *ci.Reason) {
	if v.Type != gjson.JSON || !strings.Contains(v.Raw, keySeparator) {
		return nil
	}
	if IsStates(v) {
		return c.within(where, innerStateRun(c, v))
	}
	for key, value := range v.ForEach {
		name := key.Str
		if name == "" || name == "ret" || name == "return" {
			name = where
		}
		reason := statesWithin(c, name, value)
		if reason != nil && reason.Code != ci.CodeUnverified {
			return reason
		}
		doubt = cmp.Or(doubt, reason)
	}
	return doubt
}
