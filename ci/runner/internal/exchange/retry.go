package exchange

import (
	"time"

	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	// BriefPatience outlasts a restart of salt-api. It suits a call that loses nothing by failing.
	BriefPatience = 8 * time.Second
	retryPause    = time.Second
)

// Retry makes a call, and repeats it only while it is certain that the call did not reach Salt.
type Retry struct {
	call        Call
	patience    time.Duration
	until, next time.Time
	sent        *Call
}

// NewRetry prepares a call that is repeated for up to patience.
func NewRetry(call Call, patience time.Duration) *Retry {
	return &Retry{call: call, patience: patience}
}

// Advance gives the final answer, or nil while there is none.
func (t *Retry) Advance(r *Round) *Answer {
	if t.until.IsZero() {
		t.until = r.Now.Add(t.patience)
	}
	if t.sent != nil {
		if a := t.sent.Answer; a == nil || !a.Unreachable() || !r.Now.Before(t.until) {
			return a
		}
		t.sent, t.next = nil, r.Now.Add(retryPause)
	}
	switch {
	case t.call.Work && r.Commit:
		// A commit can take long. Deciding after it keeps a cancel or a timeout from being overtaken.
		r.WakeAt(r.Now)
	case r.Reached(t.next):
		t.sent = r.Send(t.call)
	}
	return nil
}

// TakePage is Call.TakePage.
func (t *Retry) TakePage() []wire.Return { return t.sent.TakePage() }

// Unsent reports whether it is certain that Salt has not had the call so far.
func (t *Retry) Unsent() bool { return t.sent == nil || t.sent.Answered() && t.sent.Answer.NeverSent() }
