package fit

import (
	"slices"
	"sort"
	"strings"

	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// leastDetail is the fewest bytes in which the start of a detail is worth showing.
const leastDetail = 400

// Layout is how a format writes listings.
type Layout struct {
	Lines  func(l *Listing, lines string) string // writes a listing, given its items' lines
	Detail func(l *Listing, it Item) string      // writes one item's detail
}

// Fitted is a listing as it is written. It is empty if there was no room for it.
type Fitted struct {
	Lines   string
	Details []string
}

// Fit writes listings in at most room bytes. Every item's line comes before any detail.
func (f Layout) Fit(listings []*Listing, room int) (all []Fitted, cut bool) {
	all = make([]Fitted, len(listings))
	lines, cut := f.fitLines(listings, room)
	for i := range lines {
		all[i].Lines = lines[i]
	}
	return all, f.fitDetails(listings, all, room-TotalBytes(lines)) || cut
}

// fitLines gives whole lines, or else titles, or else an equal share of the room to each listing's first titles.
// Where not even a few titles of each would fit, the last listings are left out.
func (f Layout) fitLines(listings []*Listing, room int) (written []string, cut bool) {
	if written = f.EveryLine(listings, func(it Item) string { return it.Line }); TotalBytes(written) <= room {
		return written, false
	}
	if written = f.EveryLine(listings, func(it Item) string { return it.Title }); TotalBytes(written) <= room {
		return written, true
	}
	kept := 0
	for left := room * 3 / 4; kept < len(written); kept++ { // the rest is for the output of failures
		if left -= min(len(written[kept]), 2*leastDetail); left < 0 {
			break
		}
	}
	written = written[:kept]
	for done, i := range shortestFirst(written) {
		var titles []string
		for _, it := range listings[i].Items {
			titles = append(titles, it.Title)
		}
		written[i] = FirstLines(titles, room/(len(written)-done), func(text string) string { return f.Lines(listings[i], text) })
		room -= len(written[i])
	}
	return written, true
}

// EveryLine writes each listing with all its items, however long that gets.
func (f Layout) EveryLine(listings []*Listing, lineOf func(Item) string) (written []string) {
	for _, l := range listings {
		lines := make([]string, len(l.Items))
		for i, it := range l.Items {
			lines[i] = lineOf(it)
		}
		written = append(written, f.Lines(l, strings.Join(lines, "\n")))
	}
	return written
}

// fitDetails adds whole details while they fit, those of failures and then the shortest first, and shares what
// is left among the starts of the others.
func (f Layout) fitDetails(listings []*Listing, all []Fitted, room int) (cut bool) {
	var written []string
	var places [][2]int
	for l, listed := range listings {
		for i, it := range listed.Items {
			if it.Detail != "" && all[l].Lines != "" {
				written, places = append(written, f.Detail(listed, it)), append(places, [2]int{l, i})
			}
		}
	}
	ofFailure := func(i int) bool { return listings[places[i][0]].OfFailures }
	order := shortestFirst(written)
	failures := slices.DeleteFunc(slices.Clone(order), func(i int) bool { return !ofFailure(i) })
	for done, i := range append(failures, slices.DeleteFunc(order, ofFailure)...) {
		if len(written[i]) > room {
			l := listings[places[i][0]]
			it := l.Items[places[i][1]]
			share := min(room, max(room/(len(written)-done), leastDetail))
			written[i], cut = FirstLines(strings.Split(it.Detail, "\n"), share, func(text string) string {
				it.Detail = text
				return f.Detail(l, it)
			}), true
		}
		room -= len(written[i])
	}
	for i, place := range places {
		if written[i] != "" {
			all[place[0]].Details = append(all[place[0]].Details, written[i])
		}
	}
	return cut
}

// FirstLines writes as many lines as fit in room, and counts the others. It gives nothing if not one fits.
func FirstLines(lines []string, room int, write func(string) string) string {
	first := func(n int) string {
		if n == len(lines) {
			return write(strings.Join(lines, "\n"))
		}
		return write(strings.Join(lines[:n], "\n") + "\n" + words.LinesLeftOut(len(lines)-n))
	}
	if n := sort.Search(min(len(lines), max(0, room)), func(n int) bool { return len(first(n+1)) > room }); n > 0 {
		return first(n)
	}
	return ""
}

func shortestFirst(texts []string) []int {
	order := make([]int, len(texts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return len(texts[a]) - len(texts[b]) })
	return order
}

// TotalBytes adds up the lengths of texts.
func TotalBytes(texts []string) (bytes int) {
	for _, text := range texts {
		bytes += len(text)
	}
	return bytes
}
