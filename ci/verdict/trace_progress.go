package verdict

import (
	"iter"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// SoFar shows an orchestration that has not returned, from its events alone. It is a guess, for
// watching: a step that looks Passed here is not yet proved.
func (t *Trace) SoFar() ci.Outcome { return t.guess(withoutResults, nil).outcome() }

// Progress is SoFar with its results.
func (t *Trace) Progress() (ci.Outcome, []ci.Result) {
	w := t.guess(withResults, nil)
	return w.outcome(), w.results
}

// Unfinished shows how far an orchestration had got that will not be seen to return.
func (t *Trace) Unfinished() (ci.Outcome, []ci.Result) {
	w := t.guess(withResults, ci.CodeOutcomeUnknown.Because("It had not returned when the run ended, and may still be working. Its state is unknown."))
	for _, step := range w.steps {
		step.Summary.NoReturn, step.Summary.Pending = step.Summary.NoReturn+step.Summary.Pending, 0
		if step.Status != ci.Failed {
			step.Status, step.Reason = ci.Unverified, ci.CodeUnverified.Because("It began, but the orchestration's own result never came.")
		}
	}
	return w.outcome(), w.results
}

// guess shows the steps so far. With a reason, the minions that are still awaited are given up for it.
func (t *Trace) guess(keep keepResults, givenUp *ci.Reason) *walk {
	x, repeats := indexOf(t), repeatsOf(t.announcements)
	jobs, size := make([][]*child, len(t.announcements)), 0
	for i := range t.announcements {
		jobs[i] = x.jobsOf(i, repeats[i])
		size += sizeOf(jobs[i])
	}
	w := &walk{worst: map[string]ci.Minion{}, keep: keep}
	if keep == withResults {
		w.results = slices.Grow(w.results, size)
	}
	var minions []ci.Minion
	for i, s := range t.announcements {
		step := &ci.Step{
			Number: i + 1, ID: s.name, Function: "salt." + s.kind, Target: s.target, Status: ci.Running,
			Unnamed: s.kind == "function", // its announcement holds its name, which is the function, and not its id
			StartMS: float64(s.at.Sub(t.announcements[0].at).Milliseconds()),
		}
		latest := i+1 == len(t.announcements)
		if !latest {
			step.DurationMS = float64(t.announcements[i+1].at.Sub(s.at).Milliseconds())
		}
		minions = minions[:0]
		for result := range t.resultsOf(jobs[i]) {
			result.Step, minions = step.Number, append(minions, result.Minion)
			if result.Status == ci.Pending && givenUp != nil {
				result.Minion = Absent(result.ID, givenUp).Minion
			}
			w.addResult(result)
		}
		step.Summary = ci.Summarize(minions)
		step.Changed = step.Summary.Changed > 0
		if failed := filter(minions, func(m ci.Minion) bool { return m.Status == ci.Failed }); len(failed) > 0 {
			step.Status, step.Reason = ci.Failed, notPassedOn(failed)
		} else if (!latest || !s.batch) && step.Summary.Total > 0 && step.Summary.Pending == 0 {
			step.Status = ci.Passed
		}
		w.steps = append(w.steps, step)
	}
	return w
}

// repeatsOf gives for each announcement the time of the next with the same call and target, or zero.
func repeatsOf(announcements []*announcement) []time.Time {
	repeats, next := make([]time.Time, len(announcements)), map[callOnTarget]time.Time{}
	for i, s := range slices.Backward(announcements) {
		key := callOnTarget{s.callKey, s.target}
		repeats[i], next[key] = next[key], s.at
	}
	return repeats
}

// jobsOf gives the jobs that are taken for the i-th step's, before it has said which are. They are
// stored and may be killed, so it gives none where they could be someone else's on other minions.
func (x *index) jobsOf(i int, repeated time.Time) []*child {
	s, later, when := x.announcements[i], x.announcements[i+1:], span{x.announcements[i].at, repeated}
	var first *child
	for first = range x.candidates(s, when) {
		break // the rest may be those of every later step
	}
	if first == nil {
		return nil
	}
	// A step that runs in parallel may publish after the next has begun. After a gap that cannot be
	// told from a job that came when the step was over.
	next := slices.IndexFunc(later, func(next *announcement) bool { return next.at.After(first.at) })
	if len(later) > 0 && next != 0 && x.lostBefore(s, first) {
		return nil
	}
	if next >= 0 {
		when.to = later[next].at
	}
	jobs := slices.Collect(x.candidates(s, when))
	if s.subset > 0 && !x.isSubset(s, when, jobs) {
		return nil
	}
	return jobs
}

// candidates gives the jobs with a step's call, on its target or on minions that its target was seen to hold.
func (x *index) candidates(s *announcement, when span) iter.Seq[*child] {
	opening, holds := s.callKey, (*child).lists
	switch {
	case s.batch:
		opening, holds = pingCall, (*child).returned // the master may list every minion for a target that it has to guess
	case s.subset != 0:
		opening = subsetCall
	}
	openers := x.onTarget(s, opening, when)
	// Only the master knows what a nodegroup stands for, so it is ambiguous among two targets.
	if len(openers) == 0 || s.onNodegroup() && slices.ContainsFunc(openers, func(c *child) bool { return c.target != openers[0].target }) ||
		openers[0].target != s.target && x.lostBefore(s, openers[0]) {
		return slices.Values([]*child{})
	}
	if !s.batch && s.subset == 0 {
		return slices.Values(openers)
	}
	return func(yield func(*child) bool) {
		for _, c := range when.of(x.byCall[s.callKey]) {
			opened := func(opener *child) bool {
				return opener.user == c.user && opener.at.Before(c.at) && !c.listsAny(func(id string) bool { return !holds(opener, id) })
			}
			fits := s.batch && isWave(c, openers) || !s.batch && c.targetType == "list" && len(c.minions) <= s.subset
			if fits && slices.ContainsFunc(span{when.from, c.at}.of(openers), opened) && !yield(c) {
				return
			}
		}
	}
}

// isSubset reports whether these jobs are the one job of a subset step. Salt picks its minions at
// random, so a job on any of them looks the same. Salt publishes as soon as all have answered, and
// where one has not, the job is known only when the step is over.
func (x *index) isSubset(s *announcement, when span, jobs []*child) bool {
	if len(jobs) != 1 || x.lostBefore(s, jobs[0]) {
		return false
	}
	if !when.to.IsZero() && !x.interrupted(when) {
		return true
	}
	opener := x.onTarget(s, subsetCall, when)[0]
	return !slices.ContainsFunc(x.members(opener), func(id string) bool {
		return !opener.returned(id) || !opener.returns[id].at.Before(jobs[0].at)
	})
}

// resultsOf leaves out the minions that more than one of the jobs reached.
func (t *Trace) resultsOf(jobs []*child) iter.Seq[ci.Result] {
	var reaching map[string][]*child
	if len(jobs) > 1 {
		reaching = byMinion(jobs)
	}
	return func(yield func(ci.Result) bool) {
		for _, job := range jobs {
			for _, id := range t.members(job) {
				if len(reaching[id]) <= 1 && !yield(t.resultSoFar(job, id)) {
					return
				}
			}
		}
	}
}

func (t *Trace) resultSoFar(job *child, id string) ci.Result {
	answer, returned := job.returns[id]
	if !returned {
		return ci.Result{Minion: ci.Minion{ID: id, Status: ci.Pending}}
	}
	if stopped, wasStopped := t.stopped(job, id); wasStopped {
		return stopped
	}
	return answer.Result
}

// Current gives the job of the latest step and the minions that are still working on it. It gives
// none if more than one job could be meant, since the other would be someone else's.
func (t *Trace) Current() (jid string, working []string) {
	if len(t.announcements) == 0 {
		return "", nil
	}
	for _, job := range indexOf(t).jobsOf(len(t.announcements)-1, time.Time{}) {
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
