package pages

import (
	"io"
	"net/url"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
)

const (
	maxFleetGroups = 200
	maxFleetNames  = 30_000 // in all groups together, beyond each one's first few
	openFleetNames = 8
)

// FleetPage is the page of a watched fleet, served at /fleet.
type FleetPage struct {
	Frame                      Frame
	Summary                    *summary.Fleet
	Target, Status, StaleAfter string // the filters, as they were typed
}

// fleetGroupView is a FleetGroup with its minions as links.
type fleetGroupView struct {
	summary.FleetGroup
	Open, Folded []Link
	More         int // than are open
}

// Fleet writes the page.
func Fleet(w io.Writer, page FleetPage) error {
	s := page.Summary
	var groups []fleetGroupView
	leftOut, room := 0, maxFleetNames
	for i, g := range s.Groups(ci.Status(page.Status)) {
		if g.Status == ci.Failed && i >= maxFleetGroups {
			leftOut++
			continue
		}
		open := min(len(g.Minions), openFleetNames)
		group := fleetGroupView{FleetGroup: g, Open: page.links(g.Minions[:open]), More: len(g.Minions) - open}
		if group.More <= room {
			group.Folded, room = page.links(g.Minions[open:]), room-group.More
		}
		groups = append(groups, group)
	}
	return render(w, "fleet.html", struct {
		layoutData
		FleetPage
		Word, Counts string
		Meter        ci.Summary
		Groups       []fleetGroupView
		LeftOut      int
		Statuses     []string
	}{
		page.Frame.titled("Fleet", "./"), page, describe.StatusWord(s.Status()), s.Tally(), s.Counts(),
		groups, leftOut, []string{string(ci.Failed), string(ci.Stale), string(ci.Passed)},
	})
}

func (page FleetPage) links(minions []string) []Link {
	links := make([]Link, len(minions))
	for i, id := range minions {
		links[i] = Link{Label: clean.Short(id), Address: "fleet/" + url.PathEscape(id) + queryOf("stale_after", page.StaleAfter)}
	}
	return links
}

// queryOf gives the query of those names and values that are not empty.
func queryOf(pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	if len(query) == 0 {
		return ""
	}
	return "?" + query.Encode()
}
