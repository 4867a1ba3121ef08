package report

import (
	"slices"
	"strings"
)

const (
	maxPlanText    = 600_000 // bytes, which leaves the text report room for the causes that follow
	detailsHeading = "Details and diffs"
)

var textLayout = layout{
	lines: func(l *listing, lines string) string { return joined("\n", l.lead, lines) + "\n" },
	detail: func(l *listing, it item) string {
		return joined(" ", it.title, on(l.Minions)) + "\n" + indented(it.detail) + "\n\n"
	},
}

// planText gives the plan for the text report and the page: a group for each listing, and then one of all details.
func planText(p *part) groupSet {
	set := groupSet{Omitted: p.PlanOmitted}
	all, _ := textLayout.fit(p.Plan, maxPlanText)
	var details []string
	for i, l := range p.Plan {
		g := group{Minions: l.Minions, heading: l.heading}
		if g.Text = strings.TrimSuffix(all[i].lines, "\n"); g.Text == "" {
			set.Omitted += len(l.items)
		} else {
			set.List, details = append(set.List, &g), append(details, all[i].details...)
		}
	}
	if len(details) > 0 {
		set.List = append(set.List, &group{heading: detailsHeading, Text: strings.TrimSuffix(strings.Join(details, ""), "\n\n")})
	}
	return set
}

// diffsNote says once for the whole plan why it has no diffs.
func (p *part) diffsNote() string {
	if !slices.ContainsFunc(p.plan.changes, func(c *change) bool { return c.hidesDiff }) {
		return ""
	}
	return "Diffs are hidden, as they can hold secrets. `show_diffs` shows them."
}
