package summary

import (
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// Fleet is a watched fleet as a person reads it: its minions by what is wrong with them.
// It keeps their ids, and one reason for each group.
type Fleet struct {
	causes, staleCauses   ci.FleetCauses
	failed, stale, passed int
	passedIDs             []string
}

// Add takes in a minion. They are listed in the order in which they come.
func (s *Fleet) Add(m ci.FleetMinion) {
	if s.causes == nil {
		s.causes, s.staleCauses = ci.FleetCauses{}, ci.FleetCauses{}
	}
	reason := *describe.FleetReason(m)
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

// FleetGroup is minions that have one status for one reason.
type FleetGroup struct {
	Status         ci.Status
	Heading, Since string
	Title, Detail  string
	Minions        []string
}

// Groups gives the failures, the widest first, then the stale minions, then those that passed.
// With a status it gives only the groups that have it.
func (s *Fleet) Groups(status ci.Status) (groups []FleetGroup) {
	for _, key := range s.causes.Keys() {
		c := s.causes[key]
		title, detail := describe.SplitReason(&c.Reason)
		heading := fmt.Sprintf("on %d", c.Count)
		if c.SLS != "" {
			heading += " in " + clean.Short(c.SLS)
		}
		groups = append(groups, FleetGroup{ci.Failed, heading, words.Timestamp(c.Since), title, clean.Excerpt(detail, CauseLines), c.Minions})
	}
	for _, key := range s.staleCauses.Keys() {
		c := s.staleCauses[key]
		groups = append(groups, FleetGroup{ci.Stale, fmt.Sprintf("on %d", c.Count), words.Timestamp(c.Since), clean.Sentence(c.Reason.Message), "", c.Minions})
	}
	if s.passed > 0 {
		groups = append(groups, FleetGroup{Status: ci.Passed, Heading: fmt.Sprintf("on %d", s.passed), Minions: s.passedIDs})
	}
	return slices.DeleteFunc(groups, func(g FleetGroup) bool { return status != "" && g.Status != status })
}

// Status is that of the worst minion. A fleet without minions proves nothing.
func (s *Fleet) Status() ci.Status {
	switch {
	case s.failed > 0:
		return ci.Failed
	case s.stale > 0 || s.passed == 0:
		return ci.Stale
	}
	return ci.Passed
}

// Counts has the stale minions as NoReturn.
func (s *Fleet) Counts() ci.Summary {
	return ci.Summary{Total: s.failed + s.stale + s.passed, Failed: s.failed, NoReturn: s.stale, Passed: s.passed}
}

// Tally is "5 minions: 1 failed, 1 stale, 3 passed".
func (s *Fleet) Tally() string {
	return words.Join(": ", words.Plural(s.Counts().Total, "minion"),
		words.Commas(words.Counted(s.failed, "failed"), words.Counted(s.stale, "stale"), words.Counted(s.passed, "passed")))
}
