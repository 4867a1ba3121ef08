package verdict

import (
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// blockers are the steps of one orchestration, so far, that did not pass and can block others.
type blockers struct {
	byName     map[string][]int // their numbers, by SLS.ID
	mostCommas int              // an id may hold the separator of Salt's list
	roots      map[int]int      // the number of the failed step that each goes back to, or 0
}

func newBlockers() *blockers { return &blockers{byName: map[string][]int{}, roots: map[int]int{}} }

// add takes in a step that has been judged.
func (b *blockers) add(step *ci.Step) {
	if step.Status == ci.Passed {
		return
	}
	name := step.SLS + "." + step.ID
	b.byName[name], b.mostCommas = append(b.byName[name], step.Number), max(b.mostCommas, strings.Count(name, ", "))
	b.roots[step.Number] = b.rootOf(step)
}

// blocking reads "One or more requisite failed: SLS.ID, SLS.ID".
func (b *blockers) blocking(s state) (numbers []int) {
	parts := strings.Split(strings.TrimPrefix(s.comment, blockedPrefix+": "), ", ")
	for from := range parts {
		for to := from; to < len(parts) && to <= from+b.mostCommas; to++ {
			numbers = append(numbers, b.byName[strings.Join(parts[from:to+1], ", ")]...)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// rootOf gives the number of the failed step that a chain of blocked steps goes back to, or 0.
func (b *blockers) rootOf(step *ci.Step) int {
	switch {
	case step.Status == ci.Failed:
		return step.Number
	case step.Status == ci.NotRun && len(step.BlockedBy) > 0:
		return b.roots[step.BlockedBy[0]]
	}
	return 0
}
