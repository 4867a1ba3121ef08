package machine

import (
	"fmt"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// approval is one wait for a second caller. All that a later owner needs of it is in the run.
type approval struct{ told bool }

// AwaitApproval has a run wait at a point, from now.
func AwaitApproval(run *ci.Run, point ci.ApprovalPoint, now time.Time) {
	run.AwaitingApproval = true
	run.Approvals = append(run.Approvals, ci.Approval{Point: point, Until: now.Add(run.Request.ApprovalLimit()).UTC()})
}

// advance reports whether the wait is over, and why if no approval came.
func (a *approval) advance(r *exchange.Round, c *recorder, point ci.ApprovalPoint) (over bool, refusal *ci.Reason) {
	run, what := &c.run, "to start"
	if point == ci.ApproveCanary {
		what = "to go on after the canary"
	}
	tell := func(status ci.Status, format string, args ...any) {
		c.tell(r, ci.Event{Type: "stage", Name: ci.StageApproval, Kind: ci.StageApproval, Status: status, Message: fmt.Sprintf(format, args...)})
		r.Commit, c.pacing.urgent = true, true
	}
	if !run.AwaitingApproval {
		AwaitApproval(run, point, r.Now)
	}
	switch awaited := &run.Approvals[len(run.Approvals)-1]; {
	case r.Approval.Point == point:
		awaited.By, awaited.At, run.AwaitingApproval = r.Approval.By, r.Now.UTC(), false
		tell(ci.Passed, "given by %s", awaited.By)
		return true, nil
	case r.Reached(awaited.Until):
		return true, ci.CodeNotApproved.Because("The run got no approval %s within its approval_wait of %s.", what, run.Request.ApprovalLimit())
	case !a.told:
		a.told = true
		var masked string
		if hidden := run.Request.MaskedFields(); len(hidden) > 0 {
			masked = " Parts of the request are masked, in " + strings.Join(hidden, ", ") + "."
		}
		tell(ci.Pending, "is needed %s, by %s.%s Another caller with allow.approve gives it on the run's page, or with: saltproof approve %s --point %s",
			what, awaited.Until.UTC().Format("2 Jan 2006, 15:04:05 UTC"), masked, run.ID, point)
	}
	return false, nil
}

// canaryApproval waits after the canary. The run's timeout does not run meanwhile.
type canaryApproval struct {
	scope
	stage *checkpoint.Stage
	wait  approval
}

func (a *canaryApproval) observe(*exchange.Round, wire.Event) {}

func (a *canaryApproval) show(*exchange.Round) { a.showMinions(nil) }

func (a *canaryApproval) advance(r *exchange.Round, cancel *ci.Cancel) (over bool) {
	run := &a.recorder.run
	if h := a.plan.Halt(false, cancel); h != nil {
		a.stage.Status, a.stage.Reason = h.Status, h.Because("No more work was sent to Salt.")
		run.AwaitingApproval = false
		return true
	}
	over, a.stage.Reason = a.wait.advance(r, a.recorder, ci.ApproveCanary)
	switch {
	case a.stage.Reason != nil:
		a.stage.Status = ci.Canceled
		run.AwaitingApproval = false
	case over:
		a.stage.Status = ci.Passed
		began := run.Approvals[len(run.Approvals)-1].Until.Add(-run.Request.ApprovalLimit())
		a.plan.State.Deadline = a.plan.State.Deadline.Add(r.Now.Sub(began))
	}
	return over
}
