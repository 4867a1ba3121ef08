package report

import (
	"slices"
	"sort"
	"strings"
)

// leastDetail is the fewest bytes in which the start of a detail is worth showing.
const leastDetail = 400

// item is a change or a failure in a listing. Its text is printable, but not escaped.
type item struct {
	line      string
	title     string // names the state: it heads the detail, and stands for the line where room is short
	detail    string // empty if the line says everything
	isDiff    bool
	hidesDiff bool
}

func (it item) noting(note string) item {
	it.line, it.title = "["+note+"]  "+it.line, "["+note+"]  "+it.title
	return it
}

// listing is the changes, or the failures, that some minions have in common.
type listing struct {
	heading    string
	Step       int // of an orchestration, or zero
	Minions    []string
	lead       string // our own words before the lines
	items      []item
	ofFailures bool // their details get room before those of changes
}

// layout is how a format writes listings.
type layout struct {
	lines  func(l *listing, lines string) string // writes a listing, given its items' lines
	detail func(l *listing, it item) string      // writes one item's detail
}

// fitted is a listing as it is written. It is empty if there was no room for it.
type fitted struct {
	lines   string
	details []string
}

// fit writes listings in at most room bytes. Every item's line comes before any detail.
func (f layout) fit(listings []*listing, room int) (all []fitted, cut bool) {
	all = make([]fitted, len(listings))
	lines, cut := f.fitLines(listings, room)
	for i := range lines {
		all[i].lines = lines[i]
	}
	return all, f.fitDetails(listings, all, room-size(lines)) || cut
}

// fitLines gives whole lines, or else titles, or else an equal share of the room to each listing's first titles.
// Where not even a few titles of each would fit, the last listings are left out.
func (f layout) fitLines(listings []*listing, room int) (written []string, cut bool) {
	if written = f.everyLine(listings, func(it item) string { return it.line }); size(written) <= room {
		return written, false
	}
	if written = f.everyLine(listings, func(it item) string { return it.title }); size(written) <= room {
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
		for _, it := range listings[i].items {
			titles = append(titles, it.title)
		}
		written[i] = firstLines(titles, room/(len(written)-done), func(text string) string { return f.lines(listings[i], text) })
		room -= len(written[i])
	}
	return written, true
}

func (f layout) everyLine(listings []*listing, lineOf func(item) string) (written []string) {
	for _, l := range listings {
		lines := make([]string, len(l.items))
		for i, it := range l.items {
			lines[i] = lineOf(it)
		}
		written = append(written, f.lines(l, strings.Join(lines, "\n")))
	}
	return written
}

// fitDetails adds whole details while they fit, those of failures and then the shortest first, and shares what
// is left among the starts of the others.
func (f layout) fitDetails(listings []*listing, all []fitted, room int) (cut bool) {
	var written []string
	var places [][2]int
	for l, listed := range listings {
		for i, it := range listed.items {
			if it.detail != "" && all[l].lines != "" {
				written, places = append(written, f.detail(listed, it)), append(places, [2]int{l, i})
			}
		}
	}
	ofFailure := func(i int) bool { return listings[places[i][0]].ofFailures }
	order := shortestFirst(written)
	failures := slices.DeleteFunc(slices.Clone(order), func(i int) bool { return !ofFailure(i) })
	for done, i := range append(failures, slices.DeleteFunc(order, ofFailure)...) {
		if len(written[i]) > room {
			l := listings[places[i][0]]
			it := l.items[places[i][1]]
			share := min(room, max(room/(len(written)-done), leastDetail))
			written[i], cut = firstLines(strings.Split(it.detail, "\n"), share, func(text string) string {
				it.detail = text
				return f.detail(l, it)
			}), true
		}
		room -= len(written[i])
	}
	for i, place := range places {
		if written[i] != "" {
			all[place[0]].details = append(all[place[0]].details, written[i])
		}
	}
	return cut
}

// firstLines writes as many lines as fit in room, and counts the others. It gives nothing if not one fits.
func firstLines(lines []string, room int, write func(string) string) string {
	first := func(n int) string {
		if n == len(lines) {
			return write(strings.Join(lines, "\n"))
		}
		return write(strings.Join(lines[:n], "\n") + "\n" + linesLeftOut(len(lines)-n))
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

func size(texts []string) (bytes int) {
	for _, text := range texts {
		bytes += len(text)
	}
	return bytes
}
