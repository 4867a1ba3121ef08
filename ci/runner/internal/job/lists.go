package job

import (
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// lists is what is known of who takes part. Every list counts: the master's, each syndic's, the
// job cache's, and whoever shows the job.
type lists struct {
	missing      []string // ids of a list target that the master has no key for
	survey       *Survey
	surveyed     bool
	unlisted     Unlisted
	listsKnown   bool   // the master's list is in, and it is known whether there can be others
	publishStamp string // the master's own time of the publish

	unlistedReturn bool // an id that is on no list has returned
}

func (j *Job) observeList(r *exchange.Round, event wire.Event) {
	data, err := event.Data()
	if err != nil {
		j.noteGap(r.Now)
		return
	}
	listed := wire.NewJobOf(data)
	switch {
	case event.Kind != wire.SyndicJobNew:
		j.publishStamp = data.Get("_stamp").String()
		j.confirmFrom(r, listed)
	case listed.ListTrimmed():
		j.failure = listTrimmed()
	default:
		j.awaitListed(r, listed.Minions)
	}
}

func listTrimmed() *ci.Reason {
	return ci.CodeOutcomeUnknown.Because("It is not known which minions below a syndic had the job, which may still be running: " +
		"Salt trimmed their list to fit max_event_size. Raise that setting, or use batch.")
}

// confirmFrom takes in the master's record of the job, from an event or from the job cache.
func (j *Job) confirmFrom(r *exchange.Round, listed wire.Job) {
	if listed.TargetType == "compound" && j.target.List == nil {
		j.target.Pattern, j.target.Type = listed.Target, "compound" // with its nodegroups expanded
	}
	if listed.ListTrimmed() { // only the answer to the publish has it whole
		return
	}
	if !j.surveyed {
		j.missing = append(j.missing, listed.Missing...)
	}
	j.confirm(r, listed.Minions)
}

// confirm notes that Salt has the job, and whom it expects.
func (j *Job) confirm(r *exchange.Round, minions []string) {
	if !j.record.Confirmed {
		j.record.Confirmed = true
		r.Changed = true
	}
	j.awaitListed(r, minions)
	j.dropSyndics(r)
}

// awaitListed awaits those on a list that have not been shown to take no part.
func (j *Job) awaitListed(r *exchange.Round, ids []string) {
	j.await(r, slices.DeleteFunc(j.unaccounted(ids), func(id string) bool {
		_, dropped := slices.BinarySearch(j.record.Dropped, id)
		return dropped
	})...)
}

// await awaits minions, and records that for the next owner.
func (j *Job) await(r *exchange.Round, ids ...string) {
	ids = j.unaccounted(ids)
	if len(ids) > 0 {
		j.startWaiting(r.Now, ids...)
		j.record.Expected = append(j.record.Expected, ids...)
		r.Changed = true
	}
}

func (j *Job) startWaiting(now time.Time, ids ...string) {
	for _, id := range j.unaccounted(ids) {
		j.awaited[id] = &signs{last: now}
	}
}

// mayDrop reports whether an awaited minion may turn out to take no part.
func (j *Job) mayDrop(id string) bool {
	s := j.awaited[id]
	return s != nil && !s.hadJob && j.target.List == nil && !slices.Contains(j.config.Required, id)
}

func (j *Job) drop(r *exchange.Round, ids ...string) {
	for _, id := range ids {
		delete(j.awaited, id)
	}
	j.record.Expected = slices.DeleteFunc(j.record.Expected, func(id string) bool { return !j.knows(id) })
	j.record.Dropped = sorted(append(j.record.Dropped, ids...))
	r.Changed = true
}

// advanceLists finds out whether the master's list can be whole, and then settles the ids of a list
// target that no master knows.
func (j *Job) advanceLists(r *exchange.Round) {
	if j.listsKnown || !j.surveyed && !j.advanceSurvey(r) {
		return
	}
	j.missing = j.unaccounted(j.missing)
	if len(j.missing) > 0 && (j.needsSyndicCheck() || j.gapUnread()) {
		return // a syndic may yet list them
	}
	j.listsKnown = true
	if j.check.done && !j.check.asked {
		j.await(r, j.missing...)
	}
	for _, id := range j.unaccounted(j.missing) {
		j.settle(r, verdict.Unknown(id))
	}
}

func (j *Job) advanceSurvey(r *exchange.Round) bool {
	if j.survey == nil && j.needsSurvey() {
		if j.publishStamp == "" && !r.Reached(j.record.At.Add(time.Second)) {
			return false // once the job's own event has come, an earlier survey's answer may do
		}
		j.survey = NewSurvey([]exchange.Target{j.target}, j.config.Patience)
		j.survey.caughtUp = j.publishStamp != ""
	}
	if j.survey != nil {
		found, done := j.survey.Advance(r)
		if !done {
			return false
		}
		found.Syndics = found.Syndics || j.unlisted.Syndics
		j.unlisted = found
		j.awaitListed(r, found.OtherCase)
	}
	j.surveyed, j.missing = true, sorted(slices.Concat(j.target.List, j.missing))
	return true
}

func (j *Job) needsSurvey() bool {
	if j.target.List != nil {
		return !j.noMatch && !j.unlisted.Syndics && len(j.unaccounted(j.target.List)) > 0
	}
	return !j.noMatch && j.target.Pattern != ""
}
