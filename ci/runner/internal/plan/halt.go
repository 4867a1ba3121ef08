package plan

import (
	"time"

	"github.com/saltproof/saltproof/ci"
)

// lookTimeAfterTakeover is the time that a new owner gets to look a job up, even past the deadline:
// the job may have ended in good time while nobody was watching.
const lookTimeAfterTakeover = 20 * time.Second

// Halt is a cancel or a timeout.
type Halt struct {
	Status      ci.Status
	Code        ci.Code
	What        string
	Stop, Force bool // whether to stop the work in Salt, and whether at once
	Wait        bool // whether to go on following the work until it has stopped
}

// Because gives the reason of a halt, with what followed from it.
func (h *Halt) Because(then string) *ci.Reason { return h.Code.Because("%s. %s", h.What, then) }

// JobDeadline gives the time at which the plan times out while a job is under way, which an earlier
// owner may have sent.
func (p *Plan) JobDeadline() time.Time {
	if p.resumed.After(p.State.Deadline) {
		return p.LookUntil()
	}
	return p.State.Deadline
}

// LookUntil gives the time until which a new owner may look for what a halted job had done.
func (p *Plan) LookUntil() time.Time { return p.resumed.Add(lookTimeAfterTakeover) }

// Halt says why the plan must end now, or is nil. A cancel never cuts a rollback or finally short.
func (p *Plan) Halt(late bool, cancel *ci.Cancel) *Halt {
	ours := p.Request.Kind != ci.KindJob
	late = late || p.State.TimedOut
	switch {
	case cancel != nil && !p.Place.Rollback && !p.Place.Finally:
		return &Halt{
			Status: ci.Canceled, Code: ci.CodeCanceled, What: "Canceled by " + cancel.By,
			Stop: ours, Force: cancel.Force, Wait: ours && !cancel.Force && !late,
		}
	case late:
		return &Halt{
			Status: ci.Error, Code: ci.CodeTimeout, What: p.timeoutText + " passed",
			Stop: ours && p.Request.OnTimeout == "stop",
		}
	}
	return nil
}
