package markdown

import (
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci/internal/statetext"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/fit"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// A few short causes are shown in full. More get a line each, and their output is folded.
const (
	fewCauses     = 5
	fewCauseBytes = 10_000
)

// causeBlocks gives a few causes in full, or else listings of them. Either way, those of the same minions share a heading.
func causeBlocks(set summary.CauseSet, tolerated bool) (blocks []string, listings []*fit.Listing) {
	var groups [][]*summary.Cause
	for _, c := range set.List {
		i := slices.IndexFunc(groups, func(g []*summary.Cause) bool {
			return slices.Equal(g[0].Minions, c.Minions) && summary.CauseHeading(*g[0], tolerated) == summary.CauseHeading(*c, tolerated)
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	for _, causes := range groups {
		l := &fit.Listing{Heading: summary.LowerCaseHeading(*causes[0], tolerated), Minions: causes[0].Minions, OfFailures: true}
		if len(causes) > 1 {
			l.Heading = words.Capital(strings.ToLower(summary.StatusAndPlace(*causes[0], tolerated))) + ": " + words.Plural(len(causes), "cause")
		}
		for _, c := range causes {
			l.Items = append(l.Items, causeItem(*c))
		}
		listings = append(listings, l)
	}
	tellHeadingsApart(listings)
	for i, l := range listings {
		block := words.Join("\n\n", "### "+l.Heading, codeSpans(l.Minions))
		for _, c := range groups[i] {
			block += "\n\n" + causeInFull(*c)
		}
		blocks = append(blocks, block)
	}
	if len(set.List) <= fewCauses && fit.TotalBytes(blocks) <= fewCauseBytes {
		return blocks, nil
	}
	return nil, listings
}

func causeInFull(c summary.Cause) string {
	var notes []summary.Remark
	if len(c.Blocked) > 0 {
		notes = append(notes, summary.Remark{Label: "Not run because of it", Minions: c.Blocked})
	}
	if len(c.Changed) > 0 {
		notes = append(notes, summary.Remark{Label: "Already changed there", Minions: c.Changed})
	}
	told := fence(c.Title + "\n" + c.Detail)
	if c.Detail == "" {
		told = prose(c.Title)
	}
	return words.Join("\n\n", told, bullets(notes))
}

func causeItem(c summary.Cause) fit.Item {
	first, _, _ := strings.Cut(c.Detail, "\n")
	first = clean.Clip(strings.TrimSpace(first), clean.MaxName)
	if statetext.ErrorFirst(first) != first { // it opens a traceback, whose exception is in the title
		first = ""
	}
	it := fit.Item{Line: words.Join(": ", c.Title, first), Title: clean.Short(c.Title), Detail: words.Join("\n", c.Detail, strings.Join(summary.CauseEffects(c), "\n"))}
	if it.Detail == first {
		it.Detail = ""
	}
	return it
}

// tellHeadingsApart adds minions to the headings that would otherwise be the same.
func tellHeadingsApart(listings []*fit.Listing) {
	uses := map[string]int{}
	for _, l := range listings {
		uses[l.Heading]++
	}
	for _, l := range listings {
		if uses[l.Heading] > 1 && len(l.Minions) > 0 {
			l.Heading += " (" + words.List(l.Minions, 2, " ", codeSpan) + ")"
		}
	}
}
