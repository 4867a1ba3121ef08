package exchange

import (
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// Kind is what a call asks the shell to do.
type Kind int

// The kinds of call.
const (
	Connect     Kind = iota + 1 // wait until Salt's event stream is open
	Publish                     // send Function to Target, under JID
	StartRunner                 // start the runner Function
	RunRunner                   // call the runner Function, and wait for it
	LookUp                      // read job JID from the job cache
	ListMissing                 // ask the job cache who has not returned job JID
	AwaitLock                   // say who holds the lock or, if Ahead names a holder already, wait for the lock
	ClaimBusy                   // say which of Target's busy minions no older run is waiting for
)

// Call is one piece of I/O. Only Page and Answer change after it is sent, and only between rounds.
type Call struct {
	Kind Kind
	// Work marks a call that may change a minion or a job. The shell makes it only under a lease
	// that still holds.
	Work       bool
	JID        string
	Target     Target
	Function   string
	Args       []any
	Kwargs     map[string]any
	StartEvent bool // minions that can, announce that they have taken the job
	// RecallNoMatch lets the shell answer NoMatch if the master has lately done so for the pattern.
	RecallNoMatch bool
	Ahead         string

	// Page holds some of the returns of a large LookUp, which come before its Answer. The shell
	// ends the call as a failure if a round leaves a page here.
	Page   []wire.Return
	Answer *Answer // nil until the call has ended
}

// TakePage gives the returns that have come since the last round.
func (c *Call) TakePage() (page []wire.Return) {
	if c != nil {
		page, c.Page = c.Page, nil
	}
	return page
}

// Answered reports whether a call was sent and has ended.
func (c *Call) Answered() bool { return c != nil && c.Answer != nil }

// Answer is how a call ended.
type Answer struct {
	Failure *ci.Reason // nil if the call succeeded

	NoMatch bool        // Publish: no minion matches, so nothing was sent
	Minions []string    // Publish: whom the master expects. ListMissing: sorted. ClaimBusy: whom to try now
	JID     string      // StartRunner
	Return  wire.Return // RunRunner
	Job     wire.Job    // LookUp, with the returns that no page had
	Found   bool        // LookUp
	Ahead   string      // AwaitLock: "" once the lock is this run's
}

// Unreachable reports whether the call did not reach Salt, and may if it is repeated.
func (a *Answer) Unreachable() bool { return a.failedWith(ci.CodeSaltUnreachable) }

// Forbidden reports whether the master's settings rule the call out.
func (a *Answer) Forbidden() bool { return a.failedWith(ci.CodeDenied, ci.CodeClientDisabled) }

// NeverSent reports whether it is certain that Salt did not act on the call.
func (a *Answer) NeverSent() bool {
	return a.Unreachable() || a.Forbidden() || a.failedWith(ci.CodeLoginFailed)
}

func (a *Answer) failedWith(codes ...ci.Code) bool {
	return a.Failure != nil && slices.Contains(codes, a.Failure.Code)
}

// Target says which minions a publish is for.
type Target struct {
	Pattern, Type string
	List          []string // unless nil, these minions in place of the pattern
}

// TargetOf gives these minions or, if they are nil, the request's own target.
func TargetOf(req ci.Request, minions []string) Target {
	if minions == nil {
		minions = req.Listed()
	}
	return Target{Pattern: req.Target, Type: req.TargetType, List: minions}
}

// IsGlob reports whether minions are matched by a glob on their ids.
func (t Target) IsGlob() bool { return t.List == nil && (t.Type == "" || t.Type == "glob") }

// Guessed reports whether the master matches the target against cached data, which may be wrong.
func (t Target) Guessed() bool {
	return t.List == nil && !slices.Contains([]string{"", "glob", "pcre", "list"}, t.Type)
}
