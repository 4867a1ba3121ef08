package pages

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// Minion writes one minion's states and changes, failures first, from results that are narrowed to it.
// It follows an unfinished run by itself.
func Minion(w io.Writer, run ci.Run, results ci.Results, minion string, options RunOptions) error {
	page := &runPage{layoutData: options.Frame.titled(clean.Short(minion), "../"), Model: summary.WithoutResults(run), options: options}
	page.EnvironmentLabel = cmp.Or(run.Environment, page.EnvironmentLabel)
	// Steps that passed must not take the room of a later one that failed.
	rooms := map[bool]*int{true: new(maxInlineBytes), false: new(maxInlineBytes)}
	room := func(r ci.Result) *int { return rooms[r.Status == ci.Passed] }
	view := page.viewOf(minion)
	for r, err := range summary.EachResult(results, func(r ci.Result) bool { return *room(r) > 0 }) {
		if err != nil {
			return err
		}
		view.add(page.PartOf(r), r, room(r))
		page.NoteFailureOutside(r)
	}
	page.headByFailureOutside(view)
	// The list of a run that goes on lags behind its results, of which the worst is first.
	if page.Live() && len(view.Results) > 0 && troubleRank(view.Results[0].Word) < troubleRank(view.Word) {
		view.Word = view.Results[0].Word
	}
	return render(w, "minion.html", struct {
		*runPage
		Back   string
		Minion *minionView
	}{page, page.link("", ""), view})
}

// minionView is a minion with its results, on its own page or on the run's.
type minionView struct {
	ID, Word, Note, Anchor string
	Results                []resultView
	Partial                bool
	Reason, CauseHref      string // what stands for the results, if there are none to show

	page *runPage
}

// viewOf starts a minion's view on this page, with the first reason that the run has for it.
func (p *runPage) viewOf(id string) *minionView {
	sum := sha256.Sum256([]byte(id))
	view := &minionView{ID: id, Anchor: fmt.Sprintf("m-%x", sum[:6]), Word: "no result", page: p}
	for _, part := range slices.Backward(p.Parts()) { // so that the earliest part has the last word
		if m, found := part.Minion(id); found {
			view.Word, view.Note = describe.MinionWord(m, part.Request.DryRun()), describe.MinionNote(m, part.Request)
			if m.Reason != nil {
				view.Reason = cmp.Or(clean.Sentence(m.Reason.Message), view.Reason)
			}
		}
	}
	p.headByFailureOutside(view)
	return view
}

// headByFailureOutside keeps a page that shows all of a minion's results from being headed as a success.
func (p *runPage) headByFailureOutside(view *minionView) {
	failure, found := p.Main.FailedOutside[view.ID]
	if listed, _ := p.Main.Minion(view.ID); found && !summary.CountsAgainst(listed) {
		view.Word = describe.StatusWord(failure.Status)
	}
	view.Note = words.Join("; ", view.Note, failure.Note())
}

// restLink leads from an excerpt to the whole text. In a file it has no address.
type restLink struct{ Href string }

// Rest leads to the whole of one of the minion's outputs.
func (v *minionView) Rest(key string) *restLink {
	if v.page.Standalone {
		return &restLink{}
	}
	return &restLink{v.page.pageLink(url.Values{"minion": {v.ID}, "output": {key}})}
}

// Everything leads to all that the minion returned.
func (v *minionView) Everything() *restLink { return v.Rest(allOutput) }
