package job

import (
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// SyndicCheck finds out which syndics pass jobs on. A syndic sends no list if nothing below it
// matches, just as if it were down. So each is sent a probe to a target type that every master
// matches with all its keys, and no minion with anything. A syndic passes events up in order, so
// once its list for that probe has come, so has its list for any earlier job.
type SyndicCheck struct {
	JID          string // the job that the probe asks for
	Silence      time.Duration
	MayBeMissing []string // globs on the syndics that need not answer

	Failure *ci.Reason // a syndic that is known to exist did not answer, so the job proves nothing

	question *Question
	failures int
	next     time.Time
	done     bool
	asked    bool // the probe was published, and none of its events was lost
}

// Observe takes in an event.
func (c *SyndicCheck) Observe(r *exchange.Round, event wire.Event) { c.question.Observe(r, event) }

// Advance reports whether the check is over. up are the syndics that have sent a list for the job.
func (c *SyndicCheck) Advance(r *exchange.Round, up []string) bool {
	if c.done || !r.Reached(c.next) {
		return c.done
	}
	if c.question == nil {
		c.question = &Question{
			Call: exchange.Call{Target: exchange.Target{Pattern: "*", Type: "compound_pillar_exact"}, Function: findJob, Args: []any{c.JID}},
			Wait: max(answerWait, c.Silence), Linger: syndicWait, OfSyndics: true,
		}
	}
	q := c.question
	if !q.Advance(r) {
		return false
	}
	if q.Failure != nil && q.Failure.Code != ci.CodeSaltUnreachable {
		c.failures++
	}
	c.asked = q.Failure == nil
	if !c.asked && !q.Forbidden && c.failures < MaxTries {
		c.question, c.next = nil, r.Now.Add(time.Second)
		r.WakeAt(c.next)
		return false
	}
	c.conclude(r, up)
	return true
}

func (c *SyndicCheck) conclude(r *exchange.Round, up []string) {
	q, mayBeMissing := c.question, ci.CompileGlobs(c.MayBeMissing)
	silent := q.Unanswered()
	if !c.asked {
		silent = slices.DeleteFunc(sorted(r.Syndics), func(id string) bool { return slices.Contains(up, id) })
	}
	c.done, c.question = true, nil
	switch names := strings.Join(slices.DeleteFunc(silent, mayBeMissing.Match), ", "); {
	case names == "":
	case q.Forbidden:
		r.Warn("The syndic " + names + " could not be asked whether it is up. If it is down, the minions below it were left out. " + q.Failure.Message)
	default:
		c.Failure = ci.CodeOutcomeUnknown.Because("The syndic %s did not answer, so it is not known which minions below it match the target, or whether "+
			"they got the job. Check that its salt-syndic runs, or name it in allow.missing.", names)
	}
}
