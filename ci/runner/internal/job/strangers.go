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

// strangers finds the minions that are on the list although the target does not match them.
type strangers struct {
	match         *Question // does the target match those who deny having the job?
	failedMatches int       // times in a row that it could not be asked

	// A minion in blackout answers everything with an error, a match function too. But it answers
	// only what reaches it, so the target itself is probed.
	reach    *Question
	refusers []string // those who answered with an error, and wait for the next such probe
	reaching []string // those for whom the present one was sent

	doubtful []string // see Doubtful
}

// NewMatch asks minions whether a target matches them.
func NewMatch(target exchange.Target, minions []string, wait time.Duration) *Question {
	function := "match." + target.Type
	if target.IsGlob() {
		function = "match.glob"
	}
	return &Question{Patience: exchange.BriefPatience, Wait: wait, Call: exchange.Call{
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
// shown the job is not: the job itself may have changed its grains.
func (j *Job) mayBeStranger(id string) bool {
	return j.mayDrop(id) && (j.target.Guessed() && j.target.Type != "nodegroup" || j.inOtherCase(id))
}

// noReturnIsLost reports whether a minion for which there is no return has sent none.
func (j *Job) noReturnIsLost() bool { return !j.lossy || j.cacheWorks }

// cacheMayYetShowAReturn reports whether another minion's return may yet show that the job cache works.
func (j *Job) cacheMayYetShowAReturn() bool {
	if j.noReturnIsLost() || j.cacheFailure != nil || !j.mayListStrangers() {
		return false
	}
	if stored := j.lastReturn.Add(cacheDelay); !j.lastReturn.IsZero() && j.lookedAt.Before(stored) {
		j.lookBy(stored)
		return true
	}
	for _, s := range j.awaited {
		if s.denied.IsZero() {
			return true
		}
	}
	return false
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
	j.failedMatches++
	if j.match.Failure == nil {
		j.failedMatches = 0
	}
	askAgain := j.match.Failure != nil && !j.match.Forbidden && j.failedMatches%MaxTries != 0
	for _, id := range j.match.Call.Target.List {
		if s := j.awaited[id]; s != nil {
			s.matches = j.match.Answers[id].Value.Raw == "true"
			if askAgain {
				s.asked = time.Time{}
			}
		}
	}
	j.dropStrangers(r, slices.DeleteFunc(Unmatched(j.match), func(id string) bool { return !j.mayDrop(id) })...)
	j.match, j.reviewDue = nil, r.Now
}

// noteRefusal is called when a minion has answered a probe by name with an error.
func (j *Job) noteRefusal(r *exchange.Round, id string, s *signs) {
	switch {
	case s.matches || !j.mayBeStranger(id):
	case s.unreached >= probesMissed:
		j.dropStrangers(r, id)
	default:
		j.refusers = append(j.refusers, id)
	}
}

func (j *Job) advanceReach(r *exchange.Round) {
	if j.reach == nil && len(j.refusers) > 0 {
		j.reach = &Question{
			Call: exchange.Call{Target: j.target, Function: findJob, Args: []any{j.record.JID}},
			Wait: max(answerWait, j.config.Silence/probesMissed), Linger: time.Second,
		}
		j.reaching, j.refusers = sorted(j.refusers), nil
	}
	if j.reach == nil || !j.reach.Advance(r) {
		return
	}
	for _, id := range j.reaching {
		_, reached := j.reach.Answers[id]
		switch s := j.awaited[id]; {
		case s == nil:
		case reached:
			s.matches = true
		case j.reach.Failure == nil:
			s.unreached++
		}
	}
	j.reach, j.refusers = nil, nil
}

func (j *Job) dropStrangers(r *exchange.Round, ids ...string) {
	if len(ids) == 0 {
		return
	}
	j.drop(r, ids...)
	ids = slices.DeleteFunc(ids, j.inOtherCase)
	if len(ids) > 0 {
		slices.SortFunc(ids, ci.CompareIDs)
		r.Warn("Salt expected these from its cached data, but each says that the target does not match it: " + strings.Join(ids, ", "))
	}
}

// noteIfDoubtful is called for a minion that gave no return. For one that is down the master's guess
// stands, but for an id in another letter case the master has made none.
func (j *Job) noteIfDoubtful(id string, s *signs) {
	if j.mayDrop(id) && !s.matches && (j.inOtherCase(id) || j.target.Guessed() && !s.denied.IsZero()) {
		j.doubtful = append(j.doubtful, id)
	}
}

// Doubtful gives, sorted, the minions that gave no return and that the target may not match at all.
func (j *Job) Doubtful() []string {
	return slices.DeleteFunc(sorted(j.doubtful), func(id string) bool { return j.settled[id].Status != ci.NoReturn })
}
