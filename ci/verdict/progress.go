package verdict

import (
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// SoFar shows an orchestration that has not returned, from its events alone. It is a guess, for
// watching: a step that looks Passed here is not yet proved.
func (t *Trace) SoFar() ci.Outcome { return t.guess().outcome() }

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
		when := span{from: s.at}
		if i+1 < len(t.starts) {
			when.to = t.starts[i+1].at
			step.DurationMS = float64(when.to.Sub(when.from).Milliseconds())
		}
		var minions []ci.Minion
		for _, result := range t.resultsDuring(s, when) {
			result.Step = step.Number
			w.results, minions = append(w.results, result), append(minions, result.Minion)
		}
		step.Summary = ci.Summarize(minions)
		step.Changed = step.Summary.Changed > 0
		if over := !when.to.IsZero() || !s.batch; over && step.Summary.Total > 0 && step.Summary.Pending == 0 {
			step.Status = ci.Passed
			if step.Summary.Failed > 0 {
				step.Status, step.Reason = ci.Failed, ci.CodeMinionsFailed.Because("It failed on %d minions.", step.Summary.Failed)
			}
		}
		w.steps = append(w.steps, step)
	}
	return w
}

// jobsOf gives the jobs that may be a step's, before it has said which are.
func (t *Trace) jobsOf(s *start, when span) []*child {
	search := stepSearch{start: s}
	return slices.DeleteFunc(t.during(s.call, when), func(c *child) bool { return !s.batch && !s.subset && !search.sameTarget(c) })
}

// resultsDuring leaves out the minions that more than one such job reached.
func (t *Trace) resultsDuring(s *start, when span) []ci.Result {
	jobs := t.jobsOf(s, when)
	var results []ci.Result
	for _, job := range jobs {
		for _, id := range job.minions {
			if len(jobs) > 1 && len(reaching(id, jobs)) > 1 {
				continue
			}
			answer, returned := job.returns[id]
			if !returned {
				answer.Minion = ci.Minion{ID: id, Status: ci.Pending}
			}
			results = append(results, answer.Result)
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
	last := t.starts[len(t.starts)-1]
	for _, job := range t.jobsOf(last, span{from: last.at}) {
		awaited := slices.DeleteFunc(slices.Clone(job.minions), func(id string) bool {
			_, returned := job.returns[id]
			return returned
		})
		if len(awaited) > 0 && jid != "" {
			return "", nil
		}
		if len(awaited) > 0 {
			jid, working = job.jid, awaited
		}
	}
	return jid, working
}
