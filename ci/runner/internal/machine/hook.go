package machine

import (
	"fmt"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// The pause before a hook's next try grows by a step with each, up to a limit.
const (
	tryPauseStep = time.Second
	maxTryPause  = 15 * time.Second
)

// hook runs a before_wave or an after_wave. Each try is a plan of its own, so it may be of any kind,
// and is published once and resumed like any other.
type hook struct {
	scope
	stage *checkpoint.Stage

	try      *part
	prepared bool      // the try has its pillar key and its minions
	nextTry  time.Time // zero while a try is running
}

func (a *hook) observe(r *exchange.Round, event wire.Event) { a.try.observe(r, event) }

func (a *hook) show(r *exchange.Round) {
	a.try.show(r)
	a.showMinions(nil)
}

func (a *hook) newTry(now time.Time) *part {
	in := a.scope
	in.plan, in.tryOutcome = a.plan.Try(a.stage, now), &ci.Outcome{}
	return &part{scope: in}
}

func (a *hook) advance(r *exchange.Round, cancel *ci.Cancel) bool {
	if a.try == nil {
		a.beginTry(r)
	}
	for {
		if a.nextTry.IsZero() {
			if !a.advanceTry(r, cancel) {
				return false
			}
			if !plan.TriesAgain(a.stage, r.Now) {
				a.plan.EndHook(a.stage)
				return true
			}
			a.nextTry = exchange.Sooner(a.stage.Until, r.Now.Add(min(time.Duration(a.stage.Retries+1)*tryPauseStep, maxTryPause)))
			a.announce(r, a.stage, fmt.Sprintf("try %d did not pass; trying again within retry_for", a.stage.Retries+1))
		}
		if a.endIfHalted(r, a.stage, cancel) {
			return true
		}
		if !r.Reached(a.nextTry) {
			return false
		}
		a.discardTry(r)
		a.beginTry(r)
	}
}

func (a *hook) beginTry(r *exchange.Round) {
	a.plan.BeginTry(a.stage, r.Now)
	a.try, a.prepared, a.nextTry = a.newTry(r.Now), false, time.Time{}
}

// advanceTry reports whether the try is over. On the wave's minions, it is only for those that have not passed yet.
func (a *hook) advanceTry(r *exchange.Round, cancel *ci.Cancel) bool {
	takesMinions := a.plan.HookTakesMinions(a.stage.Kind)
	if !a.prepared {
		a.prepared = true
		a.plan.AddWaveFacts(a.stage, a.try.plan, a.recorder.run.ID)
		a.try.pinned = a.fleets[a.stage.Kind]
		if takesMinions {
			a.try.pinned = a.plan.NotPassed(a.stage)
		}
	}
	endedBefore := a.stage.Try.Status != "" // under an earlier owner, who has noted its end
	if !a.try.advance(r, cancel) {
		return false
	}
	if !endedBefore {
		a.plan.EndTry(a.stage, a.try.outcome().Minions)
	}
	if takesMinions {
		for _, m := range a.try.plan.Recorded(plan.Work) {
			a.plan.Record(a.stage.Kind, ci.Result{Minion: m})
		}
	}
	return true
}

// discardTry deletes the results that the next try is to give anew, in the commit that begins it.
// A later owner would take them for that try's.
func (a *hook) discardTry(r *exchange.Round) {
	place, takesMinions := a.try.plan.Place, a.plan.HookTakesMinions(a.stage.Kind)
	var rows []row
	for id, m := range a.try.plan.Recorded(plan.Work) {
		if takesMinions && m.Status == ci.Passed {
			continue
		}
		rows = append(rows, row{place: place, minion: id})
		if takesMinions {
			a.plan.Record(a.stage.Kind, ci.Result{Minion: ci.Minion{ID: id, Status: ci.Pending}})
		}
	}
	a.recorder.discard(rows)
	a.recorder.discardSteps(place)
	r.Commit, a.recorder.pacing.urgent = true, true // only the run will hold the jid of the last try
}
