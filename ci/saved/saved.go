// Package saved judges Salt output that was saved earlier, by the rules of a live run.
//
// split.go cuts the output into JSON or YAML documents, and shapes.go takes Salt's wrappers off each.
// describe.go works out what was run. judge.go has ci/verdict judge the returns, and where one lacks its
// exit code or its function's name, failuresearch.go looks inside it for a failure.
package saved

import (
	"bytes"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// Judge gives the verdict on what salt, salt-call, salt-run or salt-api printed, as JSON or YAML.
// Of the request it uses Test, Expect and Allow; the run's own request also says what the output
// shows to have run. Nothing is masked yet. An error means that there was nothing to judge.
func Judge(data []byte, req ci.Request) (ci.Run, []ci.Result, error) {
	const noLimit = math.MaxInt / 2 // the reader adds to its limit, which must not overflow
	noMasking := func(ci.Request) func(*ci.Result) { return func(*ci.Result) {} }
	run, results, err := judge(bytes.NewReader(data), noLimit, req, noMasking)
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
	if line := in.unexplainedComplaint(answers); line != "" && run.Status != ci.Failed {
		run.End(ci.Failed, ci.CodeRetcode.Because("A Salt command failed, though no return here shows how. It printed").Quoting(line))
	}
	if len(e.runners) == 0 {
		run.Warnings = append(run.Warnings, e.warnings(in, run)...)
	}
	if run.Reason != nil && slices.ContainsFunc(results, func(r judged) bool { return r.ReasonCode() == ci.CodeNotApplied }) {
		run.Warnings = append(run.Warnings, "If this was meant as a dry run, say so with --test.")
	}
	relabelSuspects(&run, results)
	return run, resultsOf(results), nil
}

// check refuses output that cannot be given one verdict.
func (e *evidence) check(in otherLines, req ci.Request) error {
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

// unexplainedComplaint gives a line by which a Salt command said that it failed, unless failures among the
// answers account for all such lines. Those failures may be tolerated ones.
func (in otherLines) unexplainedComplaint(answers []judged) string {
	failures := len(slices.DeleteFunc(slices.Clone(answers), func(r judged) bool { return !r.explainsExit }))
	for i, line := range in.complaints {
		// Each failure accounts for one line that says that minions failed, and for no other.
		if line != minionsFailed || i >= failures {
			return line
		}
	}
	return ""
}

// warnings gives the warnings about what the output cannot show.
func (e *evidence) warnings(in otherLines, run ci.Run) (warnings []string) {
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
	if len(in.complaints) > 0 && slices.ContainsFunc(run.Minions, func(m ci.Minion) bool { return m.ReasonCode() == ci.CodeUnverified }) {
		warnings = append(warnings, "Salt says that a minion failed. A tolerated minion accounts for that, but one whose exit code is missing may have failed too.")
	}
	return warnings
}
