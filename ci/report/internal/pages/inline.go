package pages

import (
	"cmp"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
)

const (
	maxInlineBytes  = 3 << 20 // of states and their text on one page, before escaping
	maxInlineStates = 4000
)

// inlineStates is the states that a run's page holds itself, and the slowest of them.
type inlineStates struct {
	Inline  []*minionView // those that did not pass first
	LeftOut int           // minions whose states are not inline
	Slowest []slowState
	Sampled bool // Slowest comes from the slowest results alone

	byID map[string]*minionView
}

// readInlineStates loads the results that were picked, and lays them out while there is room.
func readInlineStates(page *runPage, results ci.Results, picker *resultPicker) (*inlineStates, error) {
	inline, timed := picker.picked()
	in := &inlineStates{Sampled: picker.sampled, byID: map[string]*minionView{}}
	partial := map[string]bool{}
	passedRoom, failedRoom := maxInlineBytes/2, maxInlineBytes/2
	picked := func(r ci.Result) bool { return inline[summary.KeyOf(r)] || timed[summary.KeyOf(r)] }
	for r, err := range summary.EachResult(results, picked) {
		if err != nil {
			return nil, err
		}
		if timed[summary.KeyOf(r)] {
			in.addSlowest(r)
		}
		room := &failedRoom
		if r.Status == ci.Passed {
			room = &passedRoom
		}
		if !inline[summary.KeyOf(r)] || *room <= 0 {
			partial[r.ID] = partial[r.ID] || isShown(r)
			continue
		}
		if in.byID[r.ID] == nil {
			in.byID[r.ID] = page.viewOf(r.ID)
			in.Inline = append(in.Inline, in.byID[r.ID])
		}
		in.byID[r.ID].add(page.PartOf(r), r, room)
	}
	for id, isPartial := range partial {
		if view := in.byID[id]; isPartial && view != nil {
			view.Partial = true
		} else if isPartial {
			in.LeftOut++
		}
	}
	if page.Standalone {
		in.addMinionsWithoutStates(page)
	}
	slices.SortFunc(in.Inline, func(a, b *minionView) int {
		return cmp.Or(troubleRank(a.Word)-troubleRank(b.Word), ci.CompareIDs(a.ID, b.ID))
	})
	for i, s := range in.Slowest {
		in.Slowest[i].Width = extentOf(0, s.MS, in.Slowest[0].MS).Width
	}
	return in, nil
}

// addMinionsWithoutStates gives a line to each minion whose states are not in the file, so that every link has a place to go.
func (in *inlineStates) addMinionsWithoutStates(page *runPage) {
	causes := page.causeAnchors()
	for _, p := range page.Parts() {
		for _, m := range p.Minions {
			if in.byID[m.ID] == nil {
				view := page.viewOf(m.ID)
				if view.CauseHref = causes[m.ID]; view.CauseHref != "" {
					view.Reason = ""
				}
				view.Reason = clean.Short(view.Reason)
				in.Inline, in.byID[m.ID] = append(in.Inline, view), view
			}
		}
	}
}
