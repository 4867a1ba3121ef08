package verdict

import (
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// SoFar shows an orchestration that has not returned, from its events alone. It is a guess, for
// watching: a step that looks Passed here is not yet proved.
func (t *Trace) SoFar() ci.Outcome { return t.guess().outcome() }

// Progress is SoFar with its results.
func (t *Trace) Progress() (ci.Outcome, []ci.Result) {
	w := t.guess()
	return w.outcome(), w.results
}

// Unfinished shows how far an orchestration had got that will not be seen to return.
func (t *Trace) Unfinished() (ci.Outcome, []ci.Result) {
	w := t.guess()
	for i, result := range w.results {
		if result.Status == ci.Pending {
			w.results[i].Minion = Absent(result.ID, ci.CodeOutcomeUnknown.Because(
				"It had not returned when the run ended, and may still be working. Its state is unknown.")).Minion
		}
	}
	for _, step := range w.steps {
		step.Summary.NoReturn, step.Summary.Pending = step.Summary.NoReturn+step.Summary.Pending, 0
		if step.Status != ci.Failed {
			step.Status, step.Reason = ci.Unverified, ci.CodeUnverified.Because("It began, but the orchestration's own result never came.")
		}
	}
	return w.outcome(), w.results
}

// Arguments gives the arguments of the steps and jobs seen since it was last called. They may hold
// secrets that the request does not, such as a pillar from the master.
func (t *Trace) Arguments() []any {
	arguments := t.arguments
	t.arguments = nil
	return arguments
}

func (t *Trace) guess() *walk {
	w := &walk{}
	for i, s := range t.starts {
		step := &ci.Step{
			Number: i + 1, ID: s.name, Function: "salt." + s.kind, Target: s.target, Status: ci.Running,
			StartMS: float64(s.at.Sub(t.starts[0].at).Milliseconds()),
		}
		latest := i+1 == len(t.starts)
		if !latest {
			step.DurationMS = float64(t.starts[i+1].at.Sub(s.at).Milliseconds())
		}
		var minions []ci.Minion
		for _, result := range t.resultsOf(t.jobsOf(i)) {
			result.Step = step.Number
			w.results, minions = append(w.results, result), append(minions, result.Minion)
		}
		step.Summary = ci.Summarize(minions)
		step.Changed = step.Summary.Changed > 0
		if failed := only(minions, func(m ci.Minion) bool { return m.Status == ci.Failed }); len(failed) > 0 {
			step.Status, step.Reason = ci.Failed, notPassedOn(failed)
		} else if (!latest || !s.batch) && step.Summary.Total > 0 && step.Summary.Pending == 0 {
			step.Status = ci.Passed
		}
		w.steps = append(w.steps, step)
	}
	return w
}

// jobsOf gives the jobs that are taken for the i-th step's, before it has said which are. They are
// stored and may be killed, so it gives none where they could be someone else's on other minions.
func (t *Trace) jobsOf(i int) []*child {
	s, later := t.starts[i], t.starts[i+1:]
	when := span{from: s.at}
	if again := slices.IndexFunc(later, func(next *start) bool { return next.call == s.call && next.target == s.target }); again >= 0 {
		when.to = later[again].at
	}
	jobs := t.candidates(s, when)
	if len(jobs) == 0 {
		return nil
	}
	// A step that runs in parallel may publish after the next has begun. After a gap that cannot be
	// told from a job that came when the step was over.
	next := slices.IndexFunc(later, func(next *start) bool { return next.at.After(jobs[0].at) })
	if len(later) > 0 && next != 0 && t.lostBefore(s, jobs[0]) {
		return nil
	}
	if next >= 0 {
		when.to = later[next].at
		jobs = t.candidates(s, when)
	}
	if s.subset > 0 && !t.isSubset(s, when, jobs) {
		return nil
	}
	return jobs
}

// candidates gives the jobs with a step's call, on its target or on minions that its target was seen to hold.
func (t *Trace) candidates(s *start, when span) []*child {
	openers, jobs := only(t.during(subsetCall, when), s.targets), t.during(s.call, when)
	holds := (*child).lists
	switch {
	case s.batch:
		openers, jobs = t.batchJobs(s, when)
		holds = (*child).returned // the master may list every minion for a target that it has to guess
	case s.subset == 0:
		openers = only(jobs, s.targets)
	}
	// Only the master knows what a nodegroup stands for, so it is ambiguous among two targets.
	if len(openers) == 0 || slices.ContainsFunc(openers, func(c *child) bool { return c.target != openers[0].target }) ||
		openers[0].target != s.target && t.lostBefore(s, openers[0]) {
		return nil
	}
	if !s.batch && s.subset == 0 {
		return openers
	}
	return only(jobs, func(c *child) bool {
		opened := func(opener *child) bool {
			return opener.user == c.user && opener.at.Before(c.at) &&
				!slices.ContainsFunc(c.minions, func(id string) bool { return !holds(opener, id) })
		}
		return c.targetType == "list" && (s.batch || len(c.minions) <= s.subset) && slices.ContainsFunc(openers, opened)
	})
}

// isSubset reports whether these jobs are the one job of a subset step. Salt picks its minions at
// random, so a job on any of them looks the same. Salt publishes as soon as all have answered, and
// where one has not, the job is known only when the step is over.
func (t *Trace) isSubset(s *start, when span, jobs []*child) bool {
	if len(jobs) != 1 || t.lostBefore(s, jobs[0]) {
		return false
	}
	if !when.to.IsZero() && !t.interrupted(when) {
		return true
	}
	opener := only(t.during(subsetCall, when), s.targets)[0]
	return !slices.ContainsFunc(t.members(opener), func(id string) bool {
		return !opener.returned(id) || !opener.returns[id].at.Before(jobs[0].at)
	})
}

// lostBefore reports whether events may have been lost between an announcement and a job.
func (t *Trace) lostBefore(s *start, job *child) bool {
	return slices.ContainsFunc(t.gaps, func(gap span) bool { return !gap.from.Before(s.at) && gap.from.Before(job.at) })
}

// resultsOf leaves out the minions that more than one of the jobs reached.
func (t *Trace) resultsOf(jobs []*child) (results []ci.Result) {
	reaching := byMinion(jobs)
	for _, job := range jobs {
		for _, id := range t.members(job) {
			stopped, wasStopped := t.stopped(job, id)
			switch {
			case len(reaching[id]) > 1:
			case !job.returned(id):
				results = append(results, ci.Result{Minion: ci.Minion{ID: id, Status: ci.Pending}})
			case wasStopped:
				results = append(results, stopped)
			default:
				results = append(results, job.returns[id].Result)
			}
		}
	}
	return results
}

// Current gives the job of the latest step and the minions that are still working on it. It gives
// none if more than one job could be meant, since the other would be someone else's.
func (t *Trace) Current() (jid string, working []string) {
	if len(t.starts) == 0 {
		return "", nil
	}
	for _, job := range t.jobsOf(len(t.starts) - 1) {
		awaited := slices.DeleteFunc(t.members(job), job.returned)
		if len(awaited) > 0 && jid != "" {
			return "", nil
		}
		if len(awaited) > 0 {
			jid, working = job.jid, awaited
		}
	}
	return jid, working
}
