package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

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

// MinionPage writes one minion's states and changes, failures first, from results that are narrowed to it.
// It follows an unfinished run by itself.
func MinionPage(w io.Writer, run ci.Run, results ci.Results, minion string, options PageOptions) error {
	page := &runPage{frame: options.Frame.titled(short(minion), "../"), model: outlineOf(run), options: options}
	page.EnvironmentLabel = cmp.Or(run.Environment, page.EnvironmentLabel)
	// Steps that passed must not take the room of a later one that failed.
	rooms := map[bool]*int{true: new(maxInlineBytes), false: new(maxInlineBytes)}
	room := func(r ci.Result) *int { return rooms[r.Status == ci.Passed] }
	view := page.viewOf(minion)
	for r, err := range each(results, func(r ci.Result) bool { return *room(r) > 0 }) {
		if err != nil {
			return err
		}
		view.add(page.partOf(r), r, room(r))
		page.noteFailureOutside(r)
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

type runPage struct {
	frame
	*model
	*details
	options  PageOptions
	Banner   string        // the status, unless the run is waiting for an approval
	Approval *approvalView // nil unless it is

	foldedBytes int // spent on the lists that open
}

func writePage(w io.Writer, run ci.Run, results ci.Results, f frame, options PageOptions) error {
	m, c := outlineOf(run), &choice{}
	if err := m.read(results, func(r ci.Result) { c.consider(r, f.Standalone || len(m.Main.Minions) <= smallFleet) }); err != nil {
		return err
	}
	f.EnvironmentLabel = cmp.Or(run.Environment, f.EnvironmentLabel)
	page := &runPage{frame: f, model: m, options: options, Banner: upperStatus(run.Status), Approval: approvalViewOf(run, options)}
	var err error
	if page.details, err = readDetails(page, results, c); err != nil {
		return err
	}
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

// EventsLink gives the address of the run's events, with those of its minions' progress.
func (p *runPage) EventsLink() string { return p.link("/events", "states=true") }

// pageLink leaves out the path, which is this page's own, as a large fleet has thousands of such links.
func (p *runPage) pageLink(query url.Values) string {
	return "?" + joined("&", query.Encode(), p.options.Query)
}

// MinionLink gives the address of a minion's own page.
func (p *runPage) MinionLink(id string) string { return p.pageLink(url.Values{"minion": {id}}) }

// href leads to a minion's states. In a file it is empty for a minion that took no part in this run.
func (p *runPage) href(id string) string {
	if view := p.byID[id]; view != nil {
		return "#" + view.Anchor
	}
	if p.Standalone {
		return ""
	}
	return p.MinionLink(id)
}

// Searchable reports whether the page needs the script that finds a minion. A run that goes on may come to need it.
func (p *runPage) Searchable() bool {
	return p.Live() || slices.ContainsFunc(p.Parts(), isLarge)
}

// causeAnchors gives the address of each minion's first cause.
func (p *runPage) causeAnchors() map[string]string {
	anchors := map[string]string{}
	for _, part := range p.Parts() {
		for _, c := range slices.Concat(part.Causes.List, part.Tolerated.List) {
			anchor := "#" + causeAnchor(part, c)
			for _, id := range c.Minions {
				if anchors[id] == "" {
					anchors[id] = anchor
				}
			}
		}
	}
	return anchors
}

// causeAnchor numbers the part's causes from 1. Its own has 0.
func causeAnchor(p *part, c *Cause) string {
	return joined("-", p.Field, fmt.Sprint("cause-", 1+slices.Index(slices.Concat(p.Causes.List, p.Tolerated.List), c)))
}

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

type laterCause struct{ Field, Title, Anchor string }

// LaterCauses gives the first cause of the rollback and of finally, whose sections are below the work's whole fleet.
func (p *runPage) LaterCauses() (causes []laterCause) {
	for _, part := range p.After {
		c := part.OwnCause
		if len(part.Causes.List) > 0 {
			c = part.Causes.List[0]
		}
		if c != nil {
			causes = append(causes, laterCause{part.Field, c.Title, causeAnchor(part, c)})
		}
	}
	return causes
}

// Drained links the minions that a finished run has left out of service, or is nil.
func (p *runPage) Drained() *chips {
	ids := p.Main.minionsWhere(func(m ci.Minion) bool { return m.Drained })
	if len(ids) == 0 || !p.Run.Status.Finished() {
		return nil
	}
	return new(p.Chips(ids))
}

// PartViews gives the work, then what followed it.
func (p *runPage) PartViews() (views []*partView) {
	for _, part := range p.Parts() {
		view := &partView{part: part, PlanGroups: planText(part), page: p}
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
	PlanGroups groupSet // of a dry run; what a real run changed is shown under each minion
	TimelineMS float64
	page       *runPage
}

// RolledBack reports whether the run's rollback has begun.
func (v *partView) RolledBack() bool { return v.page.Run.Rollback != nil }

// Chips links some minions.
func (v *partView) Chips(ids []string) chips { return v.page.Chips(ids) }

// MoreOf gives the minion under which more can be read of a text that was cut, or nil.
func (v *partView) MoreOf(excerpt string, ids []string) *cell {
	if !showsCut(excerpt) {
		return nil
	}
	id := "" // the master, whose states are on the page itself
	if len(ids) > 0 {
		id = ids[0]
	}
	if view := v.page.byID[id]; view == nil && id == "" || view != nil && len(view.Results) == 0 {
		return nil
	}
	return &cell{ID: id, Href: v.page.href(id)}
}

type causeView struct {
	*Cause
	Heading, Word, Anchor string
	Chips                 chips
	More                  *cell
}

// Key tells a redraw which cause this is. It stays when the output comes to be another minion's.
func (v causeView) Key() string {
	minion := strings.Join(v.Minions[:min(1, len(v.Minions))], "")
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(generalize(v.Title+v.Detail, minion))))
}

// CauseView heads a cause and links its minions.
func (v *partView) CauseView(c *Cause, tolerated bool) causeView {
	view := causeView{c, lowerCaseHeading(*c, tolerated), word(c.Status), causeAnchor(v.part, c), v.Chips(c.Minions), v.MoreOf(c.Detail, c.Minions)}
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
