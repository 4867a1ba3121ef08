package summary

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

// Group is a text that some minions have in common: a part of the plan, a return or a warning.
type Group struct {
	Text    string
	Step    int
	Minions []string
	Heading string // if set, GroupHeading gives this
}

// GroupSet gathers minions by identical text.
type GroupSet struct {
	List    []*Group
	Omitted int // texts that there was no room for
	byKey   map[[sha256.Size]byte]*Group
}

// add files a minion under key. It calls text only for a key that is new.
func (s *GroupSet) add(key string, r ci.Result, text func() string) {
	sum := sha256.Sum256([]byte(key))
	g := s.byKey[sum]
	if g == nil {
		if len(s.List) == maxGroups {
			s.Omitted++
			return
		}
		if s.byKey == nil {
			s.byKey = map[[sha256.Size]byte]*Group{}
		}
		g = &Group{Text: text(), Step: r.Step}
		s.List, s.byKey[sum] = append(s.List, g), g
	}
	if r.ID != "" {
		g.Minions = insertID(g.Minions, r.ID)
	}
}

func (s *GroupSet) sort() {
	slices.SortStableFunc(s.List, func(a, b *Group) int {
		return cmp.Or(a.Step-b.Step, len(b.Minions)-len(a.Minions), compareLists(a.Minions, b.Minions))
	})
}

// GroupHeading is "Returned in step 2 on 3", unless the group has a heading of its own.
func GroupHeading(heading string, g *Group) string {
	if g.Heading != "" {
		return g.Heading
	}
	if len(g.Minions) == 0 {
		return heading + " on the master"
	}
	if g.Step > 0 {
		heading += fmt.Sprintf(" in step %d", g.Step)
	}
	return fmt.Sprintf("%s on %d", heading, len(g.Minions))
}
