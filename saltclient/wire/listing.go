package wire

import (
	"slices"
	"strings"
	"time"
)

// Listing is the answer of the runner jobs.list_jobs.
type Listing struct {
	At time.Time // when the master began it, by its own clock; zero if it did not say
	// Jobs are in the order of their jids and have no returns. The listing lacks the master's
	// lists, so Minions holds the ids of a list target, and nothing for any other.
	Jobs []Job
}

// ListingOf reads the return of jobs.list_jobs. It is false if the runner failed, or if Salt
// trimmed its answer to fit max_event_size.
func ListingOf(ret Return) (Listing, bool) {
	var l Listing
	l.At, _ = TimeOfJID(ret.JID)
	ok := ret.Value.IsObject() && (ret.Success == nil || *ret.Success) && !IsTrimmed(ret.Value)
	ret.Value.ForEach(func(jid, info Value) bool {
		job, _ := JobOf(info)
		job.JID = strings.Clone(jid.Str)
		if job.TargetType == "list" {
			job.Minions = listedIDs(info.Get("Target"))
		}
		l.Jobs, ok = append(l.Jobs, job), ok && info.Get("Function").Exists()
		return ok
	})
	if !ok {
		return Listing{}, false
	}
	slices.SortFunc(l.Jobs, func(a, b Job) int { return strings.Compare(a.JID, b.JID) })
	return l, true
}
