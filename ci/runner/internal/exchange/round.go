// Package exchange is what passes between the pure machines and the shell that does their I/O.
//
// The shell works in rounds. In each it gives a machine the time, the answers to earlier calls and
// the new events. The machine says what to store, what to send and when to wake it. The shell
// stores first and sends afterwards, and begins no round before the last one's commit is done.
package exchange

import (
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
)

// Round is one pass through a machine. What a machine asks for holds only until the next round.
type Round struct {
	// Given by the shell.
	Now     time.Time
	NewJID  func() string
	Syndics []string // the ids of the syndics that have been heard from
	// Approval is the latest that a caller has given. It has only its point and that caller.
	Approval ci.Approval
	// ExperienceOf gives what this process remembers of some work, or the zero value.
	ExperienceOf func(work string) Experience

	// Read by the shell.
	Calls      []*Call
	Wake       time.Time // zero: only an answer, an event or a cancel calls for another round
	JIDs       []string  // the jobs whose events are wanted
	AllJobs    bool      // the events of every job are wanted
	Sending    bool      // a jid is stored and its work is not yet sent, so a shutdown should wait
	ReplayNext bool      // the run's journal is to be replayed before the next round

	Experiences map[string]Experience // by work, for the shell to remember

	// Filled in by the machine of one job or orchestration, for the machine of the run.
	Commit   bool // the checkpoint has changed, and must be stored in this round
	Changed  bool // something has changed that can be stored a little later
	Results  []ci.Result
	Warnings []string
	Secrets  []any                 // decoded arguments, which may hold secrets that the request does not
	Evidence []checkpoint.Evidence // for the journal
}

// Send asks the shell to make a call. The answer appears in it in a later round.
func (r *Round) Send(call Call) *Call {
	r.Calls = append(r.Calls, &call)
	return &call
}

// Listen asks for the events of a job.
func (r *Round) Listen(jid string) { r.JIDs = append(r.JIDs, jid) }

// Warn adds a warning to the run.
func (r *Round) Warn(warning string) { r.Warnings = append(r.Warnings, warning) }

// WakeAt asks for a round at that time, or before it.
func (r *Round) WakeAt(at time.Time) { r.Wake = Sooner(r.Wake, at) }

// Reached reports whether a time has come. If it has not, it asks for a round at that time.
func (r *Round) Reached(at time.Time) bool {
	if r.Now.Before(at) {
		r.WakeAt(at)
		return false
	}
	return true
}

// Later gives the later of two times.
func Later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Sooner gives the sooner of a time that is due, which is zero for never, and another.
func Sooner(due, other time.Time) time.Time {
	if due.IsZero() || other.Before(due) {
		return other
	}
	return due
}
