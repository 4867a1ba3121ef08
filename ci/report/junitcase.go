package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

const junitLines = 60

type suite struct {
	XMLName  xml.Name `xml:"testsuite"`
	Name     string   `xml:"name,attr"`
	Hostname string   `xml:"hostname,attr,omitempty"`
	Tests    int      `xml:"tests,attr"`
	Failures int      `xml:"failures,attr"`
	Errors   int      `xml:"errors,attr"`
	Skipped  int      `xml:"skipped,attr"`
	Time     string   `xml:"time,attr"`

	Properties *properties `xml:"properties"`

	Cases  []testCase `xml:"testcase"`
	Output string     `xml:"system-out,omitempty"`

	class string
	names unique
	ms    float64
}

type testCase struct {
	Class   string `xml:"classname,attr"`
	Name    string `xml:"name,attr"`
	Time    string `xml:"time,attr"`
	Outcome *outcome
}

// outcome is a case's failure, error or skipped element.
type outcome struct {
	XMLName xml.Name
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Body    string `xml:",chardata"`
}

// unique numbers repeated names, which GitLab would collapse into one case.
type unique map[string]int

func (u unique) of(name string) string {
	for u[name]++; u[name] > 1; u[name]++ {
		name = fmt.Sprintf("%s #%d", name, u[name])
	}
	return name
}

func (s *suite) add(name string, ms float64, o *outcome) {
	s.Cases = append(s.Cases, testCase{s.class, s.names.of(name), seconds(ms), o})
	s.Tests++
	s.ms += ms
	s.Time = seconds(s.ms)
	switch {
	case o == nil:
	case o.XMLName.Local == "failure":
		s.Failures++
	case o.XMLName.Local == "error":
		s.Errors++
	default:
		s.Skipped++
	}
}

func (s *suite) red() bool { return s.Failures+s.Errors > 0 }

func seconds(ms float64) string { return fmt.Sprintf("%.3f", max(0, ms)/1000) }

// didFail holds the codes for work that ran and failed. Work that did not get so far is an error.
var didFail = []ci.Code{
	ci.CodeStateFailed, ci.CodeRetcode, ci.CodeFalseReturn, ci.CodeChanged, ci.CodeNotIdempotent,
	ci.CodeNotApplied, ci.CodeRunnerFailed, ci.CodeDryRunIgnored, ci.CodeMinionsFailed, ci.CodeStepFailed,
}

// failureElement is the outcome of what did not pass. The body repeats the message, since GitLab shows only the body.
func failureElement(reason *ci.Reason, tolerated bool, title, output string) *outcome {
	body := joined("\n", title, excerpt(output, junitLines))
	if tolerated {
		return &outcome{XMLName: xml.Name{Local: "skipped"}, Message: "Tolerated: " + title, Body: "Tolerated: " + body}
	}
	code, element := cmp.Or(reason, &ci.Reason{}).Code, "error"
	if slices.Contains(didFail, code) {
		element = "failure"
	}
	return &outcome{XMLName: xml.Name{Local: element}, Message: title, Type: short(string(code)), Body: body}
}

func skipped(why string) *outcome {
	return &outcome{XMLName: xml.Name{Local: "skipped"}, Message: why, Body: why}
}

// addResult adds a case for each state of a result, and one for the result itself where they do
// not tell it all. If folded, the states that passed share one case.
func (s *suite) addResult(r ci.Result, tolerated, folded bool) {
	if r.Status == ci.NotRun {
		why, _ := reasonText(cmp.Or(r.Reason, ci.CodeBlocked.Because("The run stopped before this minion.")))
		s.add("result", 0, skipped("Not run: "+why))
		return
	}
	var passed int
	var passedMS float64
	for _, state := range r.States {
		switch {
		case state.Status == ci.Failed:
			title, output := stateFailure(state)
			s.add(label(state), state.DurationMS, failureElement(&ci.Reason{Code: ci.CodeStateFailed}, tolerated, title, output))
		case state.Status != ci.Passed:
			s.add(label(state), 0, skipped("Not run: "+short(state.Comment)))
		case folded:
			passed, passedMS = passed+1, passedMS+state.DurationMS
		default:
			s.add(label(state), state.DurationMS, nil)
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
	if r.Status != ci.Passed && !statesExplain(r) {
		title, output := resultFailure(r)
		s.add("result", 0, failureElement(r.Reason, tolerated, title, output))
	}
}

func (s *suite) addStep(name string, step ci.Step, tolerated bool) {
	var o *outcome
	switch {
	case step.Status == ci.NotRun:
		o = skipped(joined(": ", "Not run", stepNote(step)))
	case step.Status != ci.Passed:
		title, rest := reasonText(stepReason(step))
		o = failureElement(step.Reason, tolerated || step.Tolerated, title, joined("\n", rest, stepNote(step)))
	case step.Skipped:
		o = skipped("Its conditions said that it was not needed.")
	case step.Planned:
		o = skipped("The dry run only planned it.")
	}
	s.add(name, step.DurationMS, o)
}

// className joins names with dots. Jenkins splits there, so the names' own dots are replaced.
func className(names ...string) string {
	names = filled(names)
	for i, name := range names {
		names[i] = strings.ReplaceAll(short(name), ".", "_")
	}
	return strings.Join(names, ".")
}
