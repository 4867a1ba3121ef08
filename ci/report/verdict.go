package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// Headline is a run in one plain line: "FAILED state app on web*: 1 failed of 2".
func Headline(run ci.Run) string {
	return joined(" ", upperStatus(run.Status), environmentTag(run.Environment), title(run.Request)) + ": " + conclusion(run.Outcome, run.Request) + afterNote(run)
}

// afterNote adds to the verdict line what became of a rollback, and a failed finally even if the work failed too.
func afterNote(run ci.Run) (note string) {
	switch back := run.Rollback; {
	case back == nil || !back.Status.Finished():
	case back.Passed:
		note = "; the rollback passed"
	default:
		note = "; the rollback did not pass"
	}
	if run.Finally != nil && run.Finally.Status != ci.Passed && run.Reason != nil && run.Reason.Code != ci.CodeFinallyFailed {
		note += "; finally did not pass either"
	}
	return note
}

// verdictLine ends a report.
func verdictLine(o ci.Outcome, req ci.Request) string {
	text := conclusion(o, req)
	if req.DryRun() {
		text += " (dry run)"
	}
	if failedAtAStep(o, req) {
		return upperStatus(o.Status) + " " + text
	}
	return upperStatus(o.Status) + ": " + text
}

func failedAtAStep(o ci.Outcome, req ci.Request) bool {
	return o.Status == ci.Failed && hasTimeline(o, req) && failedStep(o.Steps) > 0
}

var phrases = map[ci.Code]string{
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

// conclusion gives the grounds of a verdict in a few words.
func conclusion(o ci.Outcome, req ci.Request) string {
	s := o.Summary
	switch {
	case !o.Status.Finished():
		return "no verdict yet"
	case o.Status == ci.Passed:
		return passedConclusion(o, req)
	case failedAtAStep(o, req):
		return fmt.Sprintf("at step %d of %d", failedStep(o.Steps), len(o.Steps))
	case o.Status == ci.Failed && s.Failed+s.NoReturn > s.Tolerated && !slices.ContainsFunc(o.Minions, failedForItsWave(o)):
		return fmt.Sprintf("%s of %d", and(notPassedCounts(o)...), s.Total)
	case o.Reason == nil:
		return "no reason was recorded"
	case o.Reason.Code == ci.CodeNoMinions && s.Total > 0:
		return "no minion passed"
	case req.Kind == ci.KindOrchestration && o.Status == ci.Failed && len(o.Steps) == 0 && o.Reason.Code == ci.CodeRenderError:
		return "no step ran"
	case req.Kind == ci.KindRunner && o.Status == ci.Failed:
		return "the runner failed"
	}
	return cmp.Or(phrases[o.Reason.Code], strings.ReplaceAll(short(string(o.Reason.Code)), "_", " "))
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
	if hasTimeline(o, req) {
		steps = plural(len(o.Steps), "step")
	}
	switch {
	case s.Total > 0:
		minions = commas(fmt.Sprintf("%d of %s passed", s.Passed, plural(s.Total, "minion")),
			counted(s.Changed, changedWord(req.DryRun())), counted(s.Tolerated, "tolerated"))
	case len(o.Steps) == 0:
		minions = "no minion took part"
	case o.Steps[0].Tolerated && steps == "":
		return "unverified, and tolerated"
	}
	return cmp.Or(commas(steps, minions), "the runner succeeded")
}

// tally is "200 minions: 199 passed (190 changed), 1 silent", or nothing without minions. If some that did not
// pass have changes too, that count comes last, so that it is the same as in the verdict, the plan and the API.
func tally(o ci.Outcome, req ci.Request) string {
	if len(o.Minions) == 0 {
		return ""
	}
	s := o.Summary
	passed, changed := counted(s.Passed, "passed"), counted(s.Changed, changedWord(req.DryRun()))
	if changed != "" && !slices.ContainsFunc(o.Minions, func(m ci.Minion) bool { return m.Status != ci.Passed && m.Counts.Changed > 0 }) {
		passed, changed = passed+" ("+changed+")", ""
	}
	return plural(s.Total, "minion") + ": " + joined("; ", commas(passed, commas(notPassedCounts(o)...)), changed, counted(s.Tolerated, "tolerated"))
}

// notPassedCounts counts the minions that did not pass: "3 failed", "1 silent".
func notPassedCounts(o ci.Outcome) []string {
	s, unverified := o.Summary, 0
	for _, m := range o.Minions {
		if statusOf(m) == ci.Unverified {
			unverified++
		}
	}
	return []string{
		counted(s.Failed, "failed"), counted(s.NoReturn-unverified, "silent"), counted(unverified, "unverified"),
		counted(s.NotRun, "not run"), counted(s.Pending, "pending"),
	}
}
