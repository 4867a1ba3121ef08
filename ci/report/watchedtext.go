package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/saltproof/saltproof/ci"
)

const (
	shownFleetGroups  = 30
	shownFleetMinions = 50
)

// FleetText writes a watched fleet by cause. With a status it lists all the minions that have it, and no others.
func FleetText(w io.Writer, minions []ci.FleetMinion, status ci.Status) error {
	var s FleetSummary
	for _, m := range minions {
		s.Add(m)
	}
	var lines []string
	groups, mostGroups, mostMinions := s.groups(status), shownFleetGroups, shownFleetMinions
	if status != "" {
		mostGroups, mostMinions = len(groups), len(minions)
	}
	leftOut := 0
	for i, g := range groups {
		if g.Status == ci.Failed && i >= mostGroups {
			leftOut++
			continue
		}
		heading := joined(", since ", upperStatus(g.Status)+" "+g.Heading, g.Since)
		lines = append(lines, heading, "  "+some(g.Minions, mostMinions, " ", short))
		lines = append(append(lines, linesAfter("  ", g.Title)...), linesAfter("    ", g.Detail)...)
		lines = append(lines, "")
	}
	if leftOut > 0 {
		lines = append(lines, plural(leftOut, "more cause")+" not shown: --status failed lists all.", "")
	}
	return writeLines(w, append(lines, joined("  ", upperStatus(s.status()), environmentTag(environmentOf(minions)), s.tally())))
}

// HistoryText writes where a minion stands, and then one line for each entry of its history.
func HistoryText(w io.Writer, h ci.History) error {
	lines := []string{short(h.ID) + inEnvironment(h.Environment, short) + ": " + joined(" since ", cmp.Or(upperStatus(h.Status), "its key is not accepted"), moment(h.Since))}
	for _, f := range h.Failures {
		title, detail := reasonText(&f.Reason)
		lines = append(lines, "  "+short(f.SLS)+", since "+moment(f.Since))
		lines = append(append(lines, linesAfter("    ", title)...), linesAfter("      ", excerpt(detail, causeLines))...)
	}
	if h.Failures == nil && h.Reason != nil {
		lines = append(lines, "  "+sentence(h.Reason.Message))
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nTIME (UTC)\tSTATUS\tWORK\tSTARTED BY\tRUN OR JOB")
	for _, e := range h.Entries {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", e.At.UTC().Format(time.DateTime), upperIfFailing(entryWord(e)), entryWork(e), entryOrigin(e), short(cmp.Or(e.Run, e.JID)))
	}
	_ = table.Flush() // a builder takes everything
	return writeLines(w, append(lines, strings.Split(strings.TrimRight(text.String(), "\n"), "\n")...))
}

func linesAfter(indent, text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, indent+strings.TrimSuffix(line, "\n"))
	}
	return lines
}

func writeLines(w io.Writer, lines []string) error {
	out := bufio.NewWriter(w)
	for _, line := range lines {
		fmt.Fprintln(out, escapeCILog(strings.TrimRight(line, " ")))
	}
	return out.Flush()
}
