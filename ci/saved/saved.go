// Package saved judges Salt output that was saved earlier, by the rules of a live run.
package saved

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/document"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// Judge gives the verdict on what salt, salt-call, salt-run or salt-api printed, as JSON or YAML.
// Of the request it uses Test, Expect and Allow; the run's own request also says what the output
// shows to have run. Nothing is masked yet. An error means that there was nothing to judge.
func Judge(data []byte, req ci.Request) (ci.Run, []ci.Result, error) {
	text, err := document.Text(data)
	if err != nil {
		return ci.Run{}, nil, err
	}
	in, err := split(string(text))
	if err != nil {
		return ci.Run{}, nil, err
	}
	var e evidence
	for _, id := range in.silent {
		e.add(wire.Return{Minion: id, Out: "no_return"})
	}
	for _, doc := range in.documents {
		if err := e.read(doc, 0); err != nil {
			return ci.Run{}, nil, err
		}
	}
	if err := e.check(in, req); err != nil {
		return ci.Run{}, nil, err
	}

	run := ci.Run{Request: e.describe(req), JIDs: e.jids()}
	var results []ci.Result
	if len(e.runners) > 0 {
		run.Outcome, results = judgeRunner(run.Request, e.runners[0])
	} else {
		run.Outcome, results = e.judgeMinions(run.Request)
		run.Warnings = append(run.Warnings, e.doubts(in, run)...)
	}
	if run.Reason != nil && slices.ContainsFunc(results, func(r ci.Result) bool { return r.Reason != nil && r.Reason.Code == ci.CodeNotApplied }) {
		run.Warnings = append(run.Warnings, "If this was meant as a dry run, say so with --test.")
	}
	return run, results, nil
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
	case in.isYAML && slices.ContainsFunc(slices.Concat(e.minions, e.runners), func(r wire.Return) bool { return endsInAState(r.Value) }):
		return errors.New("the YAML is cut short inside a state")
	}
	return nil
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
	for _, ret := range slices.Concat(e.minions, e.runners) {
		functions, args = append(functions, ret.Function), append(args, ret.Args.Raw)
		if verdict.IsStates(ret.Value) {
			req.Kind = ci.KindState // so a list or an empty map from another minion is a failure too
		}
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

func (e *evidence) jids() []string {
	jids := []string{}
	for _, job := range e.jobs {
		jids = append(jids, job.JID)
	}
	for _, ret := range slices.Concat(e.minions, e.runners) {
		jids = append(jids, ret.JID)
	}
	return distinct(jids)
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.DeleteFunc(slices.Compact(texts), func(text string) bool { return text == "" })
}

func (e *evidence) judgeMinions(req ci.Request) (ci.Outcome, []ci.Result) {
	byID := map[string]ci.Result{}
	keep := func(r ci.Result) {
		if old, again := byID[r.ID]; !again || severity(r) > severity(old) {
			byID[r.ID] = r
		}
	}
	answered := map[[2]string]bool{}
	for _, ret := range e.minions {
		keep(verdict.Minion(req, ret))
		answered[[2]string{ret.JID, ret.Minion}] = true
	}
	for _, job := range e.jobs {
		for _, id := range job.Minions {
			if !answered[[2]string{job.JID, id}] {
				keep(verdict.Silent(id))
			}
		}
		for _, id := range job.Missing {
			keep(verdict.Unknown(id))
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
		return 4
	case r.Reason != nil && r.Reason.Code == ci.CodeUnverified:
		return 3
	}
	return 2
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
	if in.complaint && run.Summary.Passed == run.Summary.Total {
		warnings = append(warnings, "A line around the data says that minions returned a non-zero exit code, though none here shows it.")
	}
	return warnings
}

// alarming only ever withholds a pass.
var alarming = regexp.MustCompile(`(?i)\b(error|errors|failed|exception|traceback|sls|not found|not available|is running as PID|did not return)\b`)

func judgeRunner(req ci.Request, ret wire.Return) (ci.Outcome, []ci.Result) {
	// A runner that raises, or is called wrongly, returns text. One that returns a list ran to its
	// end, unless the list is a state run's errors that were saved without their minion.
	bareList := ret.Success == nil && ret.Value.IsArray() && !alarming.MatchString(ret.Value.Raw)
	if bareList {
		ret.Success = new(true)
	}
	outcome, results := verdict.Runner(req, ret)
	switch {
	case req.Kind == ci.KindOrchestration && outcome.Status == ci.Error:
		outcome.Reason = outcome.Reason.Code.Because("Saved output of an orchestration lacks its steps' own jobs, and Salt passes steps that skipped a dead minion. " +
			`Run it with "saltproof run --kind orchestration" for proof, or take Salt's word with --allow-unverified.`)
	case req.Kind == ci.KindRunner && outcome.Passed && (len(req.Expect.Minions) > 0 || req.Expect.MinMinions > 0):
		outcome.End(ci.Failed, ci.CodeTooFewMinions.Because("Minions were expected, but this is a runner's return, which has none."))
	case bareList && outcome.Passed:
		outcome.Warnings = append(outcome.Warnings, "A bare list shows that the runner ran to its end, but not Salt's success flag: full_return (salt-api) keeps that.")
	}
	return outcome, results
}
