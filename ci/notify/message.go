package notify

import (
	"fmt"
	"slices"
	"strings"
)

// A message is a short summary; the page has the rest. The sizes are bytes after escaping. They keep
// every section under Slack's 3,000 characters, and a card well under Teams' 28 KB.
const (
	shownCauses  = 3
	shownMinions = 10
	shownLines   = 8
	headlineSize = 600
	wordsSize    = 300
	nameSize     = 80
	titleSize    = 500
	detailSize   = 800
	addressSize  = 2000
)

const timeLayout = "2 Jan 2006, 15:04 UTC"

// message is what a person reads, before Slack or Teams has given it a form. Nothing in it is escaped.
type message struct {
	prefix   string // our own words before the headline
	headline string
	sections []section
	// The footer is these three, in this order.
	pointers []line // to what the message leaves out
	links    []link
	notes    []line
}

// section is some lines, and then perhaps an excerpt in a fixed-width font.
type section struct {
	lines         []line
	title, detail string
}

type line []span

// span is either words of our own, or names that minions or callers have chosen.
type span struct {
	words string
	bold  bool
	names []string
}

type link struct{ label, address string }

func words(format string, args ...any) span { return span{words: fmt.Sprintf(format, args...)} }

func bold(format string, args ...any) span {
	return span{words: fmt.Sprintf(format, args...), bold: true}
}

// names leaves out those that would show as nothing.
func names(all ...string) span {
	return span{names: slices.DeleteFunc(slices.Clone(all), func(name string) bool { return oneLine(name) == "" })}
}

func newMessage(what notice) message {
	switch what.event {
	case Fleet:
		return fleetMessage(what.fleet, what.environment, what.link)
	case Approval:
		return approvalMessage(what.run, what.link)
	}
	return verdictMessage(what)
}

// addLink reports whether the address was fit to link to.
func (m *message) addLink(label, address string) bool {
	address = linkAddress(address)
	if address == "" {
		return false
	}
	m.links = append(m.links, link{label, address})
	return true
}

// withMinions follows a label with at most so many of the minions, of which there are total in all.
func withMinions(label span, minions []string, most, total int) line {
	shown := minions[:min(len(minions), most)]
	l := line{label}
	if len(shown) > 0 {
		l = append(l, words(" "), names(shown...))
	}
	if more := total - len(shown); more > 0 {
		l = append(l, words(" and %d more", more))
	}
	return l
}

// excerpt keeps both ends of long output: Salt puts a render error first, and a command prints its error last.
func excerpt(output string) string {
	lines := strings.Split(output, "\n")
	if len(lines) > shownLines {
		lines = slices.Replace(lines, 2, len(lines)-shownLines+3, "…")
	}
	return strings.Join(lines, "\n")
}

// environmentTag is " [production]", or "" if the service has no environment.
func environmentTag(environment string) string {
	if environment == "" {
		return ""
	}
	return " [" + environment + "]"
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
