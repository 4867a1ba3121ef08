package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// FleetSummary is a watched fleet as a person reads it: its minions by what is wrong with them.
// It keeps their ids, and one reason for each group.
type FleetSummary struct {
	causes, staleCauses   ci.FleetCauses
	failed, stale, passed int
	passedIDs             []string
}

// Add takes in a minion. They are listed in the order in which they come.
func (s *FleetSummary) Add(m ci.FleetMinion) {
	if s.causes == nil {
		s.causes, s.staleCauses = ci.FleetCauses{}, ci.FleetCauses{}
	}
	reason := *fleetReason(m)
	switch m.Status {
	case ci.Passed:
		s.passed, s.passedIDs = s.passed+1, append(s.passedIDs, m.ID)
	case ci.Failed:
		if s.failed++; len(m.Failures) == 0 { // the reader may not see them
			m.Failures = []ci.Failure{{Reason: reason, Since: m.Since}}
		}
		s.causes.Add(m)
	default:
		s.stale++
		s.staleCauses.Add(ci.FleetMinion{ID: m.ID, Failures: []ci.Failure{{SLS: reason.Message, Reason: reason, Since: m.Since}}})
	}
}

// fleetGroup is minions that have one status for one reason.
type fleetGroup struct {
	Status         ci.Status
	Heading, Since string
	Title, Detail  string
	Minions        []string
}

// groups gives the failures, the widest first, then the stale minions, then those that passed.
// With a status it gives only the groups that have it.
func (s *FleetSummary) groups(status ci.Status) (groups []fleetGroup) {
	for _, key := range s.causes.Keys() {
		c := s.causes[key]
		title, detail := reasonText(&c.Reason)
		heading := fmt.Sprintf("on %d", c.Count)
		if c.SLS != "" {
			heading += " in " + short(c.SLS)
		}
		groups = append(groups, fleetGroup{ci.Failed, heading, moment(c.Since), title, excerpt(detail, causeLines), c.Minions})
	}
	for _, key := range s.staleCauses.Keys() {
		c := s.staleCauses[key]
		groups = append(groups, fleetGroup{ci.Stale, fmt.Sprintf("on %d", c.Count), moment(c.Since), sentence(c.Reason.Message), "", c.Minions})
	}
	if s.passed > 0 {
		groups = append(groups, fleetGroup{Status: ci.Passed, Heading: fmt.Sprintf("on %d", s.passed), Minions: s.passedIDs})
	}
	return slices.DeleteFunc(groups, func(g fleetGroup) bool { return status != "" && g.Status != status })
}

// status is that of the worst minion. A fleet without minions proves nothing.
func (s *FleetSummary) status() ci.Status {
	switch {
	case s.failed > 0:
		return ci.Failed
	case s.stale > 0 || s.passed == 0:
		return ci.Stale
	}
	return ci.Passed
}

// counts has the stale minions as NoReturn.
func (s *FleetSummary) counts() ci.Summary {
	return ci.Summary{Total: s.failed + s.stale + s.passed, Failed: s.failed, NoReturn: s.stale, Passed: s.passed}
}

// tally is "5 minions: 1 failed, 1 stale, 3 passed".
func (s *FleetSummary) tally() string {
	return joined(": ", plural(s.counts().Total, "minion"), commas(counted(s.failed, "failed"), counted(s.stale, "stale"), counted(s.passed, "passed")))
}

// entryOrigin says who started what an entry of a minion's history tells of.
func entryOrigin(e ci.HistoryEntry) string {
	name := cmp.Or(map[string]string{ci.OriginJobCache: "from the job cache", ci.OriginRun: "saltproof run"}[e.Origin], short(e.Origin))
	if e.By != "" && e.Origin != ci.OriginSchedule {
		name += " by"
	}
	return joined(" ", name, short(e.By))
}

// entryWord is the minion's own status in an entry.
func entryWord(e ci.HistoryEntry) string {
	if e.Origin == ci.OriginDismissal {
		return "dismissed"
	}
	return minionWord(ci.Minion{Status: e.Status, Reason: e.Reason, Counts: e.Counts}, e.DryRun)
}

func entryWork(e ci.HistoryEntry) string {
	if e.DryRun {
		return joined(" ", short(e.Work), "(dry run)")
	}
	return short(e.Work)
}

// fleetReason gives the reason of a watched minion that did not pass, or a general one if it has none.
func fleetReason(m ci.FleetMinion) *ci.Reason {
	return cmp.Or(m.Reason, ci.CodeOutcomeUnknown.Because("Its status is %s.", m.Status))
}
