package report_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/e2e/recorded"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// withReasons gives a copy of a run without rollback and finally, in which every reason is changed.
func (f fixture) withReasons(change func(ci.Reason) *ci.Reason) fixture {
	f.results, f.run.Minions, f.run.Steps = slices.Clone(f.results), slices.Clone(f.run.Minions), slices.Clone(f.run.Steps)
	reasons := []**ci.Reason{&f.run.Reason}
	for i := range f.results {
		reasons = append(reasons, &f.results[i].Reason)
	}
	for i := range f.run.Minions {
		reasons = append(reasons, &f.run.Minions[i].Reason)
	}
	for i := range f.run.Steps {
		reasons = append(reasons, &f.run.Steps[i].Reason)
	}
	for _, reason := range reasons {
		if *reason != nil {
			*reason = change(**reason)
		}
	}
	return f
}

// reworded replaces saltproof's own words: each reason's lead or else its first line, and why a step was
// overruled. Words that were the same stay so, as identical failures are shown once.
func (f fixture) reworded(ending string) fixture {
	var seen []string
	words := func(old string) string {
		if old = regexp.MustCompile(`\d+`).ReplaceAllString(old, ""); !slices.Contains(seen, old) {
			seen = append(seen, old)
		}
		return fmt.Sprintf("Wording %c%s", 'A'+slices.Index(seen, old), ending)
	}
	f = f.withReasons(func(r ci.Reason) *ci.Reason {
		if output, quoted := r.Output(); quoted {
			return r.Code.Because("%s", words(r.Lead)).Quoting(output)
		}
		first, _, _ := strings.Cut(r.Message, "\n")
		r.Message = words(first) + r.Message[len(first):]
		return &r
	})
	for i, s := range f.run.Steps {
		if s.Overruled != "" {
			f.run.Steps[i].Overruled = words(s.Overruled)
		}
	}
	return f
}

// layoutOf keeps of a text report each line's indentation and its heading in capitals.
func layoutOf(text string) []string {
	return regexp.MustCompile(`(?m)^ *([A-Z]{2,})?`).FindAllString(text, -1)
}

func TestRewordingAMessageChangesNoLayout(t *testing.T) {
	const marks = ": with a colon. And a second sentence, same cause"
	for _, r := range recorded.All() {
		var f fixture
		if f.run, f.results = r.Run(); f.run.Passed && f.run.Summary.Tolerated == 0 {
			continue
		}
		t.Run(r.Salt+"/"+r.Name, func(t *testing.T) {
			plain, marked := f.reworded(""), f.reworded(marks)
			if diff := cmp.Diff(layoutOf(f.as(t, report.Text)), layoutOf(plain.as(t, report.Text))); diff != "" {
				t.Errorf("the layout differs:\n%s\n%s", f.as(t, report.Text), plain.as(t, report.Text))
			}
			for _, format := range []string{"txt", "md", "xml", "html"} {
				if diff := cmp.Diff(plain.as(t, renderers[format]), strings.ReplaceAll(marked.as(t, renderers[format]), marks, "")); diff != "" {
					t.Errorf("punctuation changes the %s:\n%s", format, diff)
				}
			}
		})
	}
}

func TestRenamingStagesChangesNoLayout(t *testing.T) {
	for _, build := range []func() fixture{rollout, rolledBack, oneIsDown, staleFiles} {
		f, renamed := build(), build()
		for i, s := range renamed.run.Stages {
			renamed.run.Stages[i].Name, renamed.run.Stages[i].Wave = strings.ToTitle(s.Name), strings.ToTitle(s.Wave)
		}
		if diff := cmp.Diff(strings.ToLower(f.as(t, report.Text)), strings.ToLower(renamed.as(t, report.Text))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestTheCanaryIsNotFoldedWithTheWaves(t *testing.T) {
	f := runOf(stateRequest(), applied("web1", changed("config")))
	f.run.Request.Canary, f.run.Stages = ci.Amount{N: 1}, []ci.Stage{{Name: "canary", Status: ci.Passed, Minions: 1}}
	for i := range 20 {
		f.run.Stages = append(f.run.Stages, ci.Stage{Name: fmt.Sprint("wave ", i+1), Status: ci.Passed, Minions: 2})
	}
	wantAll(t, f.as(t, report.Text), "canary             passed  1 minion\n  wave 1 to wave 20  passed  40 minions")
}

func TestReasonsWithoutFactsAreShownWhole(t *testing.T) {
	for _, r := range recorded.All() {
		var f fixture
		if f.run, f.results = r.Run(); f.run.Passed {
			continue
		}
		old := f.withReasons(func(r ci.Reason) *ci.Reason { return r.Code.Because("%s", r.Message) })
		text := old.as(t, report.Text)
		wantAll(t, text, r.Says...)
		if faults := junitFaults(t, old); len(faults) > 0 || len(causesOf(t, old)) < len(causesOf(t, f)) {
			t.Errorf("%s has lost a cause, or has the faults %q:\n%s", r.Name, faults, text)
		}
	}
}

func TestAToleranceWithoutARecordIsNotDenied(t *testing.T) {
	f := tolerant()
	for i := range f.run.Minions {
		f.run.Minions[i].ToleratedBy = ""
	}
	wantAll(t, f.as(t, report.Text), "ALLOWED  allow.missing laptop*\nALLOWED  allow.failures 25%\n", "tolerated 2, with no record of the rule: laptop7 web2")
}

func TestWhatOneStepToleratedIsToldThoughALaterStepFailedThere(t *testing.T) {
	first := inStep(1, silent("web1"))
	first.Tolerate(ci.ToleranceMissing)
	f := orchestration([]ci.Step{{ID: "drain", Status: ci.Passed}, {ID: "update", Status: ci.Failed}}, inStep(2, applied("web1", command("unpack", 2, "full"))), first)
	f.run.Request.Allow.Missing = []string{"web*"}
	wantAll(t, f.as(t, report.Text), "allow.missing web*: tolerated 1: web1")
}

func TestOnlyTheRefusedChangesAreListed(t *testing.T) {
	req := stateRequest()
	req.Expect = ci.Expect{NoChanges: true, IgnoreChanges: []string{"state"}} // which is also a word of the message
	value, err := wire.Parse([]byte(`{"cmd_|-state_|-x_|-run": {"result": true, "changes": {"pid": 1}, "comment": "always"},
		"file_|-config_|-x_|-managed": {"result": true, "changes": {"mode": "0644"}, "comment": "drifted"}}`))
	if err != nil {
		t.Fatal(err)
	}
	causes := causesOf(t, judged(req, verdict.Minion(req, wire.Return{Minion: "web1", Value: value, Retcode: new(0)})))
	if len(causes) != 1 || causes[0].Detail != "config (file.managed): drifted" {
		t.Errorf("got %+v", causes)
	}
}

func TestARunningStepIsNotNamedAfterItsFunction(t *testing.T) {
	r := recorded.Get("orch-every-kind")
	var f fixture
	f.run.Request = r.Parsed()
	trace := verdict.NewTrace(f.run.Request, r.JID)
	for _, event := range r.Events() {
		trace.Observe(event)
	}
	f.run.Outcome, f.results = trace.Progress()
	f.run.Status, f.run.Request.Allow.Missing = ci.Running, []string{"db*"}
	for _, format := range []string{"txt", "md", "xml", "html"} {
		wantAll(t, f.as(t, renderers[format]), "(calls test.true on front)")
	}
	wantAll(t, f.as(t, report.Text), "allow.missing db*: applied when the orchestration ends")
	if f.run, f.results = r.Run(); strings.Contains(f.as(t, report.Text), "(calls") {
		t.Errorf("a step has no id after the end:\n%s", f.as(t, report.Text))
	}
}

func TestWhateverIsToleratedNamesItsRule(t *testing.T) {
	seen := map[ci.Tolerance]bool{}
	for _, r := range recorded.All() {
		run, results := r.Run()
		for _, result := range results {
			run.Minions = append(run.Minions, result.Minion)
		}
		for _, m := range run.Minions {
			if seen[m.ToleratedBy] = true; m.Tolerated != (m.ToleratedBy != "") {
				t.Errorf("%s: %+v", r.Name, m)
			}
		}
	}
	if !seen[ci.ToleranceFailures] || !seen[ci.ToleranceStep] {
		t.Errorf("the recordings show only %v", seen)
	}
	req := stateRequest()
	req.Allow = ci.Allow{Missing: []string{"laptop*"}, Failures: ci.Amount{N: 1}, Unverified: true}
	f := judged(req, silent("laptop1"), applied("laptop2", command("migrate", 1, "full")), unverified().results[1], applied("web1", unchanged("nginx")))
	wantAll(t, f.as(t, report.Text), "allow.missing laptop*: tolerated 1: laptop1", "allow.failures 1: tolerated 1: laptop2", "allow.unverified: tolerated 1: web2")
}
