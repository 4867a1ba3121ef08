// Package job follows one job on minions: who is awaited, on what evidence, and what to ask next.
// It is pure. Observe takes in an event, and Advance decides what follows from all that is known.
//
// A minion is awaited until it is settled, which gives it a verdict, or dropped, as taking no part.
// Each struct that Job embeds is one concern, and has its file. These are the ways of asking:
//
//   - A probe asks the awaited minions whether they run the job. A denial answers "I am up, and do not".
//   - A marker is a publish whose own event shows that the event stream has caught up.
//   - A look reads the job cache, above all after a gap, where events were lost.
//   - A survey asks the master whether its list can be incomplete, and a sweep then asks the whole target who else has the job.
//   - A match asks whether the target fits a minion. One that is listed and does not fit is a stranger.
//
// Question, Survey, SyndicCheck, Stopper, StopSearch and Processes also work without a Job.
package job

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// Config describes a job.
type Config struct {
	Request ci.Request    // by which each return is judged
	Call    exchange.Call // the publish. Unless it is Work, a publish of unknown fate is just a failure
	Send    bool          // this owner made the jid, and is to publish

	Silence       time.Duration
	Patience      time.Duration // for a Salt that cannot be reached
	UncertainWait time.Duration // for a publish of unknown fate to show
	Required      []string      // minions that are never dropped
	MayBeMissing  []string      // globs on the syndics that need not answer
	Syndics       bool          // the master is known to have syndics

	// MayRestart are the minions that may be silent for RestartTime, if that is longer. The job is
	// followed meanwhile, since a dry run must never stand in for a return that comes late.
	MayRestart  map[string]checkpoint.Process
	RestartTime time.Duration

	ListOnly       bool          // the job is over once it is certain who takes part
	FindDuplicates bool          // wait for a second machine with the same id to answer too
	KeepBegan      bool          // a later owner too must know who has had the job
	Within         time.Duration // unless zero, a return that took this long is a timed-out refresh
}

// Job is one publish, followed until every minion is accounted for.
type Job struct {
	config Config
	record *checkpoint.Publish
	target exchange.Target

	awaited map[string]*signs
	settled map[string]ci.Minion
	seen    map[string]*sighting

	publishing
	lists
	syndics
	probing
	cacheReading
	sweeping
	strangers
	stopping

	failure *ci.Reason
	refused bool // the failure means that nothing was sent
}

// New follows the job of a stored publish. recorded holds the verdicts that are stored already.
func New(config Config, record *checkpoint.Publish, recorded map[string]ci.Minion, now time.Time) *Job {
	config.Call.Kind, config.Call.JID = exchange.Publish, record.JID
	j := &Job{
		config: config, record: record, target: config.Call.Target,
		awaited: map[string]*signs{}, settled: map[string]ci.Minion{}, seen: map[string]*sighting{},
	}
	j.unlisted.Syndics = config.Syndics
	j.check = SyndicCheck{JID: record.JID, Silence: config.Silence, MayBeMissing: config.MayBeMissing}
	if config.Send {
		j.publish = exchange.NewRetry(config.Call, config.Patience)
		return j
	}
	for id, m := range recorded {
		if m.Status.Finished() {
			j.settled[id] = m
		}
	}
	j.startWaiting(now, record.Expected...)
	for _, id := range record.Began {
		if s := j.awaited[id]; s != nil {
			s.hadJob = true
		}
	}
	j.noteUnconfirmed(now, "saltproof was interrupted while it published")
	j.noteGap(now)
	j.connect = exchange.NewRetry(exchange.Call{Kind: exchange.Connect}, 0)
	return j
}

// Observe takes in an event.
func (j *Job) Observe(r *exchange.Round, event wire.Event) {
	for _, q := range []*Question{j.sweep, j.match, j.reach, j.queue} {
		q.Observe(r, event)
	}
	j.check.Observe(r, event)
	j.stopper.Observe(r, event)
	j.observeSyndic(r, event)
	switch {
	case event.Kind == wire.Gap:
		j.noteGap(r.Now)
	case event.JID != j.record.JID:
		j.observeProbe(r, event)
		j.observeStop(r, event)
	case event.Kind == wire.JobNew || event.Kind == wire.SyndicJobNew:
		j.observeList(r, event)
	case event.Kind == wire.JobStart:
		j.observeStart(r, event)
	case event.Kind == wire.JobReturn:
		j.observeReturn(r, event)
	}
}

// Advance takes in the answers that have come, and asks for what is needed next.
func (j *Job) Advance(r *exchange.Round) {
	r.Listen(j.record.JID)
	j.advancePublish(r)
	if j.failure != nil {
		return
	}
	j.advanceCache(r)
	if j.record.Confirmed {
		j.advanceLists(r)
		j.advanceSyndicCheck(r)
		j.advanceMatch(r)
		j.advanceReach(r)
		j.advanceQueue(r)
		j.advanceProbes(r)
		j.advanceSweep(r)
		j.advanceStopSearch(r)
	}
	if j.checkCacheWasEnough(); j.failure == nil {
		j.sendLookUp(r)
	}
}

// Done reports whether there is nothing left to learn.
func (j *Job) Done() bool {
	switch {
	case j.failure != nil:
		return true
	case j.config.ListOnly && j.listsKnown && !j.mayListStrangers() && !j.needsSyndicCheck() && !j.needsSweep():
		return true
	}
	return j.allAccountedFor() && !j.needsSyndicCheck() && !j.needsSweep() && !j.needsStopSearch()
}

// allAccountedFor reports whether every minion that is known to take part has a verdict.
func (j *Job) allAccountedFor() bool {
	return j.listsKnown && len(j.awaited) == 0 && !j.gapUnread()
}

// Failure says why the job's outcome cannot be had, and whether that means that nothing was sent.
func (j *Job) Failure() (why *ci.Reason, nothingSent bool) {
	return cmp.Or(j.failure, j.check.Failure), j.refused
}

// Awaited gives, sorted, the minions that have no verdict and may have the job.
func (j *Job) Awaited() []string {
	ids := slices.Collect(maps.Keys(j.awaited))
	if !j.listsKnown {
		ids = append(ids, j.unaccounted(j.target.List)...)
	}
	return sorted(ids)
}

// Awaits reports whether a minion is listed and has no verdict.
func (j *Job) Awaits(id string) bool { return j.awaited[id] != nil }

// Pending counts the minions that are awaited.
func (j *Job) Pending() int { return len(j.awaited) }

// unaccounted gives those of the ids that are neither awaited nor settled.
func (j *Job) unaccounted(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), j.knows)
}

func (j *Job) knows(id string) bool {
	_, settled := j.settled[id]
	return settled || j.awaited[id] != nil
}

// settle gives a minion its verdict.
func (j *Job) settle(r *exchange.Round, result ci.Result) {
	delete(j.awaited, result.ID)
	r.Results = append(r.Results, result)
	m := result.Minion
	if m.Status != ci.Passed && m.Reason != nil {
		m.Reason = &ci.Reason{Code: m.Reason.Code} // the message can be as large as the return
	}
	j.settled[m.ID] = m
}

func sorted(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }
