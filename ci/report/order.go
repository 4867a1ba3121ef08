package report

import (
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// Results arrive, and a run lists its minions, in the order of the ids' bytes. People get ci.CompareIDs.

// insertID adds an id to a list for people, unless it is there.
func insertID(ids []string, id string) []string {
	if i, found := slices.BinarySearchFunc(ids, id, ci.CompareIDs); !found {
		return slices.Insert(ids, i, id)
	}
	return ids
}

// compareLists orders two lists for people by their first ids.
func compareLists(a, b []string) int {
	return slices.CompareFunc(a[:min(1, len(a))], b[:min(1, len(b))], ci.CompareIDs)
}

// minionsInOrder gives a copy, since Outcome.Minion searches the part's own list.
func (p *part) minionsInOrder() []ci.Minion {
	return slices.SortedFunc(slices.Values(p.Minions), func(a, b ci.Minion) int { return ci.CompareIDs(a.ID, b.ID) })
}
