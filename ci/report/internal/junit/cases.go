package junit

import (
	"cmp"
	"encoding/xml"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

const outputLines = 60

// didFail holds the codes for work that ran and failed. Work that did not get so far is an error.
var didFail = []ci.Code{
	ci.CodeStateFailed, ci.CodeRetcode, ci.CodeFalseReturn, ci.CodeChanged, ci.CodeNotIdempotent,
	ci.CodeNotApplied, ci.CodeRunnerFailed, ci.CodeDryRunIgnored, ci.CodeMinionsFailed, ci.CodeStepFailed,
}

// failureElement is the outcome of what did not pass. The body repeats the message, since GitLab shows only the body.
func failureElement(reason *ci.Reason, tolerated bool, title, output string) *outcome {
	body := words.Join("\n", title, clean.Excerpt(output, outputLines))
	if tolerated {
		return &outcome{XMLName: xml.Name{Local: "skipped"}, Message: "Tolerated: " + title, Body: "Tolerated: " + body}
	}
	code, element := cmp.Or(reason, &ci.Reason{}).Code, "error"
	if slices.Contains(didFail, code) {
		element = "failure"
	}
	return &outcome{XMLName: xml.Name{Local: element}, Message: title, Type: clean.Short(string(code)), Body: body}
}

func skipped(why string) *outcome {
	return &outcome{XMLName: xml.Name{Local: "skipped"}, Message: why, Body: why}
}

// addResult adds a case for each state of a result, and one for the result itself where they do
// not tell it all. If folded, the states that passed share one case.
func (s *suite) addResult(r ci.Result, tolerated, folded bool) {
	if r.Status == ci.NotRun {
		why, _ := describe.SplitReason(cmp.Or(r.Reason, ci.CodeBlocked.Because("The run stopped before this minion.")))
		s.add("result", 0, skipped("Not run: "+why))
		return
	}
	var passed int
	var passedMS float64
	for _, state := range r.States {
		switch {
		case state.Status == ci.Failed:
			title, output := describe.StateFailure(state)
			s.add(describe.StateLabel(state), state.DurationMS, failureElement(&ci.Reason{Code: ci.CodeStateFailed}, tolerated, title, output))
		case state.Status != ci.Passed:
			s.add(describe.StateLabel(state), 0, skipped("Not run: "+clean.Short(state.Comment)))
		case folded:
			passed, passedMS = passed+1, passedMS+state.DurationMS
		default:
			s.add(describe.StateLabel(state), state.DurationMS, nil)
		}
	}
	switch {
	case passed > 0:
		s.add("passing states", passedMS, nil)
	case r.Status == ci.Passed && s.Tests == 0 && r.Counts.States > 0:
		s.add("passing states", r.DurationMS, nil)
	case r.Status == ci.Passed && s.Tests == 0:
		s.add("result", r.DurationMS, nil)
	}
	if r.Status != ci.Passed && !describe.StatesExplain(r) {
		title, output := describe.ResultFailure(r)
		s.add("result", 0, failureElement(r.Reason, tolerated, title, output))
	}
}

func (s *suite) addStep(name string, step ci.Step, tolerated bool) {
	var o *outcome
	switch {
	case step.Status == ci.NotRun:
		o = skipped(words.Join(": ", "Not run", describe.StepNote(step)))
	case step.Status != ci.Passed:
		title, rest := describe.SplitReason(describe.StepReason(step))
		o = failureElement(step.Reason, tolerated || step.Tolerated, title, words.Join("\n", rest, describe.StepNote(step)))
	case step.Skipped:
		o = skipped("Its conditions said that it was not needed.")
	case step.Planned:
		o = skipped("The dry run only planned it.")
	}
	s.add(name, step.DurationMS, o)
}
