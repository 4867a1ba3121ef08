package pages

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/text"
)

// partView gives a part's pieces with the links and geometry that a page adds.
type partView struct {
	*summary.Part
	PlanGroups summary.GroupSet // of a dry run; what a real run changed is shown under each minion
	TimelineMS float64
	page       *runPage
}

// PartViews gives the work, then what followed it.
func (p *runPage) PartViews() (views []*partView) {
	for _, part := range p.Parts() {
		view := &partView{Part: part, PlanGroups: text.Plan(part), page: p}
		for _, s := range part.Steps {
			view.TimelineMS = max(view.TimelineMS, s.StartMS+s.DurationMS)
		}
		views = append(views, view)
	}
	return views
}

// RolledBack reports whether the run's rollback has begun.
func (v *partView) RolledBack() bool { return v.page.Run.Rollback != nil }

// Chips links some minions.
func (v *partView) Chips(ids []string) chips { return v.page.Chips(ids) }

// MoreOf gives the minion under which more can be read of a text that was cut, or nil.
func (v *partView) MoreOf(excerpt string, ids []string) *cell {
	if !clean.ShowsCut(excerpt) {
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
	*summary.Cause
	Heading, Word, Anchor string
	Chips                 chips
	More                  *cell
}

// Key tells a redraw which cause this is. It stays when the output comes to be another minion's.
func (v causeView) Key() string {
	minion := strings.Join(v.Minions[:min(1, len(v.Minions))], "")
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(clean.Generalize(v.Title+v.Detail, minion))))
}

// CauseView heads a cause and links its minions.
func (v *partView) CauseView(c *summary.Cause, tolerated bool) causeView {
	view := causeView{c, summary.LowerCaseHeading(*c, tolerated), describe.StatusWord(c.Status), causeAnchor(v.Part, c), v.Chips(c.Minions), v.MoreOf(c.Detail, c.Minions)}
	if tolerated {
		view.Word = "tolerated"
	}
	return view
}

type stepBar struct {
	summary.TimelineRow
	extent
}

// Bar places a step on the timeline.
func (v *partView) Bar(r summary.TimelineRow) stepBar {
	return stepBar{r, extentOf(r.StartMS, r.DurationMS, v.TimelineMS)}
}
