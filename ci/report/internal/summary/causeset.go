package summary

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
)

const (
	maxCauses       = 100 // distinct causes kept, so that a fleet of different failures stays in bounds
	causesPerMinion = 40  // so that one minion leaves room for the others
	maxStateIDs     = 200 // in a cause's Blocked and Changed
)

// CauseSet groups identical failures.
type CauseSet struct {
	List    []*Cause
	Omitted int // failures that there was no room for
	byText  map[string]*Cause
	reasons map[uint64]bool // the likenesses of the results whose failures are in List
	asked   struct {        // omits is asked twice about each result
		minion   ci.Minion
		likeness uint64
	}
}

// likeness is the same for two results that failed for one cause, as far as their reasons show. A
// long reason has been cut at a place that depends on what is volatile, so only its ends count.
func likeness(r ci.Result) uint64 {
	const ends = 750
	return maphash.String(hashSeed, clean.Clip(clean.Generalize(clean.LastFrames(cmp.Or(r.Reason, &ci.Reason{}).Message), r.ID), ends))
}

var hashSeed = maphash.MakeSeed()

// omits reports whether a result's one failure is of a new cause for which there is no room. Its
// reason shows that, which spares loading the states of a fleet that failed in many ways.
func (s *CauseSet) omits(r ci.Result) bool {
	if len(s.List) < maxCauses || r.Counts.Failed > 1 {
		return false
	}
	if s.asked.minion != r.Minion {
		s.asked.minion, s.asked.likeness = r.Minion, likeness(r)
	}
	return !s.reasons[s.asked.likeness]
}

// addResult files the failures of a result that did not pass.
func (s *CauseSet) addResult(r ci.Result, step int, dryRun bool) {
	if s.omits(r) {
		s.Omitted++
		return
	}
	causes, omitted := causesIn(r, dryRun)
	s.Omitted += omitted
	for i, c := range causes {
		if filed := s.add(c, r.ID, step); filed && i == 0 { // a reason tells of the first failure
			s.reasons[likeness(r)] = true
		}
	}
}

// add files one minion's failure under its cause, if there is room for that.
func (s *CauseSet) add(c Cause, minion string, step int) (filed bool) {
	c.Detail = clean.Excerpt(clean.LastFrames(c.Detail), CauseLines)
	exact := strings.Join([]string{string(c.Status), c.Stage, c.Title, c.Detail}, "\x00")
	known := s.byText[exact]
	if known == nil {
		general := clean.Generalize(exact, minion)
		if known = s.byText[general]; known == nil {
			if len(s.List) == maxCauses {
				s.Omitted++
				return false
			}
			if s.byText == nil {
				s.byText, s.reasons = map[string]*Cause{}, map[uint64]bool{}
			}
			known = &Cause{Title: c.Title, Detail: c.Detail, Stage: c.Stage, Status: c.Status, Rollback: c.Rollback, Finally: c.Finally}
			s.List, s.byText[exact], s.byText[general] = append(s.List, known), known, known
		}
	}
	if minion != "" {
		if len(known.Minions) > 0 && ci.CompareIDs(minion, known.Minions[0]) < 0 {
			known.Title, known.Detail = c.Title, c.Detail // the output is the first listed minion's
		}
		known.Minions = insertID(known.Minions, minion)
	}
	if step > 0 {
		known.Steps = insertSorted(known.Steps, step)
	}
	known.Blocked, known.Changed = union(known.Blocked, c.Blocked), union(known.Changed, c.Changed)
	return true
}

// sort puts the earliest step first, then failures before silence, then the widest.
func (s *CauseSet) sort() {
	first := func(c *Cause) int {
		if len(c.Steps) == 0 {
			return 0
		}
		return c.Steps[0]
	}
	rank := func(c *Cause) int { return -slices.Index([]ci.Status{ci.NoReturn, ci.Failed}, c.Status) }
	slices.SortStableFunc(s.List, func(a, b *Cause) int {
		return cmp.Or(first(a)-first(b), rank(a)-rank(b), len(b.Minions)-len(a.Minions), compareLists(a.Minions, b.Minions))
	})
}

// causesIn gives the causes in one result that did not pass, and counts those left out.
func causesIn(r ci.Result, dryRun bool) (causes []Cause, omitted int) {
	cause := func(title, output string) Cause {
		return Cause{Title: title, Detail: output, Status: describe.MinionStatus(r.Minion), Stage: r.Stage, Rollback: r.Rollback, Finally: r.Finally}
	}
	if !describe.StatesExplain(r) {
		return []Cause{cause(describe.ResultFailure(r))}, 0
	}
	var changed []string
	root := map[string]int{} // by "sls.id", which is how Salt names a failed requisite
	for _, s := range r.States {
		switch {
		case s.Status == ci.Failed && len(causes) == causesPerMinion:
			omitted++
		case s.Status == ci.Failed:
			root[s.SLS+"."+s.ID] = len(causes)
			causes = append(causes, cause(describe.StateFailure(s)))
		case s.Status == ci.NotRun && len(causes) > 0:
			_, requisites, _ := strings.Cut(s.Comment, ": ")
			requisite, _, _ := strings.Cut(requisites, ", ")
			i := root[requisite]
			root[s.SLS+"."+s.ID] = i
			causes[i].Blocked = append(causes[i].Blocked, clean.Short(s.ID))
		case s.Changed && !dryRun:
			changed = append(changed, clean.Short(s.ID))
		}
	}
	if len(causes) == 0 {
		causes = []Cause{cause(describe.ResultFailure(r))}
	}
	causes[0].Changed = changed
	return causes, omitted
}

func union(known, more []string) []string {
	for _, id := range more {
		if len(known) < maxStateIDs && !slices.Contains(known, id) {
			known = append(known, strings.Clone(id))
		}
	}
	return known
}
