package sim

// Salt does not hold an event to max_event_size. In one that is over it, salt.utils.dicttrim replaces
// each text or list that takes more than a tenth of the limit, largest first, and then sends the event
// whatever its size. It never replaces a map. So the states of ten thousand minions come whole.
//
// Here the values that can be so long are a step's comment, a failed state's output and a cached
// job's list of minions. All that are too long go at once, where Salt stops as soon as the event fits.

const (
	trimmed = "VALUE_TRIMMED"
	// listItemSize is what Python counts for an item of a list, whatever the item holds.
	listItemSize = 8
)

func (s *Server) isLong(valueSize int) bool { return valueSize > s.opts.MaxEventSize/10 }

// trim gives a value as it is in an event of some size.
func (s *Server) trim(value any, valueSize, eventSize int) any {
	if eventSize > s.opts.MaxEventSize && s.isLong(valueSize) {
		return trimmed
	}
	return value
}

// returnsIn gives the minions' returns as they are in an event of some size.
func (s *Server) returnsIn(eventSize int) map[fate]template {
	if eventSize > s.opts.MaxEventSize {
		return s.trimmedReturns
	}
	return s.returns
}

// sizeOf gives the rough size of a job's returns so far.
func (s *Server) sizeOf(j *job) (size int) {
	for _, id := range j.returned {
		size += s.returns[j.fates[id]].size
	}
	return size
}
