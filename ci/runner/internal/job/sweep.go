package job

import (
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
)

const (
	// answerWait is how long Salt itself waits for the answers to a probe (gather_job_timeout).
	answerWait = 10 * time.Second
	// syndicWait is how long Salt itself waits for minions below a syndic (syndic_wait).
	syndicWait = 5 * time.Second
)

// sweeping finds the minions that have the job and are on no list.
type sweeping struct {
	sweep     *Question // who else has the job?
	nextSweep time.Time
	swept     bool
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
		j.await(r, id)
		if working[id] {
			j.noteWork(r, id)
		}
	}
	for _, id := range j.sweep.Doubled {
		if j.config.FindDuplicates && j.settled[id].Status == ci.Passed {
			j.settleDuplicate(r, id)
		}
	}
	switch {
	case !j.sweep.Forbidden:
	case j.target.Guessed() || j.config.Syndics || len(r.Syndics) > 0:
		j.failure = j.sweep.Failure
	default:
		r.Warn("No search was made for minions that the master does not list, or for two machines with one id. " + j.sweep.Failure.Message)
	}
	j.swept = j.sweep.Failure == nil || j.sweep.Forbidden // after any other failure it is made again
	j.sweep, j.nextSweep = nil, r.Now.Add(time.Second)
	r.WakeAt(r.Now)
}
