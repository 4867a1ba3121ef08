package job

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	findJob = "saltutil.find_job"
	// probesMissed is how many probes may go unanswered: a busy minion can miss one or two.
	probesMissed = 3
	// probesKept is how many probes are listened to for late answers.
	probesKept = 64
	// denialPause is the time between two denials that show a job to be lost. After one alone, the
	// job may be about to start, or its return may be on the way.
	denialPause = answerWait
)

// signs is what an awaited minion has shown of itself.
type signs struct {
	last    time.Time // its last sign of life, or when the master was last away
	hadJob  bool
	denied  time.Time // since when it says that it is up and does not have the job
	overdue time.Time // when it was found to have given no sign of work for too long, or denied the job again
	asked   time.Time // when it was asked whether the target matches it
	matches bool      // it has shown that the target does

	unreached int // probes of the target that it did not answer, while it refuses those by name

	trimmed, trimmedInCache *wire.Return // its return, cut short

	queueChecks int // times in a row that it ran no other states, for which the job could be waiting
}

// probing asks the awaited minions whether they are working, since slow is not dead.
//
// The event stream may be late, so a minion's silence is counted only up to caughtUpTo. Each probe is
// the marker of those before it: once an event of it has come, so has every answer that reached the
// master before it was sent.
type probing struct {
	probes        []*probe
	nextProbe     time.Time // zero while a probe is being published
	confirmAt     time.Time // when those who deny the job are to be asked again, if no probe is due before; or zero
	lastReturn    time.Time
	caughtUpTo    time.Time   // every event from before this time has come, or a gap has been reported
	expiredProbes []time.Time // when the latest probes were sent whose answers would have come by now
	queue         *Question   // do those who deny having the job run other states?
	reviewDue     time.Time   // when something may settle a minion; zero if nothing has changed
}

type probe struct {
	call   *exchange.Call
	at     time.Time
	closed bool // it has been counted, or can no longer be
}

func (j *Job) probeInterval() time.Duration {
	return min(max(j.config.Silence/(probesMissed+1), 250*time.Millisecond), 30*time.Second)
}

func (j *Job) mayRestart(id string) bool {
	_, may := j.config.MayRestart[id]
	return may
}

func (j *Job) silenceOf(id string) time.Duration {
	if j.mayRestart(id) {
		return max(j.config.Silence, j.config.RestartTime)
	}
	return j.config.Silence
}

// isDenial knows the one answer to a probe that says "I am up, and do not have the job". An error,
// as under minion_blackout, says nothing of the job.
func isDenial(ret wire.Return) bool {
	return ret.Value.IsObject() && len(ret.Value.Map()) == 0 && (ret.Retcode == nil || *ret.Retcode == 0)
}

// noteWork awaits a minion that has shown the job, even if it had been given up, and starts its
// silence anew.
func (j *Job) noteWork(r *exchange.Round, id string) {
	if j.settled[id].Status == ci.NoReturn {
		delete(j.settled, id)
		r.Results = append(r.Results, ci.Result{Minion: ci.Minion{ID: id, Status: ci.Pending}})
		r.Commit = true
	}
	j.await(r, id)
	s := j.awaited[id]
	if s == nil {
		return
	}
	if !s.hadJob && (j.config.KeepBegan || j.mayListStrangers()) {
		j.record.Began = append(j.record.Began, id)
		r.Changed = true
	}
	s.noteLife(r.Now)
	s.hadJob = true
}

func (s *signs) noteLife(now time.Time) {
	s.last, s.denied, s.overdue, s.queueChecks = now, time.Time{}, time.Time{}, 0
}

func (j *Job) observeProbe(r *exchange.Round, event wire.Event) {
	i := slices.IndexFunc(j.probes, func(p *probe) bool { return p.call.JID == event.JID })
	if i < 0 {
		return
	}
	j.noteCaughtUp(i)
	ret, ok := event.Return()
	switch s := j.awaited[ret.Minion]; {
	case !ok:
	case ret.Value.Get("jid").String() == j.record.JID:
		j.noteWork(r, ret.Minion)
	case s == nil:
	case !isDenial(ret):
		s.noteLife(r.Now)
		j.noteRefusal(r, ret.Minion, s)
	case s.denied.IsZero():
		s.denied = r.Now
		j.reviewBy(r.Now.Add(cacheDelay))
		j.confirmAt = exchange.Later(j.confirmAt, r.Now.Add(denialPause))
	case s.overdue.IsZero() && j.probes[i].at.Sub(s.denied) >= denialPause:
		s.overdue = r.Now
		j.reviewBy(r.Now)
	}
}

// noteCaughtUp notes that the stream has caught up with probe i.
func (j *Job) noteCaughtUp(i int) {
	if !j.probes[i].at.After(j.caughtUpTo) {
		return
	}
	j.caughtUpTo = j.probes[i].at
	j.reviewBy(j.caughtUpTo)
	for _, p := range j.probes[:i] {
		if !p.closed {
			p.closed, j.expiredProbes = true, append(j.expiredProbes, p.at)
		}
	}
	j.expiredProbes = j.expiredProbes[max(len(j.expiredProbes)-probesMissed, 0):]
}

// closeProbes keeps the probes whose answers may have been lost from counting as missed.
func (j *Job) closeProbes() {
	for _, p := range j.probes {
		p.closed = true
	}
}

func (j *Job) advanceProbes(r *exchange.Round) {
	var last *probe
	if n := len(j.probes); n > 0 {
		last = j.probes[n-1]
	}
	if j.nextProbe.IsZero() && (last == nil || last.call.Answered()) {
		j.nextProbe = r.Now.Add(j.probeInterval())
		if last != nil {
			j.probeAnswered(r, last)
		}
	}
	if !j.reviewDue.IsZero() && r.Reached(j.reviewDue) {
		j.reviewDue = time.Time{}
		j.reviewSilence(r)
	}
	// While returns keep coming, a probe would only add to the master's load.
	due := exchange.Later(exchange.Sooner(j.confirmAt, j.nextProbe), j.lastReturn.Add(time.Second))
	if len(j.awaited) > 0 && !j.nextProbe.IsZero() && r.Reached(due) {
		if last != nil && last.at.After(exchange.Later(j.caughtUpTo, j.lastReturn)) {
			j.lookAgain(r.Now) // the stream is late or dead, and the returns may be in the cache
		}
		j.sendProbe(r)
	}
	for _, p := range j.probes {
		r.Listen(p.call.JID)
	}
}

func (j *Job) sendProbe(r *exchange.Round) {
	target := exchange.Target{List: slices.Sorted(maps.Keys(j.awaited))}
	call := r.Send(exchange.Call{Kind: exchange.Publish, JID: r.NewJID(), Target: target, Function: findJob, Args: []any{j.record.JID}})
	j.probes = append(j.probes[max(len(j.probes)-probesKept, 0):], &probe{call: call, at: r.Now})
	j.nextProbe = time.Time{}
	if !r.Now.Before(j.confirmAt) {
		j.confirmAt = time.Time{}
	}
}

func (j *Job) probeAnswered(r *exchange.Round, p *probe) {
	switch a := p.call.Answer; {
	case a.NoMatch: // their keys are gone. That fires no event, and no answer can come
		j.noteCaughtUp(len(j.probes) - 1)
	case a.Failure != nil: // the master is away, and minions will need time to find it again
		p.closed = true
		for _, s := range j.awaited {
			s.last, s.overdue = r.Now, time.Time{}
		}
		if a.Forbidden() {
			r.Warn("Silent minions cannot be told from slow ones, so only the timeout ends the wait. " + a.Failure.Message)
		}
	}
}

func (j *Job) reviewBy(at time.Time) { j.reviewDue = exchange.Sooner(j.reviewDue, at) }

// reviewSilence gives up on the minions that are overdue, once the job cache has been asked for
// their return and they themselves whether the target matches them.
func (j *Job) reviewSilence(r *exchange.Round) {
	var toAsk, queued []string
	cacheMayYetShowAReturn := j.cacheMayYetShowAReturn()
	for _, id := range slices.Sorted(maps.Keys(j.awaited)) {
		s := j.awaited[id]
		if s.overdue.IsZero() && j.silentTooLong(id, s) {
			s.overdue = r.Now
		}
		since := exchange.Later(s.denied, s.overdue)
		switch {
		case since.IsZero(): // it seems to be working
		case s.overdue.IsZero() && !r.Reached(since.Add(cacheDelay)): // its return is probably on the way
			j.reviewBy(since.Add(cacheDelay))
		case j.lookedAt.Before(since):
			if j.lookUp == nil {
				j.lookAgain(r.Now)
			}
		case !s.denied.IsZero() && j.noReturnIsLost() && s.asked.Before(since) && j.mayBeStranger(id):
			toAsk = append(toAsk, id)
		case !s.denied.IsZero() && cacheMayYetShowAReturn && j.mayBeStranger(id): // it is asked once the cache is known to work
		case s.overdue.IsZero() || j.match.Asks(id): // its second denial, or its answer to the match, is still to come
		case j.mayBeQueued(s):
			queued = append(queued, id)
		default:
			j.giveUpOn(r, id, s)
		}
	}
	j.askMatch(r, toAsk)
	j.askQueue(r, queued)
}

// silentTooLong reports whether a minion has missed enough probes, and its time of silence is over.
func (j *Job) silentTooLong(id string, s *signs) bool {
	missedAll := len(j.expiredProbes) == probesMissed && j.expiredProbes[0].After(s.last)
	return missedAll && j.caughtUpTo.Sub(s.last) >= j.silenceOf(id)
}

func (j *Job) giveUpOn(r *exchange.Round, id string, s *signs) {
	var why *ci.Reason
	switch idle := !s.denied.IsZero(); {
	case s.trimmed != nil || s.trimmedInCache != nil:
		j.receive(r, *cmp.Or(s.trimmed, s.trimmedInCache), "")
		return
	case idle && j.cacheFailure != nil:
		why = ci.CodeOutcomeUnknown.Because("It is no longer running the job, no return came, "+
			"and the job cache cannot be read (%s). Look with salt-run jobs.list_job %s", j.cacheFailure.Message, j.record.JID)
	case idle && j.lossy && !j.cacheWorks && !j.mayRestart(id):
		why = ci.CodeOutcomeUnknown.Because("It is no longer running the job, events may have been lost, "+
			"and the job cache has no return. See the minion's log for job %s, and check that job_cache is on.", j.record.JID)
	case idle && j.unlistedReturn && !j.unlisted.Syndics:
		why = ci.CodeJobLost.Because("It is up and sent no return, while ids that Salt does not list did. On Salt 3008, a minion that " +
			"manages resources runs the states for them and never returns for itself: name it in a list target, without them. Otherwise see its log.")
	case idle:
		why = ci.CodeJobLost.Because("It is up, but it is not running the job and sent no return: " +
			"the job was killed, the minion restarted, or the master was away. Its state is unknown; see its log.")
	default:
		why = ci.CodeSilent.Because("No return, and no sign of work for %s. Its state is unknown, and it may still run the job: "+
			"check that its salt-minion runs, reaches the master and is not at its process_count_max.", j.silenceOf(id))
	}
	j.noteIfDoubtful(id, s)
	result := verdict.Absent(id, why)
	if s.hadJob {
		result.Effect, result.MayBeWorking = ci.EffectPartial, s.denied.IsZero()
	}
	j.settle(r, result)
}
