package orchestration

import (
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/job"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// gathering completes the evidence of an orchestration that has returned. A healthy one with plain
// targets needs only the survey.
type gathering struct {
	task     int // which of advanceGather's tasks is under way
	gathered bool
	lateGap  bool // events were lost after the orchestration had returned

	stopSearch   *job.StopSearch
	retry        *exchange.Retry
	asked        exchange.Call
	failures     int
	wanted       []string        // the jobs that are still to be read from the job cache
	unread       map[string]bool // the jobs whose returns the job cache did not give in full
	survey       *job.Survey
	passing      []wire.Job // the steps' jobs, if the orchestration would pass
	unlisted     job.Unlisted
	syndics      job.SyndicCheck
	questions    []*job.Question
	questionJIDs []string // the job that each question is about
	sweeps       int
}

func (o *Orchestration) advanceGather(r *exchange.Round) {
	if o.task == 0 && !verdict.IsOrchestration(o.ret.Value) {
		o.gathered = true
		return
	}
	tasks := []func(*exchange.Round) bool{o.searchStops, o.listJobs, o.lookUpJobs, o.askUnconfirmed, o.surveyTargets, o.checkSyndics, o.sweep, o.lookUpJobs}
	for o.task < len(tasks) && tasks[o.task](r) {
		o.task++
	}
	o.gathered = o.task == len(tasks)
}

func (o *Orchestration) searchStops(r *exchange.Round) bool {
	if !o.lossy || o.ownStop || o.record.StoppedBy != "" {
		return true
	}
	if o.stopSearch == nil {
		o.stopSearch = job.NewStopSearch("runner.state.soft_kill", o.record.RunnerJID, o.record.JID)
	}
	stop, done := o.stopSearch.Advance(r)
	if stop != nil {
		o.noteStop(r, *stop)
	}
	return done
}

// ask makes one call at a time, again if Salt fails to answer it. It gives nil until that is over.
func (o *Orchestration) ask(r *exchange.Round, call exchange.Call) *exchange.Answer {
	if o.retry == nil {
		o.retry, o.asked, o.failures = exchange.NewRetry(call, o.config.Patience), call, 0
	}
	a := o.retry.Advance(r)
	if a == nil {
		return nil
	}
	o.failures++
	if a.Failure != nil && !a.NeverSent() && o.failures < job.MaxTries {
		o.retry = exchange.NewRetry(o.asked, o.config.Patience)
		return o.retry.Advance(r)
	}
	o.retry = nil
	return a
}

// listJobs finds the jobs that began while events were being lost.
func (o *Orchestration) listJobs(r *exchange.Round) bool {
	call := exchange.Call{Kind: exchange.RunRunner, Function: "jobs.list_jobs"}
	if o.retry == nil {
		if !o.trace.NeedsListing(*o.ret) {
			return true
		}
		call.Kwargs = o.trace.ListingKwargs(*o.ret)
	}
	a := o.ask(r, call)
	if a == nil {
		return false
	}
	if listing, ok := wire.ListingOf(a.Return); ok && a.Failure == nil {
		o.trace.Listed(listing)
	} else if o.lossy {
		r.Warn(job.UnseenStop)
	}
	return true
}

func (o *Orchestration) lookUpJobs(r *exchange.Round) bool {
	for {
		if len(o.wanted) == 0 {
			o.wanted = o.trace.Wanted(*o.ret)
			if len(o.wanted) == 0 {
				return true
			}
		}
		jid := o.wanted[0]
		if o.retry != nil {
			if page := o.retry.TakePage(); page != nil {
				o.keepCached(r, jid, wire.Job{Args: page[0].Args, Returns: page})
				o.unread[jid] = true
			}
		}
		a := o.ask(r, exchange.Call{Kind: exchange.LookUp, JID: jid})
		switch {
		case a == nil:
			return false
		case a.Failure == nil:
			delete(o.unread, jid)
		case o.survey != nil: // it is read for the sake of minions that are on no list
			o.unread[jid] = true
		}
		if a.Unreachable() { // the steps that are left stay unverified
			return true
		}
		o.keepCached(r, jid, a.Job)
		o.wanted = o.wanted[1:]
	}
}

// allAnswered advances the open questions.
func (o *Orchestration) allAnswered(r *exchange.Round) bool {
	done := true
	for _, q := range o.questions {
		done = q.Advance(r) && done
	}
	return done
}

// askUnconfirmed asks the silent minions of a guessed target whether it matches them at all.
func (o *Orchestration) askUnconfirmed(r *exchange.Round) bool {
	if o.questions == nil {
		for _, step := range o.trace.Unconfirmed(*o.ret) {
			target := exchange.Target{Pattern: step.Target, Type: step.TargetType}
			o.questions, o.questionJIDs = append(o.questions, job.NewMatch(target, step.Minions, 10*time.Second)), append(o.questionJIDs, step.JID)
		}
	}
	if !o.allAnswered(r) {
		return false
	}
	for i, q := range o.questions {
		for _, id := range job.Unmatched(q) {
			o.trace.Unmatched(o.questionJIDs[i], id)
		}
	}
	o.questions, o.questionJIDs = nil, nil
	return true
}

func targetOf(step wire.Job) exchange.Target {
	return exchange.TargetOf(ci.Request{Target: step.Target, TargetType: step.TargetType}, nil)
}

// surveyTargets finds out whether the steps of an orchestration that would pass can have reached
// minions that Salt did not wait for.
func (o *Orchestration) surveyTargets(r *exchange.Round) (done bool) {
	if o.survey == nil {
		o.passing = o.trace.Passing(*o.ret)
		if len(o.passing) == 0 {
			return true
		}
		targets := make([]exchange.Target, len(o.passing))
		for i, step := range o.passing {
			targets[i] = targetOf(step)
		}
		o.survey = job.NewSurvey(targets, o.config.Patience)
	}
	o.unlisted, done = o.survey.Advance(r)
	o.unlisted.Syndics = o.unlisted.Syndics || o.config.Syndics
	return done
}

// checkSyndics looks for a syndic that is down: the steps would have left out the minions below it.
func (o *Orchestration) checkSyndics(r *exchange.Round) bool {
	byPattern := slices.ContainsFunc(o.passing, func(step wire.Job) bool { return targetOf(step).List == nil })
	if !o.unlisted.Syndics || !byPattern {
		return true
	}
	done := o.syndics.Advance(r, nil)
	if done && o.lateGap { // a slow syndic's list for a step may have been lost
		for _, step := range o.passing {
			o.wanted = append(o.wanted, step.JID)
		}
	}
	return done
}

// sweep looks for minions that are still working on a step: Salt waits only for those it listed.
func (o *Orchestration) sweep(r *exchange.Round) bool {
	if o.questions == nil {
		otherCase := o.unlisted.Unsure || len(o.unlisted.OtherCase) > 0
		o.passing = slices.DeleteFunc(o.passing, func(step wire.Job) bool {
			mayHideMinions := o.unlisted.Syndics || targetOf(step).Guessed() || otherCase && targetOf(step).IsGlob()
			return !mayHideMinions
		})
		for _, step := range o.passing {
			o.questions = append(o.questions, job.NewSweep(step.JID, targetOf(step), o.unlisted, nil))
		}
	}
	if !o.allAnswered(r) {
		return false
	}
	var again []wire.Job
	o.sweeps++
	for i, q := range o.questions {
		switch step := o.passing[i]; {
		case q.Failure == nil:
			o.trace.Swept(step.JID, job.Working(q))
		case o.sweeps < job.MaxTries:
			again = append(again, step)
		default:
			o.trace.Swept(step.JID, nil)
		}
	}
	o.passing, o.questions = again, nil
	return len(again) == 0 || o.sweep(r)
}
