package machine

import (
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
)

const (
	// stopLimit is how long the end of a run waits for a stop that Salt is slow to take.
	stopLimit = time.Minute
	stopPause = 2 * time.Second
)

// follower is the machine of a job or of an orchestration.
type follower interface {
	Advance(*exchange.Round)
	Done() bool
	Withdraw() bool
	Stop(r *exchange.Round, why ci.Code, force bool) (done bool, failure *ci.Reason)
	StopUndone() bool
}

// supervisor advances a follower until it is done or the plan must end, and stops its work in Salt.
type supervisor struct {
	begun     bool
	inherited bool       // the plan had to end before this owner began to follow
	halt      *plan.Halt // nil unless the plan must end
	withdrawn bool       // the work was never sent

	stopping         bool // a stop is under way
	stopSent, forced bool
	stopBegan        time.Time
	stopAt           time.Time // when a stop that failed may be sent again
	stopFailure      *ci.Reason
}

// advance reports whether the follower is to be followed no longer.
func (s *supervisor) advance(r *exchange.Round, p *plan.Plan, cancel *ci.Cancel, f follower) bool {
	h := p.Halt(r.Reached(p.JobDeadline()), cancel)
	if !s.begun {
		s.begun, s.inherited = true, h != nil
	}
	s.halt = h
	if h != nil {
		s.withdrawn = f.Withdraw()
		if s.withdrawn {
			return true
		}
		if h.Stop {
			s.advanceStop(r, p, f)
		}
	}
	f.Advance(r)
	if f.Done() {
		return true
	}
	if h == nil || h.Wait || s.stopping && !r.Reached(s.stopBegan.Add(stopLimit)) {
		return false
	}
	if s.stopping {
		s.stopFailure = ci.CodeSaltError.Because("it did not answer within %s", stopLimit)
	}
	return !s.inherited || r.Reached(p.LookUntil()) // the job cache may say what had run
}

func (s *supervisor) advanceStop(r *exchange.Round, p *plan.Plan, f follower) {
	if s.halt.Code == ci.CodeTimeout && !p.State.TimedOut {
		// Like a cancel, it is on record before the stop is sent, or a later owner could take what
		// is left for a success.
		p.State.TimedOut = true
		r.Commit = true
	}
	newlyForced := s.halt.Force && !s.forced
	if !s.stopping || newlyForced {
		needed := !s.stopSent || newlyForced || f.StopUndone()
		if !needed || s.halt.Force == s.forced && !r.Reached(s.stopAt) {
			return
		}
		s.stopping, s.stopBegan, s.forced = true, r.Now, s.halt.Force
	}
	if done, failure := f.Stop(r, s.halt.Code, s.forced); done {
		s.stopping, s.stopSent, s.stopFailure = false, failure == nil, failure
		if failure != nil {
			s.stopAt = r.Now.Add(stopPause)
		}
		r.WakeAt(exchange.Later(r.Now, s.stopAt))
	}
}

// reason says why a halted stage ended, and what may still be running. unit is what Salt finishes
// before it stops: a state or a step.
func (s *supervisor) reason(unit, jid string, unfinished bool) *ci.Reason {
	var then []string
	switch h := s.halt; {
	case s.stopFailure != nil:
		then = append(then, "Salt could not be told to stop: "+s.stopFailure.Message+".")
	case h.Force && h.Stop:
		then = append(then, "Salt was told to kill the work; commands that it had started may live on.")
	case h.Stop:
		then = append(then, "Salt was told to stop after the current "+unit+", so what is shown may be only a part.")
	default:
		then = append(then, "The work was not stopped in Salt.")
	}
	if unfinished && jid == "" {
		then = append(then, "It may still be running: look for it with salt-run jobs.list_jobs")
	} else if unfinished {
		then = append(then, "It may still be running: look at it with salt-run jobs.list_job "+jid)
	}
	return s.halt.Because(strings.Join(then, " "))
}
