package pages

import (
	"github.com/saltproof/saltproof/ci/report/internal/fit"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
)

const (
	shownChipBytes = 180     // of the ids that are shown at once, so that long ones leave the cause on the first screen
	maxFoldedBytes = 4 << 20 // of all the lists that open, on one page
	chipMarkup     = 30
)

// chips is a list of minions: its first ones, and the rest, which opens.
type chips struct {
	Shown, Folded []cell
	More          int // Folded is empty all the same if the page had no room for them
}

// Chips links some minions. Where many long lists would make the page huge, the later ones only
// name theirs, and the last ones only count them.
func (p *runPage) Chips(ids []string) (c chips) {
	for room := shownChipBytes; len(ids) > 0 && len(c.Shown) < summary.ShownMinions && room > 0; ids = ids[1:] {
		c.Shown, room = append(c.Shown, cell{ID: ids[0], Href: p.href(ids[0])}), room-len(ids[0])
	}
	c.More = len(ids)
	if c.More == 0 {
		return c
	}
	named := fit.TotalBytes(ids) + len(ids)
	linked := named + len(ids)*(chipMarkup+len(p.href(ids[0])))
	room := maxFoldedBytes - p.foldedBytes
	if named > room {
		return c
	}
	withLinks := linked <= room/2
	p.foldedBytes += named
	if withLinks {
		p.foldedBytes += linked - named
	}
	c.Folded = make([]cell, len(ids))
	for i, id := range ids {
		if c.Folded[i].ID = id; withLinks {
			c.Folded[i].Href = p.href(id)
		}
	}
	return c
}
