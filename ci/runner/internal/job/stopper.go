package job

import (
	"maps"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// Stopper tells minions to stop a job after the current state and, with force, kills the job.
//
// With multiprocessing: False a job runs in the salt-minion's own process, and saltutil.term_job
// would end that. So a job is killed only where its pid is not the pid in the minion's grains.
type Stopper struct {
	jid   string
	force bool
	soft  *Question // state.soft_kill
	find  *Question // under which pid does the job run?
	own   *Question // is that the salt-minion's own pid?
	kill  *Question // saltutil.term_job, where it is not
}

// NewStopper prepares the stop of a job on a target.
func NewStopper(jid string, target exchange.Target, force bool) *Stopper {
	// soft_kill is sent even with force: it also stops a job that has not begun yet.
	return &Stopper{jid: jid, force: force, soft: stopQuestion(target, "state.soft_kill", jid), find: stopQuestion(target, findJob, jid)}
}

func stopQuestion(target exchange.Target, function, arg string) *Question {
	return &Question{
		Call:     exchange.Call{Work: true, Target: target, Function: function, Args: []any{arg}},
		Patience: exchange.BriefPatience, Wait: answerWait, NoMarker: true,
	}
}

// Observe takes in an event. The stopper may be nil.
func (s *Stopper) Observe(r *exchange.Round, event wire.Event) {
	if s != nil {
		for _, q := range []*Question{s.soft, s.find, s.own, s.kill} {
			q.Observe(r, event)
		}
	}
}

// Advance reports whether the stop is over, and why Salt could not be told.
func (s *Stopper) Advance(r *exchange.Round) (done bool, failure *ci.Reason) {
	softDone := s.soft.Advance(r)
	if !s.force {
		return softDone, s.soft.Failure
	}
	if !s.find.Advance(r) {
		return false, nil
	}
	pids := s.pids()
	if len(pids) == 0 {
		s.warnOfSpared(r, nil)
		return softDone, s.find.Failure
	}
	if s.own == nil {
		pattern := "pid:^(" + strings.Join(sorted(slices.Collect(maps.Values(pids))), "|") + ")$"
		s.own = stopQuestion(exchange.Target{List: slices.Sorted(maps.Keys(pids))}, "match.grain_pcre", pattern)
	}
	if !s.own.Advance(r) {
		return false, nil
	}
	if s.kill == nil {
		safe := Unmatched(s.own)
		s.warnOfSpared(r, safe)
		if len(safe) == 0 {
			return softDone, s.own.Failure
		}
		s.kill = stopQuestion(exchange.Target{List: safe}, "saltutil.term_job", s.jid)
	}
	return s.kill.Advance(r) && softDone, s.kill.Failure
}

// pids gives the job's pid on each minion that runs it. A queued job has none.
func (s *Stopper) pids() map[string]string {
	pids := map[string]string{}
	for id, ret := range s.find.Answers {
		if pid := ret.Value.Get("pid"); pid.Num > 0 && ret.Value.Get("jid").String() == s.jid {
			pids[id] = pid.Raw
		}
	}
	return pids
}

func (s *Stopper) warnOfSpared(r *exchange.Round, killed []string) {
	spared := slices.DeleteFunc(sorted(slices.Concat(s.find.listed, slices.Collect(maps.Keys(s.find.Answers)))), func(id string) bool {
		_, found := slices.BinarySearch(killed, id)
		return found || isDenial(s.find.Answers[id]) || slices.Contains(r.Syndics, id)
	})
	if len(spared) > 0 {
		r.Warn("The job was only told to stop, and not killed, where it was not shown to run in a process of its own. " +
			"With multiprocessing: False, a kill would end the salt-minion. Not killed: " + strings.Join(spared, ", "))
	}
}
