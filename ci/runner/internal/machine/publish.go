package machine

import (
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
)

// What work on minions and work on the master share, before it is sent.

// recordJID makes a jid for a stage's next publish, and has it stored. Whoever finds it there never
// sends the work, so this owner has the only chance to.
func recordJID(r *exchange.Round, stage *checkpoint.Stage, to []string) {
	stage.Sent = &checkpoint.Publish{JID: r.NewJID(), At: r.Now, To: to}
	r.Commit = true
}

// endUnsent ends a stage whose publish is certain not to have reached Salt.
func (s scope) endUnsent(r *exchange.Round, stage *checkpoint.Stage, cancel *ci.Cancel, why *ci.Reason) {
	if stage.BusyUntil.IsZero() { // or an earlier publish of the stage did reach Salt
		stage.Sent = nil
	}
	if !s.endIfHalted(r, stage, cancel) {
		stage.Status, stage.Reason = ci.Error, why
	}
}

// patience is how long to wait for a Salt that cannot be reached. A run that is half done waits longer.
func (s scope) patience() time.Duration {
	if s.plan.Place != (plan.Place{}) || s.plan.ChangeSent() {
		return s.config.UncertainWait
	}
	return min(exchange.BriefPatience, s.config.UncertainWait)
}
