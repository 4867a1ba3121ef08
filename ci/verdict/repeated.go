package verdict

import (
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
