package plan

import (
	"cmp"

	"github.com/saltproof/saltproof/ci"
)

// What the requests around the work have in common, and when rollback and finally run.

// mayRun reports whether req has this request around it, and may run it.
func mayRun(req ci.Request, around *ci.Request) bool {
	return around != nil && (!req.DryRun() || around.DryRun())
}

func notADryRun(field string) string { return field + " was left out: it cannot be run as a dry run." }

// inheritWaits gives a request that runs on the work's minions the same patience with them.
func inheritWaits(around, work ci.Request) ci.Request {
	if around.TakesMinions() {
		around.Silence, around.BusyWait = cmp.Or(around.Silence, work.Silence), cmp.Or(around.BusyWait, work.BusyWait)
	}
	return around
}

// MayRollBack reports whether the work has run on a minion, and is over there.
func MayRollBack(m ci.Minion) bool { return m.Effect.Ran() && !m.MayBeWorking }

// RunsRollback says whether the run's rollback follows this plan, which has ended with these minions.
func (p *Plan) RunsRollback(minions []ci.Minion, canceled bool) (runs bool, warning string) {
	switch back := p.Request.Rollback; {
	case back == nil || p.State.Status == ci.Passed || !p.WorkSent():
		return false, ""
	case p.State.Status != ci.Failed || canceled:
		return false, "rollback was left out: it does not run after a cancel or an error."
	case !mayRun(p.Request, back):
		return false, notADryRun(ci.FieldRollback)
	case back.TakesMinions() && len(MinionsWhere(minions, MayRollBack)) == 0:
		return false, "rollback was left out: there is no minion on which the work is known to have run and ended."
	}
	return true, ""
}

// RunsFinally says whether the run's finally follows this plan, which has ended.
func (p *Plan) RunsFinally() (runs bool, warning string) {
	switch last := p.Request.Finally; {
	case last == nil || !p.ChangeSent():
		return false, ""
	case !mayRun(p.Request, last):
		return false, notADryRun(ci.FieldFinally)
	}
	return true, ""
}
