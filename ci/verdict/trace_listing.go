package verdict

import (
	"strings"
	"time"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// listing is what the job cache lists: the only way to find a job whose events were lost.
type listing struct {
	at   time.Time // on the master; zero if it did not say
	jobs []*child  // in order of time
}

// NeedsListing reports whether events of a step may have been lost, so that its batches, or a stop
// of its job, can be found only by the runner jobs.list_jobs.
func (t *Trace) NeedsListing(ret wire.Return) bool {
	w, _ := walkThrough(t.req, ret, t, withoutResults)
	return t.listing == nil && w.needsListing
}

// ListingKwargs gives the keyword arguments for jobs.list_jobs. They keep its answer small, which
// has to fit max_event_size.
func (t *Trace) ListingKwargs(ret wire.Return) map[string]any {
	w, _ := walkThrough(t.req, ret, t, withoutResults)
	kwargs := map[string]any{"search_function": strings.Join(union(append(w.toList, "test.ping"), stopFunctions), ",")}
	if began, ok := wire.TimeOfJID(ret.JID); ok {
		kwargs["start_time"] = began.Format(time.DateTime)
	}
	return kwargs
}

// Listed takes in what jobs.list_jobs gave. Wanted then names those of its jobs that are needed.
func (t *Trace) Listed(l wire.Listing) {
	t.listing = &listing{at: l.At}
	for _, job := range l.Jobs {
		at, ok := wire.TimeOfJID(job.JID)
		if !ok {
			continue
		}
		if t.controls[job.JID] == nil && t.observeControl(job, at) {
			t.controls[job.JID].answersLost = true
		}
		c := t.addChild(job.JID, callKeyOf(job.Function, job.Args, wire.Value{}), at)
		c.inListing, c.sentTo = true, job.Minions
		job.Minions = nil // the listing has the target, not the master's list
		c.learn(job)
		t.listing.jobs = insertByTime(t.listing.jobs, c)
	}
}
