// Package text writes a run, a watched fleet or a minion's history as plain text that is safe in a CI log.
//
// Markdown shows the same tables, and the run's page the same plan.
package text

import (
	"fmt"
	"io"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

const (
	maxBytes    = 900_000 // bytes before the closing lines, which keeps the whole under 1 MB
	lastScreen  = 30      // the cause starts within this many lines of the end
	shownCauses = 20
)

// Write writes the report for a CI log or a terminal.
func Write(w io.Writer, run ci.Run, results ci.Results) error {
	m, err := summary.Of(run, results)
	if err != nil {
		return err
	}
	t := &document{room: maxBytes}
	t.line(words.Join("  ", describe.UpperStatus(run.Status), describe.EnvironmentTag(run.Environment), describe.Title(run.Request), describe.Took(run)))
	t.part(m.Main)
	for _, p := range m.After {
		t.gap()
		t.line(strings.ToUpper(p.Field) + "  " + describe.Title(p.Request) + ": " + describe.UpperIfFailing(describe.StatusWord(p.Status)))
		t.part(p)
	}
	t.close(m)
	_, err = io.WriteString(w, strings.Join(t.lines, "\n")+"\n")
	return err
}

func (t *document) part(p *summary.Part) {
	if tally := p.Tally(); tally != "" {
		t.line(tally)
	}
	t.gap()
	t.block("", StepTable(p.Timeline))
	t.gap()
	t.block("", StageTable(p))
	t.gap()
	t.block("", minionTable(p))
	plan := Plan(p)
	for _, g := range plan.List {
		g.Heading = planCapitals.Replace(g.Heading)
	}
	t.groups("", plan, "change")
	if note := p.DiffsNote(); note != "" {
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
		t.line(words.Join(": ", words.Join(" ", "WARNING", onMinions(g.Minions)), g.Text))
	}
	t.omitted(p.Notices.Omitted, "warning")
	t.gap()
	for _, a := range p.Allowances() {
		t.line("ALLOWED  " + words.Join(": ", a.Label, names(a.Minions)))
	}
	t.causes(p.Tolerated, true)
	t.causes(p.Causes, false)
	if p.OwnCause != nil {
		t.gap()
		if len(p.Causes.List) == 0 && t.firstCause == 0 {
			t.firstCause = len(t.lines)
		}
		t.cause(*p.OwnCause, false)
	}
	if p.Field != "" {
		t.remarks(p.RolloutRemarks())
	}
}

var planCapitals = strings.NewReplacer("Would change", "WOULD CHANGE", DetailsHeading, strings.ToUpper(DetailsHeading))

func (t *document) remarks(all []summary.Remark) {
	t.gap()
	for _, remark := range all {
		t.line(words.Join(": ", remark.Label, names(remark.Minions)))
	}
	t.gap()
}

func (t *document) groups(heading string, set summary.GroupSet, noun string) {
	for _, g := range set.List {
		t.gap()
		t.line(words.Join(": ", summary.GroupHeading(heading, g), names(g.Minions)))
		t.block("  ", g.Text)
	}
	t.omitted(set.Omitted, noun)
}

// close writes what the reader of a log's end must see, whatever came before.
func (t *document) close(m *summary.Model) {
	cut := t.room < 0
	t.room = 1_000_000 - maxBytes - 1
	t.gap()
	if cut {
		t.line("The report was cut here. The run's results have everything.")
		t.gap()
	}
	reach := m.Main.RolloutRemarks()
	closingLines := 4 + len(reach)
	if causes := m.Causes(); len(causes) > 0 && (cut || len(t.lines)+closingLines-t.firstCause > lastScreen) {
		t.line("The first cause, again:")
		t.cause(causes[0], false)
	}
	t.remarks(reach)
	if retry := m.Main.Retry(); retry != "" {
		t.line("Retry these: " + retry)
	}
	if code := describe.Code(m.Run, words.AsIs); code != "" {
		t.line(code)
	}
	if m.Run.ID != "" {
		t.line("Run " + clean.Short(m.Run.ID) + describe.InEnvironment(m.Run.Environment, clean.Short))
	}
	t.line(m.Main.Verdict())
}
