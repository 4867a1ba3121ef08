package machine

import (
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
	"github.com/saltproof/saltproof/ci/verdict"
)

// scope is what an activity works with: the plan of its stage, and the run's recorder.
type scope struct {
	config   Config
	plan     *plan.Plan
	recorder *recorder
}

// outcome gives the place where the run shows this plan.
func (s scope) outcome() *ci.Outcome {
	if s.plan.Finally {
		return s.recorder.run.Finally
	}
	return &s.recorder.run.Outcome
}

// keep records a result of a kind of stage.
func (s scope) keep(kind string, result ci.Result) ci.Minion {
	result.Finally, result.Stage = s.plan.Finally, kind
	m := s.recorder.keep(result)
	if result.Step == 0 {
		s.plan.Record(kind, m)
	}
	return m
}

// collectNotes takes in the secrets and then the warnings that the round has brought.
func (s scope) collectNotes(r *exchange.Round) {
	if len(r.Secrets) > 0 {
		s.recorder.learn(r)
	}
	for _, warning := range r.Warnings {
		s.recorder.warn(s.outcome(), warning)
	}
	r.Secrets, r.Warnings = nil, nil
}

func (s scope) showMinions(awaited []string) {
	o := s.outcome()
	o.Minions = s.plan.Minions(awaited)
	o.Summary = ci.Summarize(o.Minions)
}

// patience is how long to wait for a Salt that cannot be reached. A run that is half done waits longer.
func (s scope) patience() time.Duration {
	if s.plan.Finally || s.plan.WorkSent() {
		return s.config.UncertainWait
	}
	return min(exchange.BriefPatience, s.config.UncertainWait)
}

// halt says why the plan must end now, while no job of it is being followed.
func (s scope) halt(r *exchange.Round, cancel *ci.Cancel) *plan.Halt {
	return s.plan.Halt(r.Reached(s.plan.Deadline(false)), cancel)
}

// endIfHalted ends a stage between publishes, if the plan must end.
func (s scope) endIfHalted(r *exchange.Round, stage *checkpoint.Stage, cancel *ci.Cancel) bool {
	h := s.halt(r, cancel)
	if h == nil {
		return false
	}
	then := "None of the work was sent to Salt."
	if s.plan.WorkSent() {
		then = "No more work was sent to Salt."
	}
	stage.Status, stage.Reason = h.Status, h.Because(then)
	return true
}

// recordJID makes a jid for a stage's next publish, and has it stored. Whoever finds it there never
// sends the work, so this owner has the only chance to.
func recordJID(r *exchange.Round, stage *checkpoint.Stage, to []string) {
	stage.Sent, r.Commit = &checkpoint.Publish{JID: r.NewJID(), At: r.Now, To: to}, true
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

func unfinishedResult(id string, code ci.Code) ci.Result {
	return verdict.Absent(id, code.Because("It had not returned when the run ended, and may still be working. Its state is unknown."))
}
