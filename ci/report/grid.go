package report

import (
	"cmp"
	"slices"
)

const (
	namedFleet   = 48 // the most minions that the grid shows by name at once
	namedTrouble = 12 // in a larger fleet, of those that did not pass
	shortID      = 16 // the most bytes that fit a narrow tile
)

// cell is a minion in the grid or in a list.
type cell struct{ ID, Word, Href string }

// grid is a part's minions, as tiles or as squares.
type grid struct {
	Cells       []cell
	Squares     bool
	LongIDs     bool
	Legend      []legendEntry
	Trouble     []cell // the first that did not pass, which squares do not name
	MoreTrouble int
}

type legendEntry struct {
	Word  string
	Count int
}

// troubleRank puts what counts against a run first, then what was tolerated, then all else.
func troubleRank(word string) int {
	return -slices.Index([]string{"tolerated", "unknown", "failed"}, statusClass(word)) - 1
}

// Grid lays out the part's minions.
func (v *partView) Grid() grid {
	g, counts := grid{Squares: len(v.Minions) > namedFleet}, map[string]int{}
	for _, m := range v.minionsInOrder() {
		c := cell{m.ID, minionWord(m, v.Request.DryRun()), v.page.href(m.ID)}
		g.Cells, g.LongIDs = append(g.Cells, c), g.LongIDs || len(m.ID) > shortID
		if counts[c.Word]++; troubleRank(c.Word) < 0 {
			g.Trouble = append(g.Trouble, c)
		}
	}
	slices.SortStableFunc(g.Trouble, func(a, b cell) int { return troubleRank(a.Word) - troubleRank(b.Word) })
	g.MoreTrouble = max(0, len(g.Trouble)-namedTrouble)
	g.Trouble = g.Trouble[:len(g.Trouble)-g.MoreTrouble]
	for word, count := range counts {
		g.Legend = append(g.Legend, legendEntry{word, count})
	}
	slices.SortFunc(g.Legend, func(a, b legendEntry) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Word, b.Word)) })
	return g
}
