package describe

import (
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// MinionStatus is a minion's status, or ci.Unverified if its return proves nothing.
func MinionStatus(m ci.Minion) ci.Status {
	if m.Status == ci.NoReturn && m.ReasonCode() == ci.CodeUnverified {
		return ci.Unverified
	}
	return m.Status
}

// MinionWord tells apart the minions that share a status.
func MinionWord(m ci.Minion, dryRun bool) string {
	switch {
	case m.Tolerated && m.Status != ci.Passed:
		return "tolerated"
	case m.Status != ci.Passed:
		return StatusWord(MinionStatus(m))
	case m.Counts.Changed == 0:
		return "ok"
	}
	return ChangedWord(dryRun)
}

// MinionNote says in a few words what became of a minion.
func MinionNote(m ci.Minion, req ci.Request) string {
	c := m.Counts
	var states, why string
	if c.States > 0 {
		states = words.Commas(words.Plural(c.States, "state"), words.Counted(c.Changed, ChangedWord(req.DryRun())),
			words.Counted(c.Failed, "failed"), words.Counted(c.NotRun, "not run"))
	}
	switch {
	case m.Reason == nil || c.Failed > 0 || m.Status == ci.NotRun:
	case m.Reason.Code == ci.CodeSilent:
		why = "no return"
	case m.Reason.Code == ci.CodeRetcode:
		why = "exit code"
	case m.Reason.Code == ci.CodeChanged:
		why = "no change was expected"
	case m.Tolerated || m.Reason.Code != ci.CodeUnverified:
		why = strings.ReplaceAll(clean.Short(string(m.Reason.Code)), "_", " ")
	}
	if m.Status != ci.Passed && m.Effect == ci.EffectApplied && m.Reason != nil && m.Reason.Code != ci.CodeChanged && why != "" {
		return words.Join("; ", states, "after the work: "+why) // the counts are the work's
	}
	return words.Commas(states, why)
}
