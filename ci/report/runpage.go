package report

import (
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// namedFleet is the most minions whose names the grid shows.
const namedFleet = 48

// PageOptions says how a served page links to its run's other routes.
type PageOptions struct {
	Query string // appended to those links, already encoded: the signature that opened the page
	// FormToken, for a reader who may approve the run, goes into the form that does so.
	FormToken string
	Reader    string // the caller who is signed in, whom the page of a waiting run names
	Frame     Frame
}

// Page writes the run's page, served at /runs/{id}. It follows an unfinished run by itself.
func Page(w io.Writer, run ci.Run, results ci.Results, options PageOptions) error {
	return writePage(w, run, results, options.Frame.titled("", "../"), options)
}

// HTML writes the run's page as one file that needs no service, for a CI artifact.
func HTML(w io.Writer, run ci.Run, results ci.Results) error {
	return writePage(w, run, results, frame{Standalone: true}, PageOptions{})
}

// MinionPage writes one minion's states and changes, from results that are narrowed to it.
func MinionPage(w io.Writer, run ci.Run, results ci.Results, minion string, options PageOptions) error {
	m := outlineOf(run)
	view, room := m.minionView(minion), maxInlineBytes
	for r, err := range each(results, func(ci.Result) bool { return room > 0 }) {
		if err != nil {
			return err
		}
		view.add(m.partOf(r), r, &room)
		m.noteFailureOutside(r)
	}
	m.headByFailureOutside(view)
	page := runPage{model: m, options: options}
	return render(w, "minion.html", struct {
		frame
		Run    ci.Run
		Back   string
		Minion *minionView
	}{options.Frame.titled(short(minion), "../"), run, page.link("", ""), view})
}

type runPage struct {
	frame
	*model
	*details
	options  PageOptions
	Banner   string        // the status, unless the run is waiting for an approval
	Approval *approvalView // nil unless it is
}

func writePage(w io.Writer, run ci.Run, results ci.Results, f frame, options PageOptions) error {
	m, c := outlineOf(run), &choice{}
	if err := m.read(results, func(r ci.Result) { c.consider(r, f.Standalone || len(m.Main.Minions) <= smallFleet) }); err != nil {
		return err
	}
	d, err := readDetails(m, results, c)
	if err != nil {
		return err
	}
	page := &runPage{f, m, d, options, upperStatus(run.Status), approvalViewOf(run, options)}
	if page.Approval != nil {
		page.Banner = "AWAITING APPROVAL"
	}
	page.Title = page.Banner + " " + title(run.Request)
	return render(w, "run.html", page)
}

// Live reports whether the page should follow the run.
func (p *runPage) Live() bool { return !p.Standalone && !p.Run.Status.Finished() }

func (p *runPage) link(path, query string) string {
	return joined("?", "./"+url.PathEscape(p.Run.ID)+path, joined("&", query, p.options.Query))
}

// Link gives the address of one of the run's routes.
func (p *runPage) Link(route string) string { return p.link("/"+route, "") }

// MinionLink gives the address of a minion's own page.
func (p *runPage) MinionLink(id string) string { return p.link("", "minion="+url.QueryEscape(id)) }

// Code says which code the run was given.
func (p *runPage) Code() string { return Code(p.Run, asIs) }

// Downloads names the run's reports.
func (p *runPage) Downloads() []struct{ Label, Route string } {
	return []struct{ Label, Route string }{
		{"Text", "report.txt"}, {"Markdown", "report.md"}, {"HTML", "report.html"}, {"JUnit", "junit.xml"}, {"JSON", "results"},
	}
}

// RequestText lays out the masked request.
func (p *runPage) RequestText() (string, error) {
	data, err := json.Marshal(p.Run.Request)
	return excerpt(readable(data), 300), err
}

// AfterNote says what became of the rollback and of finally.
func (p *runPage) AfterNote() string { return afterNote(p.Run) }

// Drained links the minions that a finished run has left out of service, or is nil.
func (p *runPage) Drained() *chips {
	ids := p.Main.minionsWhere(func(m ci.Minion) bool { return m.Drained })
	if len(ids) == 0 || !p.Run.Status.Finished() {
		return nil
	}
	return new((&partView{part: p.Main, page: p}).Chips(ids))
}

// Views gives the work, then what followed it.
func (p *runPage) Views() (views []*partView) {
	for _, part := range p.Parts() {
		view := &partView{part: part, Changes: part.planText(), page: p}
		for _, s := range part.Steps {
			view.TimelineMS = max(view.TimelineMS, s.StartMS+s.DurationMS)
		}
		views = append(views, view)
	}
	return views
}

// partView gives a part's pieces with the links and geometry that a page adds.
type partView struct {
	*part
	Changes    groupSet // the plan; a page shows what a real run changed under each minion
	TimelineMS float64
	page       *runPage
}

// cell is a minion in the grid or in a list. Href is empty if its states are nowhere to be seen.
type cell struct{ ID, Word, Href string }

func (v *partView) href(id string) string {
	if view := v.page.byID[id]; view != nil {
		return "#" + view.Anchor
	}
	if v.page.Standalone {
		return ""
	}
	return v.page.MinionLink(id)
}

// RolledBack reports whether the run's rollback has begun.
func (v *partView) RolledBack() bool { return v.page.Run.Rollback != nil }

// Named reports whether the grid has room for names.
func (v *partView) Named() bool { return len(v.Minions) <= namedFleet }

// Cells gives the grid.
func (v *partView) Cells() []cell {
	cells := make([]cell, len(v.Minions))
	for i, m := range v.Minions {
		cells[i] = cell{m.ID, minionWord(m, v.Request.DryRun()), v.href(m.ID)}
	}
	return cells
}

type legendEntry struct {
	Word  string
	Count int
	// OfMore says that minions which did not pass have changes too, so that Count is not the tally's.
	OfMore bool
}

// Legend counts the grid's cells by their word.
func (v *partView) Legend() (legend []legendEntry) {
	counts := map[string]int{}
	for _, m := range v.Minions {
		counts[minionWord(m, v.Request.DryRun())]++
	}
	for word, count := range counts {
		legend = append(legend, legendEntry{word, count, word == changedWord(v.Request) && count != v.Summary.Changed})
	}
	slices.SortFunc(legend, func(a, b legendEntry) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Word, b.Word)) })
	return legend
}

type chips struct {
	Shown []cell
	More  int
}

// Chips links the first of some minions.
func (v *partView) Chips(ids []string) chips {
	c := chips{More: max(0, len(ids)-shownMinions)}
	for _, id := range ids[:len(ids)-c.More] {
		c.Shown = append(c.Shown, cell{ID: id, Href: v.href(id)})
	}
	return c
}

type causeView struct {
	*Cause
	Heading, Word string
	Chips         chips
}

// Told heads a cause and links its minions.
func (v *partView) Told(c *Cause, tolerated bool) causeView {
	view := causeView{c, lowerCaseHeading(*c, tolerated), word(c.Status), v.Chips(c.Minions)}
	if tolerated {
		view.Word = "tolerated"
	}
	return view
}

type stepBar struct {
	row
	extent
}

// Bar places a step on the timeline.
func (v *partView) Bar(r row) stepBar {
	return stepBar{r, extentOf(r.StartMS, r.DurationMS, v.TimelineMS)}
}
