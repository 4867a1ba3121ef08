package pages

import (
	"cmp"
	"io"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// entryStates is the most states that are shown of one entry.
const entryStates = 100

// HistoryPage is one page of a minion's history, served at /fleet/ID.
type HistoryPage struct {
	Frame      Frame
	History    ci.History
	StaleAfter string
}

type entryView struct {
	ci.HistoryEntry
	Word, Work, Origin, Note string
	Title, Detail            string
	States                   []entryStateView
	MoreStates               int
}

type entryStateView struct{ Word, Label, Text string }

type failureView struct {
	ci.Failure
	Title, Detail string
}

// History writes the page.
func History(w io.Writer, page HistoryPage) error {
	h := page.History
	data := struct {
		layoutData
		ci.FleetMinion
		Word, Older string
		Failures    []failureView
		Entries     []entryView
	}{layoutData: page.Frame.titled(clean.Short(h.ID), "../"), FleetMinion: h.FleetMinion, Word: cmp.Or(describe.StatusWord(h.Status), "no key")}
	if h.Next != "" {
		data.Older = queryOf("cursor", h.Next, "stale_after", page.StaleAfter)
	}
	for _, f := range h.Failures {
		title, detail := describe.SplitReason(&f.Reason)
		data.Failures = append(data.Failures, failureView{f, title, clean.Excerpt(detail, summary.CauseLines)})
	}
	for _, e := range h.Entries {
		data.Entries = append(data.Entries, entryViewOf(e))
	}
	return render(w, "history.html", data)
}

func entryViewOf(e ci.HistoryEntry) entryView {
	entry := entryView{HistoryEntry: e, Word: describe.EntryWord(e), Work: cmp.Or(describe.EntryWork(e), "state run"), Origin: describe.EntryOrigin(e)}
	if e.Counts.States > 0 {
		entry.Note = words.Commas(words.Plural(e.Counts.States, "state"), words.Counted(e.Counts.Failed, "failed"), words.Counted(e.Counts.NotRun, "not run"),
			words.Counted(e.Counts.Changed, describe.ChangedWord(e.DryRun)))
	}
	if e.Reason != nil && (e.Counts.Failed == 0 || e.States == nil) {
		title, detail := describe.SplitReason(e.Reason)
		entry.Title, entry.Detail = title, clean.Excerpt(detail, stateLines)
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
			text := clean.Excerpt(words.Join("\n", s.Comment, describe.JSON(s.Changes)), stateLines)
			entry.States = append(entry.States, entryStateView{describe.MinionWord(state, e.DryRun), describe.StateLabel(s), text})
		}
	}
	return entry
}
