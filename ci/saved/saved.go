// Package saved judges Salt output that was saved earlier, by the rules of a live run.
package saved

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// Judge gives the verdict on what salt, salt-call, salt-run or salt-api printed, as JSON or YAML.
// Of the request it uses Test, Expect and Allow; the run's own request also says what the output
// shows to have run. Nothing is masked yet. An error means that there was nothing to judge.
func Judge(data []byte, req ci.Request) (ci.Run, []ci.Result, error) {
	run, results, err := judge(bytes.NewReader(data), math.MaxInt/2, req, func(ci.Request) func(*ci.Result) { return func(*ci.Result) {} })
	if err != nil {
		return ci.Run{}, nil, err
	}
	var all []ci.Result
	for r := range results(nil) { // they are in memory, and give no error
		all = append(all, r)
	}
	return run, all, nil
}

// Read is Judge for output of any size, and masks all that it gives. One JSON document may have
// limit bytes, and so may all the text that is not JSON.
func Read(file io.Reader, limit int, req ci.Request, patterns []*regexp.Regexp) (ci.Run, ci.Results, error) {
	var masker *mask.Masker
	run, results, err := judge(file, limit, req, func(described ci.Request) func(*ci.Result) {
		masker = mask.New(patterns, described)
		return masker.Result
	})
	if err != nil {
		return ci.Run{}, nil, err
	}
	run.Request = masker.Request(run.Request)
	masker.Outcome(&run.Outcome)
	return run, results, nil
}

// judge calls maskFor once the whole request is known, and passes each result through what that gives.
func judge(file io.Reader, limit int, req ci.Request, maskFor func(ci.Request) func(*ci.Result)) (ci.Run, ci.Results, error) {
	var e evidence
	in, err := split(file, limit, func(document wire.Value) error { return e.read(document, 0) })
	if err != nil {
		return ci.Run{}, nil, err
	}
	for _, id := range in.silent {
		e.add(wire.Return{Minion: id, Out: "no_return"})
	}
	e.empty = e.empty || in.noMatch && len(e.runners) == 0 // salt-run prints that line for a step too, which is judged as a step
	if err := e.check(in, req); err != nil {
		return ci.Run{}, nil, err
	}

	e.fillCalls()
	run := ci.Run{Request: e.describe(req), JIDs: e.jids()}
	maskResult := maskFor(run.Request)
	var answers, results []judged
	if len(e.runners) > 0 {
		run.Outcome, results = judgeOnMaster(run.Request, e.runners[0], maskResult)
	} else {
		answers = e.judgeAnswers(run.Request, maskResult)
		run.Outcome, results = judgeFleet(run.Request, answers)
	}
	if line := in.unexplained(answers); line != "" && run.Status != ci.Failed {
		run.End(ci.Failed, ci.CodeRetcode.Because("A Salt command failed, though no return here shows how. It printed").Quoting(line))
	}
	if len(e.runners) == 0 {
		run.Warnings = append(run.Warnings, e.doubts(in, run)...)
	}
	if run.Reason != nil && slices.ContainsFunc(results, func(r judged) bool { return r.Reason != nil && r.Reason.Code == ci.CodeNotApplied }) {
		run.Warnings = append(run.Warnings, "If this was meant as a dry run, say so with --test.")
	}
	relabelSuspects(&run, results)
	return run, resultsOf(results), nil
}

func (e *evidence) check(in input, req ci.Request) error {
	returns := len(e.minions) + len(e.runners)
	switch {
	case len(e.runners) > 0 && returns > 1:
		return errors.New("it holds a runner's or an orchestration's return among others: judge each from a file of its own")
	case returns > 0 && e.empty && !req.Allow.Empty:
		return errors.New("it holds several commands' output, and one of them reached no minion: judge each from a file of its own")
	case returns == 0 && e.started:
		return errors.New("it only says that a job was started: save /jobs/JID once the job has ended")
	case returns == 0 && len(e.jobs) == 0 && !e.empty:
		return errors.New("it holds no return from Salt as JSON or YAML: save the output with --out=json")
	case len(e.runners) == 0 && slices.ContainsFunc(e.jobs, wire.Job.IsRunner):
		return errors.New("the runner had not returned yet")
	case in.isYAML && (slices.ContainsFunc(e.minions, func(a answer) bool { return a.cutIfYAML }) || len(e.runners) > 0 && endsInAState(e.runners[0].Value)):
		return errors.New("the YAML is cut short inside a state")
	}
	return nil
}

// unexplained gives a line by which a Salt command said that it failed, unless failures among the
// answers account for all such lines. Those failures may be tolerated ones.
func (in input) unexplained(answers []judged) string {
	failures := len(slices.DeleteFunc(slices.Clone(answers), func(r judged) bool { return !r.explainsExit }))
	for _, line := range in.complaints {
		if failures--; failures < 0 || line != minionsFailed {
			return line
		}
	}
	return ""
}

// fillCalls gives each return the function and arguments of its job, where it lacks its own.
func (e *evidence) fillCalls() {
	jobs := map[string]wire.Job{}
	for _, job := range e.jobs {
		if job.JID != "" && job.Function != "" {
			jobs[job.JID] = job
		}
	}
	for i := range e.minions {
		ret := &e.minions[i]
		if ret.Function == "" {
			ret.Function = jobs[ret.JID].Function
		}
		if !ret.Args.Exists() {
			ret.Args = jobs[ret.JID].Args
		}
	}
}

// endsInAState finds the one trace that a cut leaves in YAML. Salt sorts a state's keys, and gives
// a start_time to each state that has a duration.
func endsInAState(v wire.Value) bool {
	if verdict.IsOrchestration(v) {
		v = v.Get("data.*")
	}
	return verdict.IsStates(v) && slices.ContainsFunc(membersOf(v), func(m member) bool {
		return m.value.Get("duration").Exists() && m.value.Get("start_time").String() == ""
	})
}

// describe fills in the request from the output. The arguments are there so that masking learns their secrets.
func (e *evidence) describe(req ci.Request) ci.Request {
	req.Kind = ci.KindFunction
	var args, functions []string
	for _, job := range e.jobs {
		functions, args = append(functions, job.Function), append(args, job.Args.Raw)
	}
	for _, ret := range e.returns() {
		functions, args = append(functions, ret.Function), append(args, ret.Args.Raw)
	}
	if slices.ContainsFunc(e.minions, func(a answer) bool { return a.isStates }) || len(e.runners) > 0 && verdict.IsStates(e.runners[0].Value) {
		req.Kind = ci.KindState // so a list or an empty map from another minion is a failure too
	}
	if functions = distinct(functions); len(functions) == 1 && req.Kind == ci.KindFunction {
		req.Function = strings.TrimPrefix(functions[0], "runner.")
	}
	for _, raw := range distinct(args) {
		var decoded []any
		decoder := json.NewDecoder(strings.NewReader(raw))
		decoder.UseNumber()
		_ = decoder.Decode(&decoded) // what is not a list holds no arguments
		req.Args = append(req.Args, decoded...)
	}
	switch {
	case len(e.runners) == 0:
	case verdict.IsOrchestration(e.runners[0].Value):
		req.Kind, req.Function = ci.KindOrchestration, ""
	default:
		req.Kind = ci.KindRunner
	}
	return req
}

// returns gives the runners' returns, and the minions' without their values.
func (e *evidence) returns() []wire.Return {
	all := slices.Clone(e.runners)
	for _, a := range e.minions {
		all = append(all, a.Return)
	}
	return all
}

func (e *evidence) jids() []string {
	jids := []string{}
	for _, job := range e.jobs {
		jids = append(jids, job.JID)
	}
	for _, ret := range e.returns() {
		jids = append(jids, ret.JID)
	}
	return distinct(jids)
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.DeleteFunc(slices.Compact(texts), func(text string) bool { return text == "" })
}

// doubts says what the output cannot show.
func (e *evidence) doubts(in input, run ci.Run) (warnings []string) {
	var ids []string
	for _, ret := range e.minions {
		ids = append(ids, ret.Minion)
	}
	if len(distinct(ids)) < len(e.minions) {
		warnings = append(warnings, "Some minions answer more than once; the worst answer of each is shown.")
	}
	if !run.Passed {
		return warnings
	}
	expect := run.Request.Expect
	listed := slices.ContainsFunc(e.jobs, func(job wire.Job) bool { return len(job.Minions) > 0 })
	if !listed && len(expect.Minions) == 0 && expect.MinMinions == 0 && !e.local {
		warnings = append(warnings, "This output does not list the minions that were targeted, and Salt may leave a silent one out: name them with --expect-minions.")
	}
	if in.isYAML {
		warnings = append(warnings, "YAML has no end mark, so a file cut between two states looks whole: prefer --out=json.")
	}
	if len(in.complaints) > 0 && slices.ContainsFunc(run.Minions, func(m ci.Minion) bool { return m.Reason != nil && m.Reason.Code == ci.CodeUnverified }) {
		warnings = append(warnings, "Salt says that a minion failed. A tolerated minion accounts for that, but one whose exit code is missing may have failed too.")
	}
	return warnings
}
