package job

import (
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	// cacheDelay is the time that the master gets to store a return after it has fired its event.
	cacheDelay   = time.Second
	maxLookPause = 30 * time.Second
)

// cacheReading takes from the job cache what the events did not bring.
type cacheReading struct {
	lookUp    *exchange.Call
	lookBegan time.Time
	lookDue   time.Time // zero if no look is wanted
	lookPause time.Duration
	lookedAt  time.Time // when the last look began that reached Salt

	gaps, gapsRead, gapsReading int
	failedLooks                 int
	lookedWhenWhole             bool // the last look began when every minion had its verdict
	lossy                       bool // events have been lost or overtaken at some time
	cacheWorks                  bool // the cache has held a return of this job
	cacheFailure                *ci.Reason
}

func (j *Job) noteGap(now time.Time) {
	if j.lookedWhenWhole && len(j.awaited) == 0 {
		return // nothing is left to lose, and the look itself may be what breaks the stream
	}
	j.gaps++
	j.failedLooks = 0
	j.noteLoss()
	j.discountProbes()
	j.lookAgain(now)
}

// noteLoss notes that the events seen so far may not be all.
func (j *Job) noteLoss() { j.lossy, j.stopSearch, j.stopsSearched = true, nil, false }

// gapUnread reports whether the cache may hold returns that were lost, and may yet be read.
func (j *Job) gapUnread() bool { return j.gapsRead < j.gaps && j.failedLooks < ProbesMissed }

// lookBy asks for a look at the cache no later than at.
func (j *Job) lookBy(at time.Time) { j.lookDue = exchange.Sooner(j.lookDue, at) }

// lookAgain asks for a look, after a pause that grows with each. Reading a return that is not
// UTF-8 breaks the event stream, which would otherwise call for the next look at once.
func (j *Job) lookAgain(now time.Time) { j.lookBy(exchange.Later(now, j.lookBegan.Add(j.lookPause))) }

func (j *Job) sendLookUp(r *exchange.Round) {
	if j.record.Confirmed && len(j.awaited) == 0 && !j.gapUnread() {
		j.lookDue = time.Time{}
	}
	if j.lookUp == nil && j.publish == nil && !j.lookDue.IsZero() && r.Reached(j.lookDue) {
		j.lookUp = r.Send(exchange.Call{Kind: exchange.LookUp, JID: j.record.JID})
		j.lookBegan, j.lookDue, j.gapsReading = r.Now, time.Time{}, j.gaps
		j.lookedWhenWhole = j.lossy && j.listsKnown && len(j.awaited) == 0 && !j.needsSyndicCheck()
		j.lookPause = min(max(2*j.lookPause, time.Second), maxLookPause)
	}
}

func (j *Job) advanceCache(r *exchange.Round) {
	if !j.lookUp.Answered() {
		return
	}
	a := j.lookUp.Answer
	j.lookUp, j.reviewDue = nil, r.Now
	r.WakeAt(r.Now) // the publish may now be confirmed, or be given up
	if !a.Unreachable() {
		j.lookedAt, j.cacheFailure = j.lookBegan, a.Failure
	}
	switch {
	case a.Failure == nil:
		j.gapsRead = j.gapsReading
		j.readCached(r, a.Job)
	case a.Forbidden():
		j.failedLooks = ProbesMissed
	case a.Unreachable():
		j.lookAgain(r.Now)
	default:
		j.failedLooks++
		j.lookAgain(r.Now)
	}
}

func (j *Job) readCached(r *exchange.Round, cached wire.Job) {
	// A scheduled job has no list, and its minion for a target. Other caches may lose the list.
	if len(cached.Minions) == 0 && len(cached.Returns) > 0 && (j.target.List != nil || cached.Target == cached.Returns[0].Minion) {
		cached.Minions = append(slices.Clone(j.target.List), cached.Returns[0].Minion)
	}
	if len(cached.Minions) > 0 {
		j.confirmFrom(r, cached)
	}
	for _, ret := range cached.Returns {
		j.cacheWorks = true
		switch s, status := j.awaited[ret.Minion], j.settled[ret.Minion].Status; {
		case status == ci.Passed || status == ci.Failed:
		case j.isProvisional(ret): // it is not news at every look, so only a probe can show life
			j.await(r, ret.Minion)
		case s != nil && j.failsTrimmed(ret):
			if s.trimmed != nil {
				j.receive(r, *s.trimmed, "")
			} else {
				s.trimmedInCache = &ret // its event may still come
			}
		default:
			if s == nil || s.trimmed == nil {
				j.noteLoss() // the cache is ahead of the stream, and so may be ahead of a stop
			}
			j.receive(r, ret, "")
		}
	}
}
