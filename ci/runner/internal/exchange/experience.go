package exchange

// Experience is what the latest job of some work has shown, by which the next one's progress is
// decided. It does not change once it is handed over.
type Experience struct {
	// Costly says that Salt's event for each state would slow the work too much, or break the event stream.
	Costly bool
	// ShownIDs are the ids of its states as its results show them, so masked.
	ShownIDs map[string]bool
}
