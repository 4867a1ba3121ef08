package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

const (
	reviewEvery = 5 * time.Second
	// Reading the failures of 10,000 minions takes seconds of CPU time, which runs need too. So the
	// pause after a review is restPerReview times as long as it took, up to longestRest.
	restPerReview = 10
	longestRest   = 30 * time.Second
	// A message waits until nothing has changed for settleTime, but no longer than longestWait.
	settleTime  = 10 * time.Second
	longestWait = time.Minute
	// A cause is told again at once if it has spread tenfold. If it is merely on other minions, that waits a day.
	spread      = 10
	retellAfter = 24 * time.Hour

	toldMinions = 100
	toldNote    = "told"
)

// told is a cause as the last message about it had it.
type told struct {
	ci.FleetCause
	At time.Time `json:"at"`
}

// messagePacer decides when to send a message.
type messagePacer struct {
	// limit keeps a fleet in which each minion has a cause of its own from getting a message for each.
	limit          *rate.Limiter
	counts         map[string]int // of the change that waits
	first, changed time.Time
}

func newMessagePacer() *messagePacer {
	return &messagePacer{limit: rate.NewLimiter(rate.Every(15*time.Minute), 10)}
}

// reviewAll looks at the whole fleet again and again, for the gauges and for messages.
func (f *Fleet) reviewAll(ctx context.Context) {
	pacer := newMessagePacer()
	for failing, wait := false, reviewEvery; pause(ctx, wait); {
		began := time.Now()
		err := f.review(ctx, pacer)
		wait = min(max(reviewEvery, restPerReview*time.Since(began)), longestRest)
		if err != nil && !failing && ctx.Err() == nil {
			f.log.Warn("the fleet's gauges and messages are not up to date; trying again", "error", err)
		}
		failing = err != nil
		if failing {
			f.metrics.current.Set(0)
		}
	}
}

func (f *Fleet) review(ctx context.Context, pacer *messagePacer) error {
	// Read first, so that a replica whose view of the fleet is older cannot overwrite a newer one.
	var known map[string]told
	version, err := f.store.Note(ctx, toldNote, &known)
	if err != nil && !errors.Is(err, store.ErrUnreadable) {
		return err
	}
	counts, causes := map[ci.Status]int{}, ci.FleetCauses{}
	if err := f.each(ctx, Query{}, func(m ci.FleetMinion) bool {
		counts[m.Status]++
		causes.Add(m)
		return true
	}); err != nil {
		return err
	}
	f.metrics.show(counts, len(causes), f.syncs.lastError() == nil)
	now := time.Now().UTC()
	change, next := compare(known, causes, now)
	if len(f.config.Notify) == 0 || !pacer.isDue(change, causes, now) {
		return nil
	}
	return f.store.EnqueueChange(ctx, toldNote, version, next, f.config.Notify, change)
}

// compare gives what is worth a message, and what has been told once that is sent.
func compare(known map[string]told, causes ci.FleetCauses, now time.Time) (change ci.FleetChange, next map[string]told) {
	next = map[string]told{}
	for _, key := range causes.Keys() {
		c, last := *causes[key], known[key]
		c.Minions = c.Minions[:min(c.Count, toldMinions)]
		moved := c.Count != last.Count || !slices.Equal(c.Minions, last.Minions)
		newOrSpread := c.Count >= spread*last.Count
		if newOrSpread || moved && now.Sub(last.At) >= retellAfter {
			change.Failing = append(change.Failing, c)
			next[key] = told{c, now}
		} else {
			next[key] = last
		}
	}
	gone := ci.FleetCauses{}
	for key, last := range known {
		if causes[key] != nil {
			continue
		}
		if c := withoutStillFailing(last.FleetCause, causes); len(c.Minions) > 0 {
			gone[key] = &c
		}
	}
	for _, key := range gone.Keys() {
		change.Recovered = append(change.Recovered, *gone[key])
	}
	return change, next
}

// withoutStillFailing leaves out of a cause that is gone the minions that now fail its SLS in another way.
func withoutStillFailing(gone ci.FleetCause, causes ci.FleetCauses) ci.FleetCause {
	gone.Minions = slices.Clone(gone.Minions)
	for _, c := range causes {
		if c.SLS == gone.SLS {
			before := len(gone.Minions)
			gone.Minions = slices.DeleteFunc(gone.Minions, func(id string) bool { return slices.Contains(c.Minions, id) })
			gone.Count -= before - len(gone.Minions)
		}
	}
	return gone
}

// isDue reports whether to send the change now. If so, it counts the message as sent.
func (pacer *messagePacer) isDue(change ci.FleetChange, causes ci.FleetCauses, now time.Time) bool {
	if len(change.Failing)+len(change.Recovered) == 0 {
		pacer.counts = nil
		return false
	}
	counts := make(map[string]int, len(causes))
	for key, c := range causes {
		counts[key] = c.Count
	}
	if pacer.counts == nil {
		pacer.first = now
	}
	if pacer.counts == nil || !maps.Equal(counts, pacer.counts) {
		pacer.counts, pacer.changed = counts, now
	}
	settling := now.Sub(pacer.changed) < settleTime && now.Sub(pacer.first) < longestWait
	if settling || !pacer.limit.AllowN(now, 1) {
		return false
	}
	pacer.counts = nil
	return true
}
