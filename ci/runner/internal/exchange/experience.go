package exchange

// Experience is what the latest job of some work has shown, by which the next one's progress is
// decided. It does not change once it is handed over.
type Experience struct {
	// WantsProgress says that the work is slow, and that an event for each state would add little to its time.
	WantsProgress bool
	// ShownIDs are the ids of its states as its results show them, so masked.
	ShownIDs map[string]bool
}
