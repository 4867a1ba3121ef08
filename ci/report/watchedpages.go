package report

import (
	"cmp"
	"io"
	"net/url"

	"github.com/saltproof/saltproof/ci"
)

const (
	pageFleetGroups = 200
	pageFleetNames  = 30_000 // in all groups together, beyond each one's first few
	pageOpenNames   = 8
)

// entryStates is the most states that are shown of one entry.
const entryStates = 100

// FleetPage is the page of a watched fleet, served at /fleet.
type FleetPage struct {
	Frame                      Frame
	Summary                    *FleetSummary
	Target, Status, StaleAfter string // the filters, as they were typed
}

// pageGroup is a fleetGroup with its minions as links.
type pageGroup struct {
	fleetGroup
	Open, Folded []Link
	More         int // than are open
}

// Fleet writes the page.
func Fleet(w io.Writer, page FleetPage) error {
	s := page.Summary
	var groups []pageGroup
	leftOut, room := 0, pageFleetNames
	for i, g := range s.groups(ci.Status(page.Status)) {
		if g.Status == ci.Failed && i >= pageFleetGroups {
			leftOut++
			continue
		}
		open := min(len(g.Minions), pageOpenNames)
		group := pageGroup{fleetGroup: g, Open: page.links(g.Minions[:open]), More: len(g.Minions) - open}
		if group.More <= room {
			group.Folded, room = page.links(g.Minions[open:]), room-group.More
		}
		groups = append(groups, group)
	}
	return render(w, "fleet.html", struct {
		frame
		FleetPage
		Word, Counts string
		Meter        ci.Summary
		Groups       []pageGroup
		LeftOut      int
		Statuses     []string
	}{
		page.Frame.titled("Fleet", "./"), page, word(s.status()), s.tally(), s.counts(),
		groups, leftOut, []string{string(ci.Failed), string(ci.Stale), string(ci.Passed)},
	})
}

func (page FleetPage) links(minions []string) []Link {
	links := make([]Link, len(minions))
	for i, id := range minions {
		links[i] = Link{Label: short(id), Address: "fleet/" + url.PathEscape(id) + queryOf("stale_after", page.StaleAfter)}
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

// HistoryPage is one page of a minion's history, served at /fleet/ID.
type HistoryPage struct {
	Frame      Frame
	History    ci.History
	StaleAfter string
}

type pageEntry struct {
	ci.HistoryEntry
	Word, Work, Origin, Note string
	Title, Detail            string
	States                   []pageState
	MoreStates               int
}

type pageState struct{ Word, Label, Text string }

type pageFailure struct {
	ci.Failure
	Title, Detail string
}

// History writes the page.
func History(w io.Writer, page HistoryPage) error {
	h := page.History
	data := struct {
		frame
		ci.FleetMinion
		Word, Older string
		Failures    []pageFailure
		Entries     []pageEntry
	}{frame: page.Frame.titled(short(h.ID), "../"), FleetMinion: h.FleetMinion, Word: cmp.Or(word(h.Status), "no key")}
	if h.Next != "" {
		data.Older = queryOf("cursor", h.Next, "stale_after", page.StaleAfter)
	}
	for _, f := range h.Failures {
		title, detail := reasonText(&f.Reason)
		data.Failures = append(data.Failures, pageFailure{f, title, excerpt(detail, causeLines)})
	}
	for _, e := range h.Entries {
		data.Entries = append(data.Entries, pageEntryOf(e))
	}
	return render(w, "history.html", data)
}

func pageEntryOf(e ci.HistoryEntry) pageEntry {
	entry := pageEntry{HistoryEntry: e, Word: entryWord(e), Work: cmp.Or(entryWork(e), "state run"), Origin: entryOrigin(e)}
	if e.Counts.States > 0 {
		entry.Note = commas(plural(e.Counts.States, "state"), counted(e.Counts.Failed, "failed"), counted(e.Counts.NotRun, "not run"),
			counted(e.Counts.Changed, changedWord(e.DryRun)))
	}
	if e.Reason != nil && (e.Counts.Failed == 0 || e.States == nil) {
		title, detail := reasonText(e.Reason)
		entry.Title, entry.Detail = title, excerpt(detail, stateLines)
	}
	for _, status := range []ci.Status{ci.Failed, ci.NotRun, ci.Passed} {
		for _, s := range e.States {
			if s.Status != status {
				continue
			}
			if len(entry.States) == entryStates {
				entry.MoreStates++
				continue
			}
			state := ci.Minion{Status: s.Status, Counts: ci.Counts{Changed: 1}} // one that passed is kept only if it changed
			entry.States = append(entry.States, pageState{minionWord(state, e.DryRun), label(s), excerpt(joined("\n", s.Comment, readable(s.Changes)), stateLines)})
		}
	}
	return entry
}
