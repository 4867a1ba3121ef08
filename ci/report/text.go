package report

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/saltproof/saltproof/ci"
)

const (
	maxText     = 900_000 // bytes before the closing lines, which keeps the whole under 1 MB
	lastScreen  = 30      // the cause starts within this many lines of the end
	shownCauses = 20
)

// Text writes the report for a CI log or a terminal.
func Text(w io.Writer, run ci.Run, results ci.Results) error {
	m, err := newModel(run, results)
	if err != nil {
		return err
	}
	t := &text{room: maxText}
	t.line(joined("  ", upperStatus(run.Status), environmentTag(run.Environment), title(run.Request), took(run)))
	t.part(m.Main)
	for _, p := range m.After {
		t.gap()
		t.line(strings.ToUpper(p.Field) + "  " + title(p.Request) + ": " + upperIfFailing(word(p.Status)))
		t.part(p)
	}
	t.close(m)
	_, err = io.WriteString(w, strings.Join(t.lines, "\n")+"\n")
	return err
}

// text collects lines that are safe to print in a CI log.
type text struct {
	lines []string
	room  int // bytes
	lead  int // the line where the first cause starts; zero until there is one
}

func (t *text) line(s string) {
	s = escapeCILog(strings.TrimRight(inline(s), " "))
	if t.room -= len(s) + 1; t.room >= 0 {
		t.lines = append(t.lines, s)
	}
}

func (t *text) gap() {
	if len(t.lines) > 0 && t.lines[len(t.lines)-1] != "" {
		t.line("")
	}
}

func (t *text) block(indent, s string) {
	for line := range strings.Lines(s) {
		t.line(indent + line)
	}
}

func (t *text) omitted(n int, what string) {
	if n > 0 {
		t.gap()
		t.line(notShown(n, what))
	}
}

func names(ids []string) string { return some(ids, shownMinions, " ", short) }

func (t *text) part(p *part) {
	if tally := p.Tally(); tally != "" {
		t.line(tally)
	}
	t.gap()
	t.block("", stepTable(p.Timeline))
	t.gap()
	t.block("", stageTable(p))
	t.gap()
	t.block("", minionTable(p))
	plan := planText(p)
	for _, g := range plan.List {
		g.heading = planCapitals.Replace(g.heading)
	}
	t.groups("", plan, "change")
	if note := p.diffsNote(); note != "" {
		t.gap()
		t.line(note)
	}
	t.groups("CHANGED", p.Changes, "list")
	if ids := p.Unchanged(); len(ids) > 0 {
		t.gap()
		t.line(fmt.Sprintf("NO CHANGES on %d: %s", len(ids), names(ids)))
	}
	t.groups("RETURNED", p.Returns, "return")
	t.gap()
	for _, g := range p.Notices.List {
		t.line(joined(": ", joined(" ", "WARNING", on(g.Minions)), g.Text))
	}
	t.omitted(p.Notices.Omitted, "warning")
	t.gap()
	for _, a := range p.Allowances() {
		t.line("ALLOWED  " + joined(": ", a.Label, names(a.Minions)))
	}
	t.causes(p.Tolerated, true)
	t.causes(p.Causes, false)
	if p.OwnCause != nil {
		t.gap()
		if len(p.Causes.List) == 0 && t.lead == 0 {
			t.lead = len(t.lines)
		}
		t.cause(*p.OwnCause, false)
	}
	if p.Field != "" {
		t.remarks(p.RolloutRemarks())
	}
}

var planCapitals = strings.NewReplacer("Would change", "WOULD CHANGE", detailsHeading, strings.ToUpper(detailsHeading))

func (t *text) remarks(all []Remark) {
	t.gap()
	for _, remark := range all {
		t.line(joined(": ", remark.Label, names(remark.Minions)))
	}
	t.gap()
}

// on is "on web1 web2", or nothing for the master.
func on(ids []string) string {
	if len(ids) == 0 {
		return ""
	}
	return "on " + some(ids, 5, " ", short)
}

func (t *text) groups(heading string, set groupSet, noun string) {
	for _, g := range set.List {
		t.gap()
		t.line(joined(": ", groupHeading(heading, g), names(g.Minions)))
		t.block("  ", g.Text)
	}
	t.omitted(set.Omitted, noun)
}

func (t *text) causes(set causeSet, tolerated bool) {
	omitted := set.Omitted
	for i, c := range set.List {
		if i >= shownCauses {
			omitted += max(1, len(c.Minions))
			continue
		}
		t.gap()
		if !tolerated && t.lead == 0 {
			t.lead = len(t.lines)
		}
		t.cause(*c, tolerated)
	}
	t.omitted(omitted, "failure")
}

func (t *text) cause(c Cause, tolerated bool) {
	if len(c.Steps) > 0 || len(c.Minions) == 0 {
		heading := "CAUSE  "
		if tolerated {
			heading = "TOLERATED  "
		}
		t.line(heading + joined(" > ", c.Where(), names(c.Minions), c.Title))
	} else {
		t.line(causeHeading(c, tolerated) + ": " + names(c.Minions))
		t.line("  " + c.Title)
	}
	t.block("    ", c.Detail)
	for _, effect := range causeEffects(c) {
		t.line("  " + effect)
	}
}

// close writes what the reader of a log's end must see, whatever came before.
func (t *text) close(m *model) {
	cut := t.room < 0
	t.room = 1_000_000 - maxText - 1
	t.gap()
	if cut {
		t.line("The report was cut here. The run's results have everything.")
		t.gap()
	}
	reach := m.Main.RolloutRemarks()
	closingLines := 4 + len(reach)
	if causes := m.causes(); len(causes) > 0 && (cut || len(t.lines)+closingLines-t.lead > lastScreen) {
		t.line("The first cause, again:")
		t.cause(causes[0], false)
	}
	t.remarks(reach)
	if retry := m.Main.Retry(); retry != "" {
		t.line("Retry these: " + retry)
	}
	if code := Code(m.Run, asIs); code != "" {
		t.line(code)
	}
	if m.Run.ID != "" {
		t.line("Run " + short(m.Run.ID) + inEnvironment(m.Run.Environment, short))
	}
	t.line(m.Main.Verdict())
}

func stepTable(rows []row) string {
	var cells [][]string
	width := 4
	for _, r := range rows {
		width = max(width, len(r.Number))
	}
	for _, r := range rows {
		var duration string
		if r.DurationMS >= 1000 {
			duration = span(r.DurationMS)
		}
		cells = append(cells, []string{
			fmt.Sprintf("%*s %s", width, r.Number, upperIfFailing(r.Word)),
			strings.Repeat("  ", r.Depth) + r.Name, joined("  ", r.Minions, duration, r.Note),
		})
	}
	return columns(cells)
}

func stageTable(p *part) string {
	var cells [][]string
	for _, s := range p.FoldedStages() {
		var minions string
		if s.Minions > 0 {
			minions = plural(s.Minions, "minion")
		}
		cells = append(cells, []string{"  " + short(s.Name), upperIfFailing(word(s.Status)), minions})
	}
	return columns(cells)
}

func minionTable(p *part) string {
	if len(p.Minions) > smallFleet {
		return ""
	}
	var cells [][]string
	for _, m := range p.minionsInOrder() {
		cells = append(cells, []string{"  " + short(m.ID), upperIfFailing(minionWord(m, p.Request.DryRun())), p.noteOf(m)})
	}
	return columns(cells)
}

// columns aligns rows of three cells.
func columns(rows [][]string) string {
	var widths [2]int
	for _, cells := range rows {
		for i := range widths {
			widths[i] = max(widths[i], utf8.RuneCountInString(cells[i]))
		}
	}
	var out strings.Builder
	for _, cells := range rows {
		out.WriteString(strings.TrimRight(fmt.Sprintf("%-*s  %-*s  %s", widths[0], cells[0], widths[1], cells[1], cells[2]), " ") + "\n")
	}
	return out.String()
}
