package runner

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient"
)

// ticket is the right to send one call. Only the owner who stored its jid ever holds one.
type ticket struct {
	patience time.Duration
	halted   func() bool
	spent    func() // lets a shutdown go on; it may be called twice
}

// freeTicket suits a call that changes nothing.
var freeTicket = ticket{briefPatience, func() bool { return false }, func() {}}

// mark makes sure that Salt can be heard, prepares, and stores a new jid: the point of no return.
// It leaves the ticket for that jid in the execution.
func (p *plan) mark(ctx context.Context, s *stage, to []string, prepare func() error) (marked bool, err error) {
	if p.halted(s) {
		return false, nil
	}
	x, patience, deadline := p.x, p.patience(), p.Deadline
	if err = x.connect(ctx, patience); err == nil {
		err = prepare()
	}
	if err != nil {
		s.Status, s.Reason = ci.Error, reasonOf(err)
	}
	if p.halted(s) || err != nil {
		return false, nil
	}
	if err := x.sending.Acquire(ctx, 1); err != nil {
		return false, err
	}
	x.ticket = ticket{patience, func() bool { return p.haltAt(deadline) != nil }, sync.OnceFunc(func() { x.sending.Release(1) })}
	s.Sent = &publish{JID: saltclient.NewJID(), To: to}
	if p.req.Kind != ci.KindRunner {
		x.noteJID(s.Sent.JID)
	}
	if err = x.save(ctx); err != nil {
		x.ticket.spent()
	}
	return err == nil, err
}

var errHalted = errors.New("the run ended before the work was sent")

// spend makes a ticket's call, unless the run has had to end while the database or Salt was away.
func (r *Runner) spend(ctx context.Context, t ticket, call func() error) error {
	defer t.spent()
	return r.patiently(ctx, t.patience, func() error {
		if t.halted() {
			return errHalted
		}
		return call()
	})
}

// neverSent reports whether an error proves that Salt did not get the call.
func neverSent(err error) bool {
	return errors.Is(err, errHalted) || saltclient.KindOf(err) != saltclient.Unknown
}

// unmark ends a stage whose call was never sent.
func (p *plan) unmark(s *stage, why *ci.Reason) {
	if s.BusyUntil.IsZero() { // or an earlier publish of the stage did reach Salt
		s.Sent = nil
	}
	if !p.halted(s) {
		s.Status, s.Reason = ci.Error, why
	}
}
