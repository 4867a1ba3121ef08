package text

import (
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

func (t *document) causes(set summary.CauseSet, tolerated bool) {
	omitted := set.Omitted
	for i, c := range set.List {
		if i >= shownCauses {
			omitted += max(1, len(c.Minions))
			continue
		}
		t.gap()
		if !tolerated && t.firstCause == 0 {
			t.firstCause = len(t.lines)
		}
		t.cause(*c, tolerated)
	}
	t.omitted(omitted, "failure")
}

func (t *document) cause(c summary.Cause, tolerated bool) {
	if len(c.Steps) > 0 || len(c.Minions) == 0 {
		heading := "CAUSE  "
		if tolerated {
			heading = "TOLERATED  "
		}
		t.line(heading + words.Join(" > ", c.Where(), names(c.Minions), c.Title))
	} else {
		t.line(summary.CauseHeading(c, tolerated) + ": " + names(c.Minions))
		t.line("  " + c.Title)
	}
	t.block("    ", c.Detail)
	for _, effect := range summary.CauseEffects(c) {
		t.line("  " + effect)
	}
}
