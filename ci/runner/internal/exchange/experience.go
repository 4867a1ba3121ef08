package exchange

// Experience is what the latest job of some work has shown, by which the next one's progress is
// decided. It does not change once it is handed over.
type Experience struct {
	// SkipsProgress says that an event for each state would cost too much: the work is quick, or it broke the stream.
	SkipsProgress bool
	// ShownIDs are the ids of its states as its results show them, so masked.
	ShownIDs map[string]bool
}
