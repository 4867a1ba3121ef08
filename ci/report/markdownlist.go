package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci/internal/statetext"
)

// A few short causes are shown in full. More get a line each, and their output is folded.
const (
	fewCauses     = 5
	fewCauseBytes = 10_000
)

// markdownLayout ends each piece with its blank line, so that its size is all that it takes.
var markdownLayout = layout{
	lines: func(l *listing, lines string) string {
		return escapeLogMarkers(joined("\n\n", "### "+l.heading, codes(l.Minions), l.lead, fence(lines))) + "\n\n"
	},
	detail: func(l *listing, it item) string {
		language := "text"
		if it.isDiff {
			language = "diff"
		}
		title := joined(" on ", code(it.title), some(l.Minions, 3, " ", code))
		return escapeLogMarkers(title+"\n\n"+fenceAs(language, it.detail)) + "\n\n"
	},
}

// causeBlocks gives a few causes in full, or else listings of them. Either way, those of the same minions share a heading.
func causeBlocks(set causeSet, tolerated bool) (blocks []string, listings []*listing) {
	var groups [][]*Cause
	for _, c := range set.List {
		i := slices.IndexFunc(groups, func(g []*Cause) bool {
			return slices.Equal(g[0].Minions, c.Minions) && causeHeading(*g[0], tolerated) == causeHeading(*c, tolerated)
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	for _, causes := range groups {
		l := &listing{heading: lowerCaseHeading(*causes[0], tolerated), Minions: causes[0].Minions, ofFailures: true}
		if len(causes) > 1 {
			l.heading = capital(strings.ToLower(statusAndPlace(*causes[0], tolerated))) + ": " + plural(len(causes), "cause")
		}
		for _, c := range causes {
			l.items = append(l.items, causeItem(*c))
		}
		listings = append(listings, l)
	}
	tellHeadingsApart(listings)
	for i, l := range listings {
		block := joined("\n\n", "### "+l.heading, codes(l.Minions))
		for _, c := range groups[i] {
			block += "\n\n" + causeInFull(*c)
		}
		blocks = append(blocks, block)
	}
	if len(set.List) <= fewCauses && size(blocks) <= fewCauseBytes {
		return blocks, nil
	}
	return nil, listings
}

func causeInFull(c Cause) string {
	var notes []Remark
	if len(c.Blocked) > 0 {
		notes = append(notes, Remark{"Not run because of it", c.Blocked})
	}
	if len(c.Changed) > 0 {
		notes = append(notes, Remark{"Already changed there", c.Changed})
	}
	told := fence(c.Title + "\n" + c.Detail)
	if c.Detail == "" {
		told = prose(c.Title)
	}
	return joined("\n\n", told, bullets(notes))
}

func causeItem(c Cause) item {
	first, _, _ := strings.Cut(c.Detail, "\n")
	first = clip(strings.TrimSpace(first), maxName)
	if statetext.ErrorFirst(first) != first { // it opens a traceback, whose exception is in the title
		first = ""
	}
	it := item{line: joined(": ", c.Title, first), title: short(c.Title), detail: joined("\n", c.Detail, strings.Join(causeEffects(c), "\n"))}
	if it.detail == first {
		it.detail = ""
	}
	return it
}

// tellHeadingsApart adds minions to the headings that would otherwise be the same.
func tellHeadingsApart(listings []*listing) {
	uses := map[string]int{}
	for _, l := range listings {
		uses[l.heading]++
	}
	for _, l := range listings {
		if uses[l.heading] > 1 && len(l.Minions) > 0 {
			l.heading += " (" + some(l.Minions, 2, " ", code) + ")"
		}
	}
}

// folded puts the listings' details under a caption, which is ours: foreign text cannot be escaped there.
func folded(caption string, listings []fitted) string {
	var details []string
	for _, l := range listings {
		details = append(details, l.details...)
	}
	if len(details) == 0 {
		return ""
	}
	return fmt.Sprintf("<details><summary>%s (%d)</summary>\n\n%s</details>", caption, len(details), strings.Join(details, ""))
}

// pendingListings are listings whose place in the report is known. They are written last, in the room that is left.
type pendingListings struct {
	listings []*listing
	block    int
	caption  string // of their folded details
}

// foldBytes is more than fill adds to the lines and the details of one place.
const foldBytes = 150

// fill writes the listings in their places, and their folded details in the block at foldsAt.
func (d *markdown) fill(pending []pendingListings, foldsAt int) {
	var listings []*listing
	for _, p := range pending {
		listings = append(listings, p.listings...)
	}
	all, cut := markdownLayout.fit(listings, d.room-len(pending)*foldBytes)
	d.cut = d.cut || cut
	for _, p := range pending {
		own := all[:len(p.listings)]
		all = all[len(own):]
		var lines strings.Builder
		leftOut := 0
		for _, l := range own {
			if lines.WriteString(l.lines); l.lines == "" {
				leftOut++
			}
		}
		if leftOut > 0 {
			fmt.Fprintf(&lines, "**And %s of minions.**\n\n", plural(leftOut, "more group"))
		}
		fold := folded(p.caption, own)
		d.blocks[p.block], d.blocks[foldsAt] = strings.TrimSuffix(lines.String(), "\n\n"), joined("\n\n", d.blocks[foldsAt], fold)
		d.room -= lines.Len() + len(fold) + 2
	}
}

// reservedFor is the room that the rest of a report must leave for the listings' lines.
func (d *markdown) reservedFor(listings ...[]*listing) int {
	lines := markdownLayout.everyLine(slices.Concat(listings...), func(it item) string { return it.line })
	return min(size(lines)+len(listings)*foldBytes, d.room*3/4)
}
