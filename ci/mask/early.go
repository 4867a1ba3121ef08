package mask

// CanShowEarly reports whether a state's id may be shown before the minion's whole result is known.
// The command of any later state can make a secret of a part of the id, so it must be too short or
// too plain to hold one, as well as free of those that are known.
func (m *Masker) CanShowEarly(id string) bool { return !isLearnable(id) && m.Text(id) == id }
