package machine

import (
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/job"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// A minion that is down never gets a question, so it is asked again and again, less often as time passes.
const (
	leastRestartWait = 2 * time.Second
	mostRestartWait  = 15 * time.Second
)

// restart waits until a wave's minions have started anew. For those whose job was lost, it then
// runs the dry run that is to prove their work. Asking changes nothing, so a later owner asks again.
type restart struct {
	scope
	stage *checkpoint.Stage

	asking           *job.Processes
	askedAt, nextAsk time.Time
	toProve          map[string]bool // back, with no return of the work
	proof            *onMinions
}

func (a *restart) observe(r *exchange.Round, event wire.Event) {
	a.asking.Observe(r, event)
	if a.proof != nil {
		a.proof.observe(r, event)
	}
}

func (a *restart) show(*exchange.Round) { a.showMinions(nil) }

func (a *restart) advance(r *exchange.Round, cancel *ci.Cancel) bool {
	if a.stage.Until.IsZero() {
		a.stage.Until = r.Now.Add(a.plan.Request.AwaitRestart.Limit())
		r.Commit = true
		for _, id := range a.awaited() {
			if a.plan.Recorded(plan.Work)[id].ReasonCode() == ci.CodeSilent { // the work's stage has waited that long
				a.settle(r, ci.Minion{ID: id, Status: ci.Failed, Reason: a.notBack()})
			}
		}
	}
	for a.proof == nil {
		if a.stage.Sent == nil && (a.asking != nil || len(a.awaited()) > 0) {
			if a.endIfHalted(r, a.stage, cancel) {
				return true
			}
			if !a.advanceAsking(r) {
				return a.stage.Status != ci.Running
			}
			continue
		}
		a.proof = newOnMinions(a.scope, a.stage, append([]string{}, slices.Sorted(maps.Keys(a.toProve))...))
	}
	return a.proof.advance(r, cancel)
}

func (a *restart) awaited() []string {
	return slices.DeleteFunc(slices.Clone(a.stage.Minions), func(id string) bool {
		return a.toProve[id] || a.plan.Recorded(a.stage.Kind)[id].Status.Finished()
	})
}

// advanceAsking reports whether one round of questions is over. The last begins after the time is
// up, and waits as long as for any silent minion.
func (a *restart) advanceAsking(r *exchange.Round) bool {
	if a.asking == nil {
		if !r.Reached(a.nextAsk) {
			return false
		}
		waited := a.plan.Request.AwaitRestart.Limit() - a.stage.Until.Sub(r.Now)
		wait := min(max(leastRestartWait, waited/10), mostRestartWait)
		a.askedAt, a.nextAsk = r.Now, r.Now.Add(wait)
		if !r.Now.Before(a.stage.Until) {
			wait = a.plan.Request.SilenceLimit()
		}
		a.asking = &job.Processes{Minions: a.awaited(), Wait: wait, Before: a.plan.ProcessesBefore()}
	}
	asked := a.asking
	if !asked.Advance(r) {
		return false
	}
	a.asking = nil
	if asked.Forbidden {
		a.stage.Status, a.stage.Reason = ci.Error, asked.Failure
		return false
	}
	for _, id := range asked.Minions {
		a.judge(r, id, asked)
	}
	return true
}

func (a *restart) judge(r *exchange.Round, id string, asked *job.Processes) {
	m := ci.Minion{ID: id, Status: ci.Failed}
	_, knownBefore := asked.Before[id]
	_, answers := asked.Found[id]
	switch {
	case asked.Restarted(id) && a.plan.Recorded(plan.Work)[id].Status == ci.NoReturn:
		if a.toProve == nil {
			a.toProve = map[string]bool{}
		}
		a.toProve[id] = true
		return
	case asked.Restarted(id):
		m.Status = ci.Passed
	case !knownBefore:
		m.Reason = ci.CodeNotBack.Because("It did not give its pid grain before the work, so its restart cannot be seen.")
	case a.askedAt.Before(a.stage.Until) || asked.Failure != nil:
		return
	case answers:
		m.Reason = ci.CodeNotBack.Because("It has not restarted within %s: the same salt-minion process still answers. "+
			"Check the state that is to restart it, or raise await_restart.within.", a.plan.Request.AwaitRestart.Limit())
	default:
		m.Reason = a.notBack()
	}
	a.settle(r, m)
}

func (a *restart) notBack() *ci.Reason {
	return ci.CodeNotBack.Because("It has not come back within %s. Check that it has booted and that its salt-minion runs, "+
		"or raise await_restart.within.", a.plan.Request.AwaitRestart.Limit())
}

func (a *restart) settle(r *exchange.Round, m ci.Minion) {
	a.tellMinion(r, a.keep(a.stage.Kind, ci.Result{Minion: m}), 0, 0)
}
