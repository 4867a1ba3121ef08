package machine

import (
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
)

// What the results of the work, and of the dry run after a restart, mean for await_restart.

// restartStates gives the states whose ids match await_restart.after, and the others.
func (a *onMinions) restartStates(result ci.Result) (matching, others []ci.State) {
	after := ci.CompileGlobs([]string{a.plan.Request.AwaitRestart.After})
	for _, s := range result.States {
		if after.Match(s.ID) {
			matching = append(matching, s)
		} else {
			others = append(others, s)
		}
	}
	return matching, others
}

// callsForRestart reports whether a minion is to be waited for after this result of the work. One
// that gave no pid and no return was down already, and is not.
func (a *onMinions) callsForRestart(result ci.Result) bool {
	if code := result.ReasonCode(); code == ci.CodeSilent || code == ci.CodeJobLost {
		_, wasUp := a.stage.Processes[result.ID]
		return wasUp
	}
	matching, _ := a.restartStates(result)
	if matching == nil && result.Status == ci.Passed {
		a.warn([]string{"On some minions no state has an id that matches await_restart.after, so no restart was waited for there."})
	}
	return slices.ContainsFunc(matching, func(s ci.State) bool { return s.Status == ci.Passed && s.Changed })
}

// readProof takes in a result of the dry run after a restart. One that passed stands for the lost return.
func (a *onMinions) readProof(result ci.Result) ci.Result {
	matching, others := a.restartStates(result)
	left, setAside := changedIDs(others), changedIDs(matching)
	// A glob that matches every state does not say which of them is the restart.
	if others == nil && len(matching) > 1 {
		left = setAside
	}
	switch {
	case result.Status != ci.Passed:
	case left != "":
		result.Status, result.Reason = ci.Failed, ci.CodeJobLost.Because("Its job was lost as it restarted, and a dry run afterwards would still change: %s. "+
			"Put the restart last, have await_restart.after match only that, and give states that always run a condition.", left)
	default:
		a.keep(plan.Work, inPlaceOfReturn(result, setAside))
		result.Detail = ci.Detail{}
	}
	return result
}

// inPlaceOfReturn makes a dry run the result of the work. What it would have changed has not been changed.
func inPlaceOfReturn(dryRun ci.Result, setAside string) ci.Result {
	work, note := dryRun, "Its return was lost as it restarted. What is shown is a dry run afterwards, which found nothing left to change"
	if setAside != "" {
		note += " but " + setAside
	}
	work.Warnings = append([]string{note + "."}, work.Warnings...)
	work.RestartDue, work.Counts.Changed, work.States = true, 0, slices.Clone(work.States)
	for i := range work.States {
		work.States[i].Changed, work.States[i].Changes = false, nil
	}
	return work
}

func changedIDs(states []ci.State) string {
	var ids []string
	for _, s := range states {
		if s.Changed {
			ids = append(ids, s.ID)
		}
	}
	return strings.Join(ids, ", ")
}
