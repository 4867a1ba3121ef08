package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// nameSome lists the first few ids for a message, and counts the rest.
func nameSome(ids []string) string {
	const most = 5
	ids = slices.SortedFunc(slices.Values(ids), ci.CompareIDs)
	if len(ids) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(ids[:most], ", "), len(ids)-most)
	}
	return strings.Join(ids, ", ")
}

func idsOf(minions []ci.Minion) []string {
	list := make([]string, len(minions))
	for i, m := range minions {
		list[i] = m.ID
	}
	return list
}

// union gives the texts of both lists, sorted, and each once.
func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// filter gives the items that pass a test, in a new slice.
func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
