package summary

import (
	"cmp"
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

func insertSorted[T cmp.Ordered](items []T, item T) []T {
	if i, found := slices.BinarySearch(items, item); !found {
		return slices.Insert(items, i, item)
	}
	return items
}
