package describe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// Headline is a run in one plain line: "FAILED state app on web*: 1 failed of 2".
func Headline(run ci.Run) string {
	return words.Join(" ", UpperStatus(run.Status), EnvironmentTag(run.Environment), Title(run.Request)) + ": " + Conclusion(run.Outcome, run.Request) + AfterNote(run)
}

// AfterNote adds to the verdict line what became of a rollback, and a failed finally even if the work failed too.
func AfterNote(run ci.Run) (note string) {
	switch back := run.Rollback; {
	case back == nil || !back.Status.Finished():
	case back.Passed:
		note = "; the rollback passed"
	default:
		note = "; the rollback did not pass"
	}
	if last := run.Finally; last != nil && last.Status.Finished() && last.Status != ci.Passed && run.Reason != nil && run.Reason.Code != ci.CodeFinallyFailed {
		note += "; finally did not pass either"
	}
	return note
}

// VerdictLine ends a report.
func VerdictLine(o ci.Outcome, req ci.Request) string {
	text := Conclusion(o, req)
	if req.DryRun() {
		text += " (dry run)"
	}
	if failedAtAStep(o, req) {
		return UpperStatus(o.Status) + " " + text
	}
	return UpperStatus(o.Status) + ": " + text
}

func failedAtAStep(o ci.Outcome, req ci.Request) bool {
	return o.Status == ci.Failed && HasTimeline(o, req) && failedStep(o.Steps) > 0
}

var reasonPhrases = map[ci.Code]string{
	ci.CodeNoMinions:        "no minion matched",
	ci.CodeFinallyFailed:    "the finally request did not pass",
	ci.CodeSaltUnreachable:  "Salt could not be reached",
	ci.CodeLoginFailed:      "Salt refused the login",
	ci.CodeDenied:           "Salt denied the request",
	ci.CodeClientDisabled:   "a salt-api client is disabled",
	ci.CodeSaltError:        "Salt gave an error",
	ci.CodePublishUnknown:   "unknown whether Salt started the work",
	ci.CodeTimeout:          "timed out",
	ci.CodeCanceled:         "stopped before the end",
	ci.CodeNotApproved:      "nobody approved it in time",
	ci.CodeBeforeWaveFailed: "before_wave did not pass",
	ci.CodeAfterWaveFailed:  "after_wave did not pass",
	ci.CodeStaleFiles:       "Salt did not serve the expected files",
	ci.CodeInternal:         "internal error",
}

// Conclusion gives the grounds of a verdict in a few words.
func Conclusion(o ci.Outcome, req ci.Request) string {
	s := o.Summary
	switch {
	case !o.Status.Finished():
		return "no verdict yet"
	case o.Status == ci.Passed:
		return passedConclusion(o, req)
	case failedAtAStep(o, req):
		return fmt.Sprintf("at step %d of %d", failedStep(o.Steps), len(o.Steps))
	case o.Status == ci.Failed && s.Failed+s.NoReturn > s.Tolerated && !slices.ContainsFunc(o.Minions, failedForItsWave(o)):
		return fmt.Sprintf("%s of %d", words.And(notPassedCounts(o)...), s.Total)
	case o.Reason == nil:
		return "no reason was recorded"
	case o.Reason.Code == ci.CodeNoMinions && s.Total > 0:
		return "no minion passed"
	case req.Kind == ci.KindOrchestration && o.Status == ci.Failed && len(o.Steps) == 0 && o.Reason.Code == ci.CodeRenderError:
		return "no step ran"
	case req.Kind == ci.KindRunner && o.Status == ci.Failed:
		return "the runner failed"
	}
	return cmp.Or(reasonPhrases[o.Reason.Code], strings.ReplaceAll(clean.Short(string(o.Reason.Code)), "_", " "))
}

// failedForItsWave knows a minion that is not itself at fault for an after_wave that failed elsewhere, or for stale files.
func failedForItsWave(o ci.Outcome) func(ci.Minion) bool {
	return func(m ci.Minion) bool {
		return m.ReasonCode() == ci.CodeNotChecked && o.Reason != nil && (o.Reason.Code == ci.CodeAfterWaveFailed || o.Reason.Code == ci.CodeStaleFiles)
	}
}

func passedConclusion(o ci.Outcome, req ci.Request) string {
	s := o.Summary
	var steps, minions string
	if HasTimeline(o, req) {
		steps = words.Plural(len(o.Steps), "step")
	}
	switch {
	case s.Total > 0:
		minions = words.Commas(fmt.Sprintf("%d of %s passed", s.Passed, words.Plural(s.Total, "minion")),
			words.Counted(s.Changed, ChangedWord(req.DryRun())), words.Counted(s.Tolerated, "tolerated"))
	case len(o.Steps) == 0:
		minions = "no minion took part"
	case o.Steps[0].Tolerated && steps == "":
		return "unverified, and tolerated"
	}
	return cmp.Or(words.Commas(steps, minions), "the runner succeeded")
}

// Took is how long a run worked, or nothing if its times are unknown.
func Took(run ci.Run) string {
	if run.StartedAt.IsZero() || run.FinishedAt.IsZero() {
		return ""
	}
	return words.Duration(float64(run.FinishedAt.Sub(run.StartedAt).Milliseconds()))
}
