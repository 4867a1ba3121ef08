package plan

import "slices"

func sorted(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }

// only gives the ids that are wanted. If none is, the list is empty and not nil, which would stand for the whole target.
func only(ids []string, wanted func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !wanted(id) })
}

func without(ids, unwanted []string) []string {
	unwanted = sorted(unwanted)
	return only(ids, func(id string) bool {
		_, found := slices.BinarySearch(unwanted, id)
		return !found
	})
}
