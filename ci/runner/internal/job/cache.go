package job

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	// cacheDelay is the time that the master gets to store a return after it has fired its event.
	cacheDelay   = time.Second
	maxLookPause = 30 * time.Second
	// largeJob is the size of a job's returns from which they are not read just to learn of a few.
	largeJob = 1 << 20
)

// cacheReading takes from the job cache what the events did not bring.
type cacheReading struct {
	// connect comes before a new owner's first look. Opening the event stream reports a gap, which
	// would call for a second one.
	connect   *exchange.Retry
	lookUp    *exchange.Call
	lookBegan time.Time
	lookDue   time.Time // zero if no look is wanted
	lookPause time.Duration
	lookedAt  time.Time // when the last look began that reached Salt

	// How many gaps there have been: in all, before the last look that succeeded, and before the one under way.
	gaps, gapsRead, gapsReading int
	failedLooks                 int
	lookedAfterLastVerdict      bool // the last look began when every minion had its verdict
	lossy                       bool // events have been lost or overtaken at some time
	cacheWorks                  bool // the cache has held a return of this job
	cacheFailure                *ci.Reason

	returnedBytes     int
	mustReadReturns   bool // the next look is to read the returns
	partlyRead        bool // a look has given some returns, and not yet the rest
	cachedListTrimmed bool
	listMissingDenied bool // the master does not let us ask who is missing
}

func (j *Job) noteGap(now time.Time) {
	if j.lookedAfterLastVerdict && len(j.awaited) == 0 {
		return // nothing is left to lose, and the look itself may be what breaks the stream
	}
	j.gaps++
	j.failedLooks = 0
	j.noteLoss()
	j.closeProbes()
	j.lookAgain(now)
}

// noteLoss notes that the events seen so far may not be all.
func (j *Job) noteLoss() { j.lossy, j.stopSearch, j.stopsSearched = true, nil, false }

// gapUnread reports whether the cache may hold returns that were lost, and may yet be read.
func (j *Job) gapUnread() bool {
	return j.gapsRead < j.gaps && j.failedLooks < MaxTries || j.partlyRead
}

// lookBy asks for a look at the cache no later than at.
func (j *Job) lookBy(at time.Time) { j.lookDue = exchange.Sooner(j.lookDue, at) }

// lookAgain asks for a look, after a pause that grows with each. Reading a return that is not
// UTF-8 breaks the event stream, which would otherwise call for the next look at once.
func (j *Job) lookAgain(now time.Time) { j.lookBy(exchange.Later(now, j.lookBegan.Add(j.lookPause))) }

func (j *Job) sendLookUp(r *exchange.Round) {
	if j.record.Confirmed && len(j.awaited) == 0 && !j.gapUnread() {
		j.lookDue = time.Time{}
	}
	if j.connect != nil && j.connect.Advance(r) == nil {
		return
	}
	j.connect = nil
	if j.lookUp == nil && j.publish == nil && !j.lookDue.IsZero() && r.Reached(j.lookDue) {
		j.lookUp = r.Send(exchange.Call{Kind: j.kindOfLook(), JID: j.record.JID})
		j.lookBegan, j.lookDue, j.gapsReading = r.Now, time.Time{}, j.gaps
		j.lookedAfterLastVerdict = j.lossy && j.listsKnown && len(j.awaited) == 0 && !j.needsSyndicCheck()
		j.lookPause = min(max(2*j.lookPause, time.Second), maxLookPause)
	}
}

// kindOfLook asks first who is missing, where the returns are large and all that is wanted is to be
// sure that the awaited minions have none.
func (j *Job) kindOfLook() exchange.Kind {
	if j.returnedBytes < largeJob || j.mustReadReturns || j.listMissingDenied || !j.record.Confirmed || j.gapUnread() || !j.noReturnIsLost() {
		return exchange.LookUp
	}
	return exchange.ListMissing
}

func (j *Job) advanceCache(r *exchange.Round) {
	if page := j.lookUp.TakePage(); page != nil {
		j.partlyRead = true
		j.readReturns(r, page)
	}
	if !j.lookUp.Answered() {
		return
	}
	call := j.lookUp
	j.lookUp, j.reviewDue = nil, r.Now
	r.WakeAt(r.Now) // the publish may now be confirmed, or be given up
	if call.Kind == exchange.ListMissing {
		j.readMissing(r, call.Answer)
	} else {
		j.readLookUp(r, call.Answer)
	}
}

// checkCacheWasEnough fails a job if the job cache knows of minions that could not be read from it.
// The returns might otherwise all seem to be in.
func (j *Job) checkCacheWasEnough() {
	switch {
	case j.partlyRead && j.failedLooks >= MaxTries && j.lookUp == nil:
		j.failure = ci.CodeOutcomeUnknown.Because("The job cache gave only a part of the returns (%s), and the job may still be running. "+
			"Look with salt-run jobs.list_job %s", j.cacheFailure.Message, j.record.JID)
	case j.cachedListTrimmed && j.lossy && j.unlisted.Syndics: // a syndic's list may have been lost
		j.failure = listTrimmed()
	}
}

func (j *Job) readMissing(r *exchange.Round, a *exchange.Answer) {
	j.listMissingDenied, j.mustReadReturns = a.Forbidden(), a.Failure != nil
	for id := range j.awaited {
		_, missing := slices.BinarySearch(a.Minions, id)
		j.mustReadReturns = j.mustReadReturns || !missing
	}
	if j.mustReadReturns {
		j.lookBy(r.Now)
	} else {
		j.lookedAt, j.cacheFailure = j.lookBegan, nil
	}
}

func (j *Job) readLookUp(r *exchange.Round, a *exchange.Answer) {
	j.mustReadReturns = false
	if !a.Unreachable() {
		j.lookedAt, j.cacheFailure = j.lookBegan, a.Failure
	}
	switch {
	case a.Failure == nil:
		j.gapsRead, j.partlyRead = j.gapsReading, false
		j.readCached(r, a.Job)
	case a.Forbidden():
		j.failedLooks = MaxTries
	case a.Unreachable():
		j.lookAgain(r.Now)
	default:
		j.failedLooks++
		j.lookAgain(r.Now)
	}
}

func (j *Job) readCached(r *exchange.Round, cached wire.Job) {
	if cached.ListTrimmed() && j.target.List != nil {
		cached.Minions = j.target.List
	}
	j.cachedListTrimmed = cached.ListTrimmed()
	// A scheduled job has no list, and its minion for a target. Other caches may lose the list.
	if len(cached.Minions) == 0 && len(cached.Returns) > 0 && (j.target.List != nil || cached.Target == cached.Returns[0].Minion) {
		cached.Minions = append(slices.Clone(j.target.List), cached.Returns[0].Minion)
	}
	if len(cached.Minions) > 0 {
		j.confirmFrom(r, cached)
	}
	j.readReturns(r, cached.Returns)
}

func (j *Job) readReturns(r *exchange.Round, returns []wire.Return) {
	for _, ret := range returns {
		j.cacheWorks, j.returnedBytes = true, j.returnedBytes+len(ret.Value.Raw)
		s, status := j.awaited[ret.Minion], j.settled[ret.Minion].Status
		switch {
		case status == ci.Passed || status == ci.Failed:
		case j.isProvisional(ret): // every look finds it again, so it is no sign of life
			j.await(r, ret.Minion)
		case s != nil && j.failsTrimmed(ret):
			if s.trimmed != nil {
				j.receive(r, *s.trimmed, "")
			} else {
				// Its event may still come. The copies let go of the other returns that were read with it.
				ret.Value, ret.Args = gjson.Parse(strings.Clone(ret.Value.Raw)), gjson.Parse(strings.Clone(ret.Args.Raw))
				s.trimmedInCache = &ret
			}
		default:
			if s == nil || s.trimmed == nil {
				j.noteLoss() // the cache is ahead of the stream, and so may be ahead of a stop
			}
			j.receive(r, ret, "")
		}
	}
}
