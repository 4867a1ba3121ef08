package describe

import (
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// Tally is "200 minions: 199 passed (190 changed), 1 silent", or nothing without minions. If some that did not
// pass have changes too, that count comes last, so that it is the same as in the verdict, the plan and the API.
func Tally(o ci.Outcome, req ci.Request) string {
	if len(o.Minions) == 0 {
		return ""
	}
	s := o.Summary
	passed, changed := words.Counted(s.Passed, "passed"), words.Counted(s.Changed, ChangedWord(req.DryRun()))
	if changed != "" && !slices.ContainsFunc(o.Minions, func(m ci.Minion) bool { return m.Status != ci.Passed && m.Counts.Changed > 0 }) {
		passed, changed = passed+" ("+changed+")", ""
	}
	return words.Plural(s.Total, "minion") + ": " + words.Join("; ", words.Commas(passed, words.Commas(notPassedCounts(o)...)), changed, words.Counted(s.Tolerated, "tolerated"))
}

// notPassedCounts counts the minions that did not pass: "3 failed", "1 silent".
func notPassedCounts(o ci.Outcome) []string {
	s, unverified := o.Summary, 0
	for _, m := range o.Minions {
		if MinionStatus(m) == ci.Unverified {
			unverified++
		}
	}
	return []string{
		words.Counted(s.Failed, "failed"), words.Counted(s.NoReturn-unverified, "silent"), words.Counted(unverified, "unverified"),
		words.Counted(s.NotRun, "not run"), words.Counted(s.Pending, "pending"),
	}
}
