package mask

import (
	"slices"
	"strings"
)

// CanShowEarly reports whether a state's id may be shown before the minion's whole result is known.
// The command of any later state can make a secret of a part of the id. So each of its words must be
// too short or too plain to be one, and it must be free of the secrets that are known.
func (m *Masker) CanShowEarly(id string) bool {
	words := strings.FieldsFunc(id, func(c rune) bool { return strings.ContainsRune(" /._-", c) })
	return !slices.ContainsFunc(words, isLearnable) && m.Text(id) == id
}
