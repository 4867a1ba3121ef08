package verdict

import (
	"maps"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// account is what Salt itself says of a salt.state or salt.function step.
type account struct {
	step    state
	shown   map[string]wire.Value // changes.ret
	digests map[string]uint64     // of those in shown that have been compared
	named   map[string]bool       // the minions that took part
}

// commaIDsOf gives the known ids that hold the separator of Salt's lists, longest first, which is
// the order in which they are tried.
func commaIDsOf(t *Trace, expected []string) []string {
	ids := slices.AppendSeq(filter(expected, func(id string) bool { return strings.Contains(id, ", ") }), maps.Keys(t.commaIDs))
	slices.SortFunc(ids, func(a, b string) int { return len(b) - len(a) })
	return ids
}

// accountOf reads a step's result. Salt names the unchanged minions only in its comment.
func accountOf(step state, commaIDs []string) account {
	a := account{step: step, shown: step.changes.Get("ret").Map(), digests: map[string]uint64{}, named: map[string]bool{}}
	for id := range a.shown {
		a.named[id] = true
	}
	lastAttempt := step.comment[strings.LastIndex(step.comment, "\n")+1:]
	_, unchanged, ok := strings.Cut(lastAttempt, " No changes made to ")
	if !ok || step.function != "salt.state" {
		return a
	}
	unchanged, _, _ = strings.Cut(unchanged, "  The state would be retried") // what a dry run adds for retry
	for rest := strings.TrimSuffix(unchanged, ".") + ", "; rest != ""; {
		id, _, _ := strings.Cut(rest, ", ")
		if i := slices.IndexFunc(commaIDs, func(id string) bool { return !a.named[id] && strings.HasPrefix(rest, id+", ") }); i >= 0 {
			id = commaIDs[i]
		}
		a.named[id], rest = true, rest[len(id+", "):]
	}
	return a
}

// blamed gives the minions for which Salt failed the last attempt of a salt.state step.
func (a account) blamed() []string {
	parts := strings.Split(a.step.comment, "Run failed on minions: ")
	if len(parts) == 1 {
		return nil
	}
	list, _, _ := strings.Cut(parts[len(parts)-1], "\n")
	return strings.Split(list, ", ")
}

// contradicts reports whether a minion's return to a job differs from the one that Salt shows.
func (a account) contradicts(job *child, id string) bool {
	shown, isShown := a.shown[id]
	if !isShown || job == nil {
		return false
	}
	answer, returned := job.returns[id]
	if !returned || answer.replacedAnother || answer.trimmed || wire.IsTrimmed(shown) {
		return false
	}
	if abridged, ok := wire.AbridgedOf(shown); ok {
		return answer.digest != abridged.Digest
	}
	if _, known := a.digests[id]; !known {
		a.digests[id] = wire.Digest(shown)
	}
	return answer.digest != a.digests[id]
}

// rulesOut reports whether a job cannot be the one that Salt shows for a minion. One that Salt
// stopped waiting for may have returned anything afterwards.
func (a account) rulesOut(job *child, id string) bool {
	return !showsNoReturn(a.shown[id]) && a.contradicts(job, id)
}

func (a account) isAbridged(id string) bool {
	_, abridged := wire.AbridgedOf(a.shown[id])
	return abridged
}

// functions gives those that the step's jobs may have.
func (a account) functions() []string {
	if a.step.function == "salt.state" {
		return []string{"state.sls", "state.highstate", "state.top"}
	}
	return []string{a.step.name}
}

// showsNoReturn knows what Salt shows for a minion that did not return.
func showsNoReturn(shown wire.Value) bool {
	return shown.Raw == "false" || shown.Raw == "{}" || strings.HasPrefix(shown.Str, "Minion did not return")
}
