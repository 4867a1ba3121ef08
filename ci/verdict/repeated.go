package verdict

import (
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// Supersedes reports whether a later verdict on a minion's answer to one job replaces the known
// one. A late return replaces no return, and of two returns the first failure stands.
func Supersedes(later, known ci.Minion) bool {
	switch known.Status {
	case ci.Failed:
		return false
	case ci.Passed:
		return later.Status == ci.Failed
	}
	return true
}

// IsQueued knows the note of a minion that will run the job later, and return again.
func IsQueued(v wire.Value) bool {
	return v.IsObject() &&
		(v.Get("__no_return__").Bool() || v.Get("queued").Bool() && v.Get("comment").Str == "Job queued for execution")
}

// Worst merges two verdicts on one minion. A failure that counts outranks one that is tolerated.
func Worst(a, b ci.Minion) ci.Minion {
	rank := func(m ci.Minion) int {
		rank := slices.Index([]ci.Status{ci.Passed, ci.Pending, ci.NotRun, ci.NoReturn, ci.Failed}, m.Status)
		if m.Status != ci.Passed && !m.Tolerated {
			rank += 10
		}
		return rank
	}
	if a.Status == "" || rank(b) > rank(a) {
		a, b = b, a
	}
	// From here on a is the worse one. If b has no return, the minion may still be running b's job.
	a.MayBeWorking = a.MayBeWorking || b.MayBeWorking || b.Status == ci.NoReturn && b.Assessed().MayBeWorking
	a.Counts.States += b.Counts.States
	a.Counts.Passed += b.Counts.Passed
	a.Counts.Failed += b.Counts.Failed
	a.Counts.NotRun += b.Counts.NotRun
	a.Counts.Changed += b.Counts.Changed
	return a
}
