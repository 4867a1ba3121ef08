package verdict

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const probeFunction = "saltutil.find_job"

var stopFunctions = []string{"state.soft_kill", "saltutil.term_job", "saltutil.kill_job", "saltutil.signal_job"}

// jidText finds a jid however it was passed: as text, as a number or in a keyword.
var jidText = regexp.MustCompile(`\b\d{20}(_\d+)?\b`)

// control is a job about another job: a probe or a stop.
type control struct {
	function, user string
	subjects       []string // the jids in its arguments
	at             time.Time
	reached        map[string]bool // the minions that it listed; true for those that answered it
	guessed        bool            // it may have reached others
	answersLost    bool            // its answers, or a syndic's list for it, may have fallen in a gap of the events
}

// observeControl notes a probe or a stop, and reports whether it may concern the orchestration.
func (t *Trace) observeControl(job wire.Job, at time.Time) bool {
	stops := slices.Contains(stopFunctions, job.Function)
	if !stops && job.Function != probeFunction {
		return false
	}
	c := t.controls[job.JID]
	if c == nil {
		c = &control{
			function: strings.Clone(job.Function), user: strings.Clone(job.User), at: at,
			reached: map[string]bool{}, guessed: !isExact(job.TargetType),
		}
		for _, jid := range jidText.FindAllString(job.Args.Raw, -1) {
			if stops && t.mayBeChild(jid) || t.jobs[jid] != nil && t.jobs[jid].awaitsProbe() {
				c.subjects = append(c.subjects, strings.Clone(jid))
			}
		}
	}
	if len(c.subjects) == 0 {
		return false
	}
	if t.controls[job.JID] == nil && stops {
		for _, jid := range c.subjects {
			t.stops[jid] = append(t.stops[jid], c)
		}
	}
	t.controls[strings.Clone(job.JID)] = c
	for _, id := range job.Minions {
		if stops && !c.reached[id] {
			c.reached[id] = false
		}
	}
	return true
}

// mayBeChild reports whether a job is in the trace, or may have been published while events were lost.
func (t *Trace) mayBeChild(jid string) bool {
	return t.jobs[jid] != nil || len(t.gaps) > 0 || t.listing != nil
}

// markStopAnswersLost notes that a gap may hide whom the stops so far have reached.
func (t *Trace) markStopAnswersLost() {
	for _, stops := range t.stops {
		for _, stop := range stops {
			stop.answersLost = true
		}
	}
}

// awaitsProbe reports whether a probe could still show that a minion began the job.
func (c *child) awaitsProbe() bool {
	return c.listsAny(func(id string) bool { return !c.returned(id) && !c.probed[id] })
}

// observeControlAnswer takes in a minion's answer to a probe or a stop, and reports whether it told anything new.
func (t *Trace) observeControlAnswer(c *control, event wire.Event) bool {
	if c.function != probeFunction {
		c.reached[event.Minion] = true
		return true
	}
	job := t.jobs[c.subjects[0]]
	ret, ok := event.Return()
	working := ret.Value.Get("jid").Exists()
	if had, known := job.probed[event.Minion]; !ok || had || known && !working {
		return false
	}
	job.probed[event.Minion] = working
	return true
}

// stopped gives the result of a minion on which a job was told to stop before it returned. A minion
// that gave no sign of life stays silent, and one that failed keeps its own cause.
func (t *Trace) stopped(job *child, id string) (ci.Result, bool) {
	if len(t.stops[job.jid]) == 0 {
		return ci.Result{}, false
	}
	answer, returned := job.returns[id]
	_, up := job.probed[id]
	for _, stop := range t.stops[job.jid] {
		answered, listed := stop.reached[id]
		switch {
		case !listed && !stop.guessed && !stop.answersLost: // the stop was not sent to it
		case !returned && !answered && !up && !stop.answersLost: // it gave no sign of life
		case returned && (answer.Status == ci.Failed || !answer.at.IsZero() && answer.at.Before(stop.at)): // it failed, or had ended
		default:
			answer.ID, answer.Status = id, ci.Failed
			answer.Reason = ci.CodeStopped.Because("The Salt user %s told job %s to stop, with %s, so some of its work may not have run.",
				stop.user, job.jid, stop.function)
			return answer.Result, true
		}
	}
	return ci.Result{}, false
}
