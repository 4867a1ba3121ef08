package report_test

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
	"github.com/saltproof/saltproof/ci/verdict"
)

// What one place in a report says must agree with the others.

var forPeople = map[string]renderer{"txt": report.Text, "md": report.Markdown, "html": report.HTML}

// failingIn gives a run in which web1 passed the work, and then failed in a rollback, in finally or in a stage.
func failingIn(place string) fixture {
	f, later := runOf(stateRequest(), applied("web1", changed("config"))), applied("web1", command("undrain", 7, "refused"))
	switch place {
	case ci.FieldRollback:
		later.Rollback, f.run.Rollback = true, new(outcomeOf([]ci.Result{later}))
	case ci.FieldFinally:
		later.Finally, f.run.Finally = true, new(outcomeOf([]ci.Result{later}))
	default: // as for a hook with a target of its own, whose verdicts are not those of the run's minions
		later.Stage = place
	}
	f.run.End(ci.Failed, ci.CodeFinallyFailed.Because("It did not pass."))
	f.results = append(f.results, later)
	return f
}

func TestAMinionIsHeadedByItsFailureWhereverThatWas(t *testing.T) {
	minionPage := func(w io.Writer, run ci.Run, results ci.Results) error {
		return report.MinionPage(w, run, results, "web1", report.PageOptions{})
	}
	for _, place := range []string{ci.FieldRollback, ci.FieldFinally, ci.StageBeforeWave, ci.StageAfterWave, ci.StageRestart, ci.StageIdempotent, ci.StageUpAtEnd} {
		t.Run(place, func(t *testing.T) {
			f := failingIn(place)
			wantAll(t, f.as(t, minionPage), `<div class="verdict">failed</div>`)
			wantAll(t, f.as(t, report.HTML), `failed</span> <b>web1</b>`)
			for _, render := range []renderer{report.Text, report.Markdown, report.HTML, minionPage} {
				wantAll(t, f.as(t, render), "1 state, 1 changed; FAILED in "+place)
			}
			if faults := junitFaults(t, f); len(faults) > 0 {
				t.Error(faults)
			}
		})
	}
}

func TestAFailureThatWasToleratedInFinallyHeadsNoMinion(t *testing.T) {
	f := failingIn(ci.FieldFinally)
	f.run.Finally.Minions[0].Tolerated = true
	if html := f.as(t, report.HTML); !strings.Contains(html, `changed</span> <b>web1</b>`) || strings.Contains(html, "FAILED in") {
		t.Errorf("web1 is not headed by its work:\n%s", html)
	}
}

// judged gives a run the verdict that the engine would.
func judged(req ci.Request, results ...ci.Result) fixture {
	f := runOf(req, results...)
	f.run.Outcome = verdict.Fleet(req, f.run.Minions)
	return f
}

func TestEveryCountOfChangedMinionsIsTheSame(t *testing.T) {
	counts := regexp.MustCompile(`(?i)(?:[(;] ?|passed, |</i>)(\d+) (?:would change|changed)|would change on (\d+)`)
	results := []ci.Result{applied("db1", changed("config"), command("check", 1, "no")), applied("db2", changed("config"))}
	for i := range 60 { // so that the page has a legend
		results = append(results, applied(numbered(i), unchanged("nginx")))
	}
	for _, req := range []ci.Request{{Test: true}, {Test: true, Allow: ci.Allow{Failures: ci.Amount{N: 1}}}, {Allow: ci.Allow{Failures: ci.Amount{N: 1}}}} {
		req.Kind = ci.KindState
		for name, render := range forPeople {
			found := counts.FindAllStringSubmatch(judged(req, results...).as(t, render), -1)
			if len(found) < 2 || slices.ContainsFunc(found, func(match []string) bool { return match[1]+match[2] != "2" }) {
				t.Errorf("%s of a run with test %t and allow.failures %s counts %q, want 2 each time", name, req.Test, req.Allow.Failures, found)
			}
		}
	}
}
