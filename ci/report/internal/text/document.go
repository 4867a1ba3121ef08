package text

import (
	"strings"

	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// document collects lines that are safe to print in a CI log.
type document struct {
	lines      []string
	room       int // bytes
	firstCause int // the line where the first cause starts; zero until there is one
}

func (t *document) line(s string) {
	s = clean.EscapeCILog(strings.TrimRight(clean.OneLine(s), " "))
	if t.room -= len(s) + 1; t.room >= 0 {
		t.lines = append(t.lines, s)
	}
}

func (t *document) gap() {
	if len(t.lines) > 0 && t.lines[len(t.lines)-1] != "" {
		t.line("")
	}
}

func (t *document) block(indent, s string) {
	for line := range strings.Lines(s) {
		t.line(indent + line)
	}
}

func (t *document) omitted(n int, what string) {
	if n > 0 {
		t.gap()
		t.line(words.NotShown(n, what))
	}
}

func names(ids []string) string { return words.List(ids, summary.ShownMinions, " ", clean.Short) }

// onMinions is "on web1 web2", or nothing for the master.
func onMinions(ids []string) string {
	if len(ids) == 0 {
		return ""
	}
	return "on " + words.List(ids, 5, " ", clean.Short)
}
