package orchestration

import (
	"cmp"
	"maps"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/verdict"
)

// SoFar shows an orchestration that has not been judged. Its step numbers are a guess. It gives
// out each failure once, so that the cause shows at once.
func (o *Orchestration) SoFar(r *exchange.Round) (outcome ci.Outcome, known bool) {
	if o.takeoverReplay != replayDone || o.outcome != nil {
		return ci.Outcome{}, false
	}
	r.Secrets = append(r.Secrets, o.trace.Arguments()...)
	if len(o.failed) == 0 {
		outcome = o.trace.SoFar()
		return outcome, len(outcome.Steps) > 0
	}
	outcome, results := o.trace.Progress()
	for _, result := range results {
		key := resultKey{result.JID, result.ID}
		if detail, unshown := o.failed[key]; unshown && result.Status == ci.Failed {
			result.Detail = detail
			r.Results = append(r.Results, result)
		}
		delete(o.failed, key)
	}
	return outcome, len(outcome.Steps) > 0
}

// Judge gives the verdict on what the master returned, or says how far it had got, and gives out
// the results. It is nil in the first round, and is to be called again after the journal's replay.
func (o *Orchestration) Judge(r *exchange.Round) *ci.Outcome {
	if o.outcome != nil {
		for _, key := range slices.SortedFunc(maps.Keys(o.lackStates), compareKeys) {
			r.Results = append(r.Results, o.lackStates[key]...)
		}
		return o.outcome
	}
	r.Secrets = append(r.Secrets, o.trace.Arguments()...)
	outcome, results := o.verdict(r)
	o.outcome, o.lackStates = &outcome, map[resultKey][]ci.Result{}
	for _, result := range results {
		if key := (resultKey{result.JID, result.ID}); key.jid != "" && key.minion != "" {
			o.lackStates[key] = append(o.lackStates[key], result)
		} else {
			r.Results = append(r.Results, result)
		}
	}
	if len(o.lackStates) > 0 {
		r.ReplayNext = true
		return nil
	}
	return o.outcome
}

func compareKeys(a, b resultKey) int {
	return cmp.Or(cmp.Compare(a.jid, b.jid), cmp.Compare(a.minion, b.minion))
}

func (o *Orchestration) verdict(r *exchange.Round) (outcome ci.Outcome, results []ci.Result) {
	if o.ret == nil {
		outcome, results = o.trace.Unfinished()
		outcome.End(ci.Error, ci.CodeOutcomeUnknown.Because("The master did not return."))
		if o.nests && o.ownStop {
			r.Warn("A nested orchestration uses a stop up, and the outer one then goes on. If it does, stop it with salt-run state.soft_kill " + o.record.JID)
		}
		return outcome, results
	}
	r.Secrets = append(r.Secrets, o.ret.Args.Value())
	if o.orchestrates() || verdict.IsOrchestration(o.ret.Value) {
		outcome, results = verdict.Orchestration(o.config.Request, *o.ret, o.trace)
	} else {
		outcome, results = verdict.Runner(o.config.Request, *o.ret)
	}
	switch {
	case o.record.StoppedBy != "":
		outcome.End(ci.Failed, ci.CodeStopped.Because("It was told to stop by %s. Salt leaves out the steps that a stop cuts off, "+
			"so what is shown may be only a part.", o.record.StoppedBy))
	case outcome.Passed && o.syndics.Failure != nil:
		outcome.End(ci.Error, o.syndics.Failure)
	case outcome.Passed && len(o.unread) > 0:
		outcome.End(ci.Error, ci.CodeOutcomeUnknown.Because("Events were lost, and the job cache did not give all of a step's returns. Look with salt-run jobs.list_job %s",
			slices.Min(slices.Collect(maps.Keys(o.unread)))))
	case outcome.Passed && !o.gathered:
		outcome.End(ci.Error, ci.CodeUnverified.Because("The run ended before the steps' jobs had been checked."))
	}
	return outcome, results
}
