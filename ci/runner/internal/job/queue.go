package job

import (
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// queueChecksNeeded is two, since a queued job starts a moment after the one before it has ended.
const queueChecksNeeded = 2

// mayBeQueued reports whether a minion that denies having the job may have queued it. Salt's
// find_job does not see a state run that waits for another, as queue=True or state_queue makes it.
func (j *Job) mayBeQueued(s *signs) bool {
	return strings.HasPrefix(j.config.Call.Function, "state.") && j.config.Call.Kwargs["queue"] != false &&
		!s.denied.IsZero() && s.trimmed == nil && s.queueChecks < queueChecksNeeded
}

func (j *Job) askQueue(r *exchange.Round, ids []string) {
	if len(ids) > 0 && j.queue == nil {
		j.queue = &Question{Wait: max(answerWait, j.config.Silence), Call: exchange.Call{
			Target: exchange.Target{List: ids}, Function: "saltutil.is_running", Args: []any{"state.*"},
		}}
		j.queue.Advance(r)
	}
}

// advanceQueue takes another state run on a minion for a sign that ours is waiting for it.
func (j *Job) advanceQueue(r *exchange.Round) {
	if j.queue == nil || !j.queue.Advance(r) {
		return
	}
	unseen := j.queue.Forbidden && j.config.Call.Kwargs["queue"] == true
	if unseen {
		r.Warn("A queued job cannot be told from a lost one, so only the timeout ends the wait. " + j.queue.Failure.Message)
	}
	for _, id := range j.queue.Call.Target.List {
		switch s := j.awaited[id]; {
		case s == nil:
		case unseen || isRunningStates(j.queue.Answers[id]):
			s.noteLife(r.Now)
		default:
			s.queueChecks, s.overdue = s.queueChecks+1, time.Time{}
		}
	}
	j.queue = nil
}

func isRunningStates(ret wire.Return) bool { return ret.Value.IsArray() && len(ret.Value.Array()) > 0 }
