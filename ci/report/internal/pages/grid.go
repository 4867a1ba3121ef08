package pages

import (
	"cmp"
	"maps"
	"slices"

	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
)

const (
	namedFleet = 48 // the most minions that the grid shows by name at once
	shortID    = 16 // the most bytes that fit a narrow tile
)

// cell is a minion in the grid or in a list.
type cell struct{ ID, Word, Href string }

// grid is a part's minions, as tiles or as squares.
type grid struct {
	Cells   []cell
	Squares bool
	LongIDs bool
	Legend  []legendEntry // of the squares
}

type legendEntry struct {
	Word  string
	Count int
	Names *chips // nil unless the word is one for trouble
	// OfMore says that minions which did not pass have changes too, so that Count is not the tally's.
	OfMore bool
}

// isLarge reports whether a part has too many minions to name them all at once.
func isLarge(p *summary.Part) bool { return len(p.Minions) > namedFleet }

// HasLargeFleet reports whether the work's minions are shown as squares, with a search.
func (p *runPage) HasLargeFleet() bool { return isLarge(p.Main) }

// Grid lays out the part's minions.
func (v *partView) Grid() grid {
	g, byWord := grid{Squares: isLarge(v.Part)}, map[string][]string{}
	for _, m := range v.MinionsInOrder() {
		c := cell{m.ID, describe.MinionWord(m, v.Request.DryRun()), v.page.href(m.ID)}
		g.Cells, g.LongIDs = append(g.Cells, c), g.LongIDs || len(m.ID) > shortID
		byWord[c.Word] = append(byWord[c.Word], m.ID)
	}
	if !g.Squares {
		return g
	}
	for _, word := range slices.SortedFunc(maps.Keys(byWord), func(a, b string) int {
		return cmp.Or(troubleRank(a)-troubleRank(b), len(byWord[b])-len(byWord[a]), cmp.Compare(a, b))
	}) {
		entry := legendEntry{Word: word, Count: len(byWord[word])}
		entry.OfMore = word == describe.ChangedWord(v.Request.DryRun()) && entry.Count != v.Summary.Changed
		if troubleRank(word) < 0 {
			entry.Names = new(v.Chips(byWord[word]))
		}
		g.Legend = append(g.Legend, entry)
	}
	return g
}
