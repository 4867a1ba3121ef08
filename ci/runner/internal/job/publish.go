package job

import (
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
)

// publishing is what is known of whether Salt has the job.
type publishing struct {
	publish        *exchange.Retry // nil once it has its answer, and for a job that was taken over
	whyUnconfirmed string          // why it is not known whether Salt has the job
	giveUpAt       time.Time       // when to stop looking for a job that is in doubt
	noMatch        bool            // the master sent the job to nobody
}

func (j *Job) advancePublish(r *exchange.Round) {
	if j.publish != nil {
		a := j.publish.Advance(r)
		if a == nil {
			r.Sending = j.config.Call.Work && !j.record.Confirmed
			return
		}
		j.publish = nil
		switch {
		case a.Failure == nil:
			j.noMatch = a.NoMatch
			j.confirm(r, a.Minions)
		case j.record.Confirmed: // its event came, whatever became of the answer
		case a.NeverSent() || !j.config.Call.Work:
			j.failure, j.refused = a.Failure, true
		default:
			j.noteUnconfirmed(r.Now, a.Failure.Message)
		}
	}
	if j.record.Confirmed || j.failure != nil {
		return
	}
	if !j.lookedAt.Before(j.giveUpAt) || r.Reached(j.giveUpAt.Add(maxLookPause)) {
		j.failure = PublishUnknown(j.whyUnconfirmed, "salt-run jobs.list_job "+j.record.JID)
	} else if j.lookUp == nil {
		j.lookAgain(r.Now)
		if j.lookBegan.Before(j.giveUpAt) {
			j.lookBy(j.giveUpAt)
		}
	}
}

func (j *Job) noteUnconfirmed(now time.Time, cause string) {
	j.whyUnconfirmed, j.giveUpAt = cause, now.Add(j.config.UncertainWait)
}

// Withdraw gives up a publish that has not reached Salt, and reports whether that was so.
func (j *Job) Withdraw() bool {
	if j.publish == nil || !j.publish.Unsent() || j.record.Confirmed {
		return false
	}
	j.publish = nil
	return true
}

// PublishUnknown is the reason for work that Salt may or may not have.
func PublishUnknown(cause, command string) *ci.Reason {
	return ci.CodePublishUnknown.Because("It is not known whether Salt got the work, or for whom (%s). "+
		"It was not sent again. Before you run it again, look with %s", cause, command)
}
