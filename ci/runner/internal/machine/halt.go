package machine

import (
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
	"github.com/saltproof/saltproof/ci/verdict"
)

// A cancel or a timeout between jobs. While a job is followed, its supervisor sees to those.

// halt says why the plan must end now, while no job of it is being followed.
func (s scope) halt(r *exchange.Round, cancel *ci.Cancel) *plan.Halt {
	return s.plan.Halt(r.Reached(s.plan.State.Deadline), cancel)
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

func unfinishedResult(id string, code ci.Code) ci.Result {
	return verdict.Absent(id, code.Because("It had not returned when the run ended, and may still be working. Its state is unknown."))
}
