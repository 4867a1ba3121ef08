package job

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	// answerWait is how long Salt itself waits for the answers to a probe (gather_job_timeout).
	answerWait = 10 * time.Second
	// syndicWait is how long Salt itself waits for minions below a syndic (syndic_wait).
	syndicWait = 5 * time.Second
)

// sweeping corrects a list of minions that may be wrong, in both directions.
type sweeping struct {
	sweep     *Question // who else has the job?
	nextSweep time.Time
	swept     bool
	match     *Question // does the target match those who deny having it?
	doubtful  []string
}

// NewSweep asks a whole target who is working on a job, with time for those whom the master does
// not list. It does not wait for the minions in silent.
func NewSweep(jid string, target exchange.Target, unlisted Unlisted, silent []string) *Question {
	q := &Question{Call: exchange.Call{Target: target, Function: findJob, Args: []any{jid}}, Wait: answerWait, Linger: time.Second, Ignore: silent}
	if unlisted.Syndics {
		q.Linger = syndicWait
	}
	return q
}

// Working reads a sweep's answers: false for each minion that is up and does not have the job.
func Working(sweep *Question) map[string]bool {
	working := make(map[string]bool, len(sweep.Answers))
	for id, ret := range sweep.Answers {
		working[id] = !isDenial(ret)
	}
	return working
}

func (j *Job) needsSweep() bool {
	mayHideMinions := j.target.Guessed() || j.target.List == nil && (j.unlisted.Syndics || j.unlisted.Unsure)
	return !j.swept && !j.noMatch && (j.config.FindDuplicates || mayHideMinions && j.target.Pattern != "")
}

// advanceSweep asks the original target, once all the listed minions are accounted for.
func (j *Job) advanceSweep(r *exchange.Round) {
	if j.sweep == nil {
		if !j.allAccountedFor() || !j.needsSweep() || !r.Reached(j.nextSweep) {
			return
		}
		silent := slices.Clone(j.record.Dropped)
		for id, m := range j.settled {
			if m.Status == ci.NoReturn {
				silent = append(silent, id)
			}
		}
		j.sweep = NewSweep(j.record.JID, j.target, j.unlisted, silent)
	}
	if !j.sweep.Advance(r) {
		return
	}
	working := Working(j.sweep)
	for _, id := range slices.Sorted(maps.Keys(working)) {
		// One that matches and is idle has its return on the way, or was never given the job.
		if j.await(r, id); working[id] {
			j.noteWork(r, id)
		}
	}
	for _, id := range j.sweep.Doubled {
		if j.config.FindDuplicates && j.settled[id].Status == ci.Passed {
			j.settleDuplicate(r, id)
		}
	}
	if j.sweep.Forbidden {
		j.failure = j.sweep.Failure
	}
	j.swept, j.sweep, j.nextSweep = j.sweep.Failure == nil, nil, r.Now.Add(time.Second)
	r.WakeAt(r.Now)
}

// NewMatch asks minions whether a target matches them.
func NewMatch(target exchange.Target, minions []string, wait time.Duration) *Question {
	function := "match." + target.Type
	if target.IsGlob() {
		function = "match.glob"
	}
	return &Question{Wait: wait, Call: exchange.Call{
		Target: exchange.Target{List: minions}, Function: function, Kwargs: map[string]any{"tgt": target.Pattern},
	}}
}

// Unmatched gives, sorted, the minions that have told a NewMatch that the target does not match.
func Unmatched(match *Question) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(match.Answers)), func(id string) bool { return !saysNo(match.Answers[id]) })
}

func saysNo(ret wire.Return) bool {
	return ret.Value.Raw == "false" && ret.Retcode != nil && *ret.Retcode == 0
}

func (j *Job) mayListStrangers() bool { return j.target.Guessed() || len(j.unlisted.OtherCase) > 0 }

// inOtherCase reports whether an awaited minion fits the target only if letter case is ignored.
func (j *Job) inOtherCase(id string) bool {
	return j.target.IsGlob() && j.target.Pattern != "" && !ci.Matches([]string{j.target.Pattern}, id)
}

// mayBeStranger reports whether a minion may be on the list only by a wrong guess. One that has
// shown the job is not asked: the job itself may have changed its grains.
func (j *Job) mayBeStranger(id string) bool {
	guessed := j.target.Guessed() && j.target.Type != "nodegroup" || j.inOtherCase(id)
	return guessed && j.mayDrop(id) && !j.awaited[id].denied.IsZero() && (!j.lossy || j.cacheWorks)
}

func (j *Job) askMatch(r *exchange.Round, ids []string) {
	if len(ids) == 0 || j.match != nil {
		return
	}
	for _, id := range ids {
		j.awaited[id].asked = r.Now
	}
	j.match = NewMatch(j.target, ids, max(answerWait, j.config.Silence))
	j.match.Advance(r)
}

// advanceMatch drops those who say no. The others stay, and end as having lost the job.
func (j *Job) advanceMatch(r *exchange.Round) {
	if j.match == nil || !j.match.Advance(r) {
		return
	}
	strangers := slices.DeleteFunc(Unmatched(j.match), func(id string) bool { return !j.mayDrop(id) })
	for id, ret := range j.match.Answers {
		if s := j.awaited[id]; s != nil {
			s.matches = ret.Value.Raw == "true"
		}
	}
	j.match, j.reviewDue = nil, r.Now
	if len(strangers) == 0 {
		return
	}
	j.drop(r, strangers...)
	if strangers = slices.DeleteFunc(strangers, j.inOtherCase); len(strangers) > 0 {
		r.Warn("Salt expected these from its cached data, but each says that the target does not match it: " + strings.Join(strangers, ", "))
	}
}

// noteDoubt is called for a minion that gave no return. For one that is down the master's guess
// stands, but for an id in another letter case the master has made none.
func (j *Job) noteDoubt(id string, s *signs) {
	if j.mayDrop(id) && !s.matches && (j.inOtherCase(id) || j.target.Guessed() && !s.denied.IsZero()) {
		j.doubtful = append(j.doubtful, id)
	}
}

// Doubtful gives, sorted, the minions that gave no return and that the target may not match at all.
func (j *Job) Doubtful() []string {
	return slices.DeleteFunc(sorted(j.doubtful), func(id string) bool { return j.settled[id].Status != ci.NoReturn })
}
