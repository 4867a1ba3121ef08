package mask

import (
	"bytes"
	"hash/maphash"
	"sync/atomic"

	"github.com/saltproof/saltproof/ci"
)

// manyStates is the least in a result for which remembering is worth its memory.
const manyStates = 32

// harmless remembers texts that hold nothing to learn or to mask, since a fleet's minions mostly say
// the same. It keeps 64-bit hashes under random seeds, so nobody can make one text pass for another.
type harmless struct {
	secrets *indexes // it holds only while these are the known secrets
	hashes  [1 << 12]atomic.Uint64
}

// Each part of a state has rules of its own, and so a seed of its own.
var nameSeed, commentSeed, changesSeed = maphash.MakeSeed(), maphash.MakeSeed(), maphash.MakeSeed()

// passes reports whether the text with this hash passes check, which it calls only if that is not remembered.
func (h *harmless) passes(hash uint64, check func() bool) bool {
	slot := &h.hashes[hash%uint64(len(h.hashes))]
	if hash != 0 && slot.Load() == hash {
		return true
	}
	if !check() {
		return false
	}
	slot.Store(hash)
	return true
}

// suspectStates leaves out the states that name no secret, and that masking would leave as they are.
func (m *Masker) suspectStates(states []ci.State) (suspect []*ci.State) {
	if len(states) < manyStates {
		return everyState(states)
	}
	h, secrets := m.harmless.Load(), m.requested.current.Load()
	if h == nil || h.secrets != secrets {
		h = &harmless{secrets: secrets}
		m.harmless.Store(h)
	}
	name := func(text string) bool {
		return text == "" || h.passes(maphash.String(nameSeed, text), func() bool {
			return secretsInCommands(nil, text, "") == nil && m.output(text, maxValue) == text
		})
	}
	comment := func(text string) bool {
		return h.passes(maphash.String(commentSeed, text), func() bool { return m.output(text, maxValue) == text })
	}
	changes := func(raw []byte) bool {
		return len(raw) == 0 || h.passes(maphash.Bytes(changesSeed, raw), func() bool {
			return secretsInStateKeys(nil, raw) == nil && bytes.Equal(m.json(raw), raw)
		})
	}
	for i := range states {
		if s := &states[i]; !name(s.ID) || !name(s.Name) || !comment(s.Comment) || !changes(s.Changes) {
			suspect = append(suspect, s)
		}
	}
	return suspect
}

func everyState(states []ci.State) []*ci.State {
	all := make([]*ci.State, len(states))
	for i := range states {
		all[i] = &states[i]
	}
	return all
}
