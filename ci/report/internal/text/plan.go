package text

import (
	"strings"

	"github.com/saltproof/saltproof/ci/report/internal/fit"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

const (
	maxPlanBytes   = 600_000 // bytes, which leaves the text report room for the causes that follow
	DetailsHeading = "Details and diffs"
)

var planLayout = fit.Layout{
	Lines: func(l *fit.Listing, lines string) string { return words.Join("\n", l.Lead, lines) + "\n" },
	Detail: func(l *fit.Listing, it fit.Item) string {
		return words.Join(" ", it.Title, onMinions(l.Minions)) + "\n" + words.Indent(it.Detail) + "\n\n"
	},
}

// Plan gives the plan for the text report and the page: a group for each listing, and then one of all details.
func Plan(p *summary.Part) summary.GroupSet {
	set := summary.GroupSet{Omitted: p.PlanOmitted}
	all, _ := planLayout.Fit(p.Plan, maxPlanBytes)
	var details []string
	for i, l := range p.Plan {
		g := summary.Group{Minions: l.Minions, Heading: l.Heading}
		if g.Text = strings.TrimSuffix(all[i].Lines, "\n"); g.Text == "" {
			set.Omitted += len(l.Items)
		} else {
			set.List, details = append(set.List, &g), append(details, all[i].Details...)
		}
	}
	if len(details) > 0 {
		set.List = append(set.List, &summary.Group{Heading: DetailsHeading, Text: strings.TrimSuffix(strings.Join(details, ""), "\n\n")})
	}
	return set
}
