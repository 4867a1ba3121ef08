package describe

import (
	"cmp"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// FleetReason gives the reason of a watched minion that did not pass, or a general one if it has none.
func FleetReason(m ci.FleetMinion) *ci.Reason {
	return cmp.Or(m.Reason, ci.CodeOutcomeUnknown.Because("Its status is %s.", m.Status))
}

// EntryOrigin says who started what an entry of a minion's history tells of.
func EntryOrigin(e ci.HistoryEntry) string {
	name := cmp.Or(map[string]string{ci.OriginJobCache: "from the job cache", ci.OriginRun: "saltproof run"}[e.Origin], clean.Short(e.Origin))
	if e.By != "" && e.Origin != ci.OriginSchedule {
		name += " by"
	}
	return words.Join(" ", name, clean.Short(e.By))
}

// EntryWord is the minion's own status in an entry.
func EntryWord(e ci.HistoryEntry) string {
	if e.Origin == ci.OriginDismissal {
		return "dismissed"
	}
	return MinionWord(ci.Minion{Status: e.Status, Reason: e.Reason, Counts: e.Counts}, e.DryRun)
}

// EntryWork names what ran in an entry.
func EntryWork(e ci.HistoryEntry) string {
	if e.DryRun {
		return words.Join(" ", clean.Short(e.Work), "(dry run)")
	}
	return clean.Short(e.Work)
}
