package text

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

const (
	shownFleetGroups  = 30
	shownFleetMinions = 50
)

// WriteFleet writes a watched fleet by cause. With a status it lists all the minions that have it, and no others.
func WriteFleet(w io.Writer, minions []ci.FleetMinion, status ci.Status) error {
	var s summary.Fleet
	for _, m := range minions {
		s.Add(m)
	}
	var lines []string
	groups, mostGroups, mostMinions := s.Groups(status), shownFleetGroups, shownFleetMinions
	if status != "" {
		mostGroups, mostMinions = len(groups), len(minions)
	}
	leftOut := 0
	for i, g := range groups {
		if g.Status == ci.Failed && i >= mostGroups {
			leftOut++
			continue
		}
		heading := words.Join(", since ", describe.UpperStatus(g.Status)+" "+g.Heading, g.Since)
		lines = append(lines, heading, "  "+words.List(g.Minions, mostMinions, " ", clean.Short))
		lines = append(append(lines, indentedLines("  ", g.Title)...), indentedLines("    ", g.Detail)...)
		lines = append(lines, "")
	}
	if leftOut > 0 {
		lines = append(lines, words.Plural(leftOut, "more cause")+" not shown: --status failed lists all.", "")
	}
	return writeLines(w, append(lines, words.Join("  ", describe.UpperStatus(s.Status()), describe.EnvironmentTag(describe.FleetEnvironment(minions)), s.Tally())))
}

// WriteHistory writes where a minion stands, and then one line for each entry of its history.
func WriteHistory(w io.Writer, h ci.History) error {
	status := words.Join(" since ", cmp.Or(describe.UpperStatus(h.Status), "its key is not accepted"), words.Timestamp(h.Since))
	lines := []string{clean.Short(h.ID) + describe.InEnvironment(h.Environment, clean.Short) + ": " + status}
	for _, f := range h.Failures {
		title, detail := describe.SplitReason(&f.Reason)
		lines = append(lines, "  "+clean.Short(f.SLS)+", since "+words.Timestamp(f.Since))
		lines = append(append(lines, indentedLines("    ", title)...), indentedLines("      ", clean.Excerpt(detail, summary.CauseLines))...)
	}
	if h.Failures == nil && h.Reason != nil {
		lines = append(lines, "  "+clean.Sentence(h.Reason.Message))
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nTIME (UTC)\tSTATUS\tWORK\tSTARTED BY\tRUN OR JOB")
	for _, e := range h.Entries {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", e.At.UTC().Format(time.DateTime),
			describe.UpperIfFailing(describe.EntryWord(e)), describe.EntryWork(e), describe.EntryOrigin(e), clean.Short(cmp.Or(e.Run, e.JID)))
	}
	_ = table.Flush() // a builder takes everything
	return writeLines(w, append(lines, strings.Split(strings.TrimRight(text.String(), "\n"), "\n")...))
}

func indentedLines(indent, text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, indent+strings.TrimSuffix(line, "\n"))
	}
	return lines
}

func writeLines(w io.Writer, lines []string) error {
	out := bufio.NewWriter(w)
	for _, line := range lines {
		fmt.Fprintln(out, clean.EscapeCILog(strings.TrimRight(line, " ")))
	}
	return out.Flush()
}
