package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/ci"
)

const (
	maxGroups    = 50
	changedBytes = 16_000 // of the states that a real run changed
	returnLines  = 60
)

// group is a text that some minions have in common: a part of the plan, a return or a warning.
type group struct {
	Text    string
	Step    int
	Minions []string
	heading string // in the place of the one that its set gives it
}

// groupSet gathers minions by identical text.
type groupSet struct {
	List    []*group
	Omitted int // texts that there was no room for
	byKey   map[[sha256.Size]byte]*group
}

// add files a minion under key. It calls text only for a key that is new.
func (s *groupSet) add(key string, r ci.Result, text func() string) {
	sum := sha256.Sum256([]byte(key))
	g := s.byKey[sum]
	if g == nil {
		if len(s.List) == maxGroups {
			s.Omitted++
			return
		}
		if s.byKey == nil {
			s.byKey = map[[sha256.Size]byte]*group{}
		}
		g = &group{Text: text(), Step: r.Step}
		s.List, s.byKey[sum] = append(s.List, g), g
	}
	if r.ID != "" {
		g.Minions = insertID(g.Minions, r.ID)
	}
}

func (s *groupSet) sort() {
	slices.SortStableFunc(s.List, func(a, b *group) int {
		return cmp.Or(a.Step-b.Step, len(b.Minions)-len(a.Minions), compareLists(a.Minions, b.Minions))
	})
}

// changedStates names the states that a real run changed.
func changedStates(r ci.Result) (labels []string) {
	for _, s := range r.States {
		if s.Changed && s.Status == ci.Passed {
			labels = append(labels, label(s))
		}
	}
	return labels
}

func groupHeading(heading string, g *group) string {
	if g.heading != "" {
		return g.heading
	}
	if len(g.Minions) == 0 {
		return heading + " on the master"
	}
	if g.Step > 0 {
		heading += fmt.Sprintf(" in step %d", g.Step)
	}
	return fmt.Sprintf("%s on %d", heading, len(g.Minions))
}
