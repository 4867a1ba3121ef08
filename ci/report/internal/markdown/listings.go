package markdown

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/fit"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// listingLayout ends each piece with its blank line, so that its size is all that it takes.
var listingLayout = fit.Layout{
	Lines: func(l *fit.Listing, lines string) string {
		return clean.EscapeLogMarkers(words.Join("\n\n", "### "+l.Heading, codeSpans(l.Minions), l.Lead, fence(lines))) + "\n\n"
	},
	Detail: func(l *fit.Listing, it fit.Item) string {
		language := "text"
		if it.IsDiff {
			language = "diff"
		}
		title := words.Join(" on ", codeSpan(it.Title), words.List(l.Minions, 3, " ", codeSpan))
		return clean.EscapeLogMarkers(title+"\n\n"+fenceAs(language, it.Detail)) + "\n\n"
	},
}

// folded puts the listings' details under a caption, which is ours: foreign text cannot be escaped there.
func folded(caption string, listings []fit.Fitted) string {
	var details []string
	for _, l := range listings {
		details = append(details, l.Details...)
	}
	if len(details) == 0 {
		return ""
	}
	return fmt.Sprintf("<details><summary>%s (%d)</summary>\n\n%s</details>", caption, len(details), strings.Join(details, ""))
}

// pendingListings are listings whose place in the report is known. They are written last, in the room that is left.
type pendingListings struct {
	listings []*fit.Listing
	block    int
	caption  string // of their folded details
}

// foldBytes is more than fill adds to the lines and the details of one place.
const foldBytes = 150

// fill writes the listings in their places, and their folded details in the block at foldsAt.
func (d *document) fill(pending []pendingListings, foldsAt int) {
	var listings []*fit.Listing
	for _, p := range pending {
		listings = append(listings, p.listings...)
	}
	all, cut := listingLayout.Fit(listings, d.room-len(pending)*foldBytes)
	d.cut = d.cut || cut
	for _, p := range pending {
		own := all[:len(p.listings)]
		all = all[len(own):]
		var lines strings.Builder
		leftOut := 0
		for _, l := range own {
			if lines.WriteString(l.Lines); l.Lines == "" {
				leftOut++
			}
		}
		if leftOut > 0 {
			fmt.Fprintf(&lines, "**And %s of minions.**\n\n", words.Plural(leftOut, "more group"))
		}
		fold := folded(p.caption, own)
		d.blocks[p.block], d.blocks[foldsAt] = strings.TrimSuffix(lines.String(), "\n\n"), words.Join("\n\n", d.blocks[foldsAt], fold)
		d.room -= lines.Len() + len(fold) + 2
	}
}

// reservedFor is the room that the rest of a report must leave for the listings' lines.
func (d *document) reservedFor(listings ...[]*fit.Listing) int {
	lines := listingLayout.EveryLine(slices.Concat(listings...), func(it fit.Item) string { return it.Line })
	return min(fit.TotalBytes(lines)+len(listings)*foldBytes, d.room*3/4)
}
