package machine

import (
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// busyPause is the shortest time between tries on a minion that another state run holds.
const busyPause = 2 * time.Second

// busyWait is the time between one try and the next.
type busyWait struct {
	until time.Time
	claim *exchange.Call

	yielded bool // the last claim left a minion to an older run, so it may be free by now
}

// WaitsForTurn reports whether a minion refused, having run nothing, and is to be tried again.
func WaitsForTurn(m ci.Minion) bool { return m.Status == ci.Pending && m.ReasonCode() == ci.CodeBusy }

// whyWaiting gives the words for the progress line of such a minion.
func whyWaiting(refusal ci.Result) *ci.Reason {
	holder := "another state run"
	value, _ := wire.Parse(refusal.Return) // what cannot be read names no jid
	if jid := verdict.HeldBy(value); jid != "" {
		holder += ", jid " + jid + ","
	}
	return ci.CodeBusy.Because("Nothing ran: %s holds the minion. Trying again within busy_wait.", holder)
}

func (a *onMinions) busyMinions() []string {
	recorded := a.plan.Recorded(a.stage.Kind)
	return slices.DeleteFunc(a.plan.RecordedPending(a.stage.Kind), func(id string) bool { return !WaitsForTurn(recorded[id]) })
}

// waitsForBusy reports whether there are busy minions, and another try is due to them.
func (a *onMinions) waitsForBusy(r *exchange.Round) bool {
	if !a.busy.until.IsZero() {
		return true
	}
	if len(a.busyMinions()) == 0 {
		return false
	}
	limit := a.plan.Request.BusyLimit()
	if a.stage.BusyUntil.IsZero() {
		a.stage.BusyUntil = r.Now.Add(limit)
	}
	left := a.stage.BusyUntil.Sub(r.Now)
	a.busy.until = r.Now.Add(min(max(busyPause, (limit-left)/10), left))
	return left > 0 || a.busy.yielded
}

// advanceBusy reports whether the wait is over. The next publish is then being prepared, unless
// older runs are waiting for all the same minions. The last try is made out of turn, because an
// older run may be leaving the minion idle.
func (a *onMinions) advanceBusy(r *exchange.Round) bool {
	if a.busy.claim == nil && r.Reached(a.busy.until) {
		a.busy.claim = r.Send(exchange.Call{Kind: exchange.ClaimBusy, Target: exchange.Target{List: a.busyMinions()}})
	}
	if !a.busy.claim.Answered() {
		return false
	}
	ours, all := a.busy.claim.Answer.Minions, a.busyMinions()
	if !r.Now.Before(a.stage.BusyUntil) {
		ours = all
	}
	if len(ours) > 0 {
		a.prepare(ours)
	}
	a.busy = busyWait{yielded: len(ours) < len(all)}
	return true
}

// giveUpOnBusy makes the refusals final.
func (a *onMinions) giveUpOnBusy(r *exchange.Round) {
	for _, id := range a.busyMinions() {
		m := a.plan.Recorded(a.stage.Kind)[id]
		m.Status = ci.Failed
		a.settle(r, ci.Result{Minion: m, JID: a.stage.Sent.JID})
	}
}
