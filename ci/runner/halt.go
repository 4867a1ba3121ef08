package runner

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/saltproof/saltproof/ci"
)

const (
	// stopWait is how long Salt has to confirm a stop.
	stopWait = 5 * time.Second
	// lateLook is the time that a new owner gets to look a job up, even past the deadline: the job
	// may have ended in good time while nobody was watching.
	lateLook = 20 * time.Second
)

// halt is a cancel or a timeout.
type halt struct {
	status      ci.Status
	code        ci.Code
	what        string
	stop, force bool // whether to stop the work in Salt, and whether at once
	wait        bool // whether to go on following it until it has stopped
}

func (h *halt) because(then string) *ci.Reason { return h.code.Because("%s. %s", h.what, then) }

// halt says why the plan must end now, if it must. A cancel never cuts finally short.
func (p *plan) halt() *halt { return p.haltAt(p.Deadline) }

func (p *plan) haltAt(deadline time.Time) *halt {
	ours, late := p.req.Kind != ci.KindJob, !time.Now().Before(deadline)
	if cancel := p.x.cancel.Load(); cancel != nil && !p.Finally {
		return &halt{ci.Canceled, ci.CodeCanceled, "Canceled by " + cancel.By, ours, cancel.Force, ours && !cancel.Force && !late}
	}
	if late {
		return &halt{status: ci.Error, code: ci.CodeTimeout, stop: ours && p.req.OnTimeout == "stop",
			what: "The run's timeout of " + p.req.TimeLimit().String() + " passed"}
	}
	return nil
}

// halted ends a stage between publishes, if the plan must end.
func (p *plan) halted(s *stage) bool {
	h := p.halt()
	if h != nil && p.started() {
		s.Status, s.Reason = h.status, h.because("Nothing is running in Salt, and no more was sent.")
	} else if h != nil {
		s.Status, s.Reason = h.status, h.because("None of the work was sent to Salt.")
	}
	return h != nil
}

// pause sleeps, unless the plan must end.
func (p *plan) pause(ctx context.Context, d time.Duration) {
	for until := time.Now().Add(d); p.halt() == nil && ctx.Err() == nil && time.Now().Before(until); {
		if p.x.saveAsNeeded(ctx, true) != nil {
			p.x.abandon()
		}
		select {
		case <-time.After(min(time.Until(until), time.Until(p.Deadline))):
		case <-p.x.wished:
		case <-ctx.Done():
		}
	}
}

// supervisor watches for a halt while a job runs, and stops the job in Salt.
type supervisor struct {
	plan     *plan
	deadline time.Time
	seen     atomic.Pointer[halt] // set before any stop is sent
	stopErr  atomic.Pointer[error]
	undone   chan struct{} // fires when Salt may have forgotten a stop
}

func (p *plan) supervisor() *supervisor {
	s := &supervisor{plan: p, deadline: p.Deadline, undone: make(chan struct{}, 1)}
	if p.resumed.After(s.deadline) && !s.deadline.IsZero() {
		s.deadline = p.resumed.Add(lateLook)
	}
	s.seen.Store(p.haltAt(s.deadline)) // an earlier owner may have sent the stop
	return s
}

// watch returns when ctx ends, or when the job is to be followed no longer.
func (s *supervisor) watch(ctx context.Context, l *loop, stop func(ctx context.Context, force bool) error) {
	inherited := s.seen.Load() != nil
	for sent := false; ctx.Err() == nil; {
		again := time.Until(s.deadline)
		if h := s.plan.haltAt(s.deadline); h != nil {
			if h.stop && h.code == ci.CodeTimeout && !s.expire(ctx, l) {
				return
			}
			s.seen.Store(h)
			if h.stop && (!sent || h.force) {
				stopping, cancel := context.WithTimeout(ctx, 3*stopWait)
				err := stop(stopping, h.force)
				cancel()
				if sent = err == nil; ctx.Err() == nil {
					s.stopErr.Store(&err)
				}
			}
			if !h.wait {
				if inherited { // the job cache may say what had run
					sleep(ctx, time.Until(s.plan.resumed.Add(lateLook)))
				}
				return
			}
			if !sent {
				again = min(again, 2*time.Second)
			}
		}
		select {
		case <-time.After(again):
		case <-s.plan.x.wished:
		case <-s.undone:
			sent = false
		case <-ctx.Done():
		}
	}
}

// expire stores a deadline that has passed on every clock. Like a cancel, a timeout must be on
// record before its stop is sent, or a later owner could take what is left for a success.
func (s *supervisor) expire(ctx context.Context, l *loop) (stored bool) {
	l.do(ctx, func() {
		s.plan.Deadline = time.Time{}
		stored = s.plan.x.save(ctx) == nil
	})
	if !stored {
		<-ctx.Done() // the job has ended by itself, or the run is about to be taken from us
	}
	return stored
}

// end gives a halted stage its status, and says what may still be running.
func (s *supervisor) end(st *stage, jid string, unfinished bool) bool {
	h := s.seen.Load()
	if h == nil {
		return false
	}
	var then []string
	switch err := s.stopErr.Load(); {
	case err != nil && *err != nil:
		then = append(then, "Salt could not be told to stop: "+(*err).Error()+".")
	case h.force && h.stop:
		then = append(then, "Salt was told to kill the work; commands that it had started may live on.")
	case h.stop && s.plan.orchestrates():
		then = append(then, "Salt was told to stop after the current step, so what is shown may be only a part.")
	case h.stop:
		then = append(then, "Salt was told to stop after the current state, so what is shown may be only a part.")
	default:
		then = append(then, "The work was not stopped in Salt.")
	}
	if unfinished && jid == "" {
		then = append(then, "It may still be running: look for it with salt-run jobs.list_jobs")
	} else if unfinished {
		then = append(then, "It may still be running: look at it with salt-run jobs.list_job "+jid)
	}
	st.Status, st.Reason = h.status, h.because(strings.Join(then, " "))
	return true
}
