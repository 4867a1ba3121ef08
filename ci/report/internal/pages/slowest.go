package pages

import (
	"cmp"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
)

const (
	timedResults = 50 // reading every state of a large fleet would cost more than the answer is worth
	shownSlowest = 8
)

type slowState struct {
	Label, Minion, Width string
	MS                   float64
}

// addSlowest keeps each of the slowest states once, with the minion on which it took longest.
func (in *inlineStates) addSlowest(r ci.Result) {
	for _, s := range r.States {
		if s.DurationMS < 1 || len(in.Slowest) == shownSlowest && s.DurationMS <= in.Slowest[shownSlowest-1].MS {
			continue
		}
		slow := slowState{Label: describe.StateLabel(s), Minion: r.ID, MS: s.DurationMS}
		if i := slices.IndexFunc(in.Slowest, func(known slowState) bool { return known.Label == slow.Label }); i < 0 {
			in.Slowest = append(in.Slowest, slow)
		} else if slow.MS > in.Slowest[i].MS {
			in.Slowest[i] = slow
		}
		slices.SortStableFunc(in.Slowest, func(a, b slowState) int { return cmp.Compare(b.MS, a.MS) })
		in.Slowest = in.Slowest[:min(len(in.Slowest), shownSlowest)]
	}
}
