package verdict

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// account is what Salt itself says of a salt.state or salt.function step.
type account struct {
	step    state
	shown   map[string]wire.Value        // changes.ret
	digests map[string][sha256.Size]byte // of those in shown that are whole returns
	named   map[string]bool              // the minions that took part
}

// accountOf reads a step's result. Salt names the unchanged minions only in its comment.
func accountOf(step state, commaIDs map[string]bool, expected []string) account {
	a := account{step: step, shown: step.changes.Get("ret").Map(), digests: map[string][sha256.Size]byte{}, named: map[string]bool{}}
	for id, shown := range a.shown {
		a.named[id] = true
		if !wire.IsTrimmed(shown) {
			a.digests[id] = digestOf(shown.Value())
		}
	}
	lastAttempt := step.comment[strings.LastIndex(step.comment, "\n")+1:]
	_, unchanged, ok := strings.Cut(lastAttempt, " No changes made to ")
	if !ok || step.function != "salt.state" {
		return a
	}
	unchanged, _, _ = strings.Cut(unchanged, "  The state would be retried") // what a dry run adds for retry
	// An id may hold the separator itself, so the longest known id is taken first.
	known := only(expected, func(id string) bool { return strings.Contains(id, ", ") })
	for id := range commaIDs {
		known = append(known, id)
	}
	slices.SortFunc(known, func(a, b string) int { return len(b) - len(a) })
	for rest := strings.TrimSuffix(unchanged, ".") + ", "; rest != ""; {
		id, _, _ := strings.Cut(rest, ", ")
		if i := slices.IndexFunc(known, func(id string) bool { return !a.named[id] && strings.HasPrefix(rest, id+", ") }); i >= 0 {
			id = known[i]
		}
		a.named[id], rest = true, rest[len(id+", "):]
	}
	return a
}

// contradicts reports whether a minion's return to a job differs from the one that Salt shows.
func (a account) contradicts(job *child, id string) bool {
	digest, whole := a.digests[id]
	if !whole || job == nil {
		return false
	}
	answer, returned := job.returns[id]
	return returned && !answer.second && !answer.trimmed && answer.digest != digest
}

// functions gives those that the step's jobs may have.
func (a account) functions() []string {
	if a.step.function == "salt.state" {
		return []string{"state.sls", "state.highstate", "state.top"}
	}
	return []string{a.step.name}
}

// isSilence knows what Salt shows for a minion that did not return.
func isSilence(shown wire.Value) bool {
	return shown.Raw == "false" || shown.Raw == "{}" || strings.HasPrefix(shown.Str, "Minion did not return")
}
