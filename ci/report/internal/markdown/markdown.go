// Package markdown writes a run as a merge request comment.
package markdown

import (
	"fmt"
	"io"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/text"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// maxBytes leaves room for the closing lines within GitHub's 65,536 characters for a comment.
const maxBytes = 60_000

// Write writes the report as a merge request comment. Foreign text stands only in code spans
// and fences, where neither markup nor mentions take effect.
func Write(w io.Writer, run ci.Run, results ci.Results) error {
	m, err := summary.Of(run, results)
	if err != nil {
		return err
	}
	d := &document{room: maxBytes}
	d.add("## " + statusEmoji(run.Status) + " " + describe.UpperStatus(run.Status) + describe.InEnvironment(run.Environment, codeSpan) + ": " + requestHeading(run.Request))
	d.add(words.Join(" · ", m.Main.Tally(), describe.Took(run)))
	d.add(describe.Code(run, codeSpan))
	if run.Request.DryRun() {
		d.add("> **Dry run.** Salt was asked what it would change, not to change it.")
	}
	d.room -= len(m.After) * maxBytes / 4
	d.part(m.Main)
	for _, p := range m.After {
		d.room += maxBytes / 4
		d.add("## " + words.Capital(p.Field) + ", " + requestHeading(p.Request) + ": " + describe.UpperIfFailing(describe.StatusWord(p.Status)))
		d.add(p.Tally())
		d.part(p)
	}
	d.room += 5000
	if d.cut {
		d.add("_Some of this report did not fit in a comment. The run's results have everything._")
	}
	closing := "**" + m.Main.Verdict() + "**"
	if run.ID != "" {
		closing += " · " + linked("run "+codeSpan(run.ID), run.Links["page"])
	}
	d.add(closing)
	_, err = io.WriteString(w, words.Join("\n\n", d.blocks...)+"\n")
	return err
}

// document collects blocks while there is room, so that none is ever cut in the middle.
type document struct {
	blocks []string
	room   int
	cut    bool
}

func (d *document) add(paragraphs ...string) {
	block := clean.EscapeLogMarkers(words.Join("\n\n", paragraphs...))
	if len(block)+2 > d.room {
		d.cut = true
	} else if block != "" {
		d.blocks, d.room = append(d.blocks, block), d.room-len(block)-2
	}
}

func (d *document) part(p *summary.Part) {
	if p.OwnCause != nil {
		d.add("### "+summary.LowerCaseHeading(*p.OwnCause, false), causeInFull(*p.OwnCause))
	}
	inFull, causes := causeBlocks(p.Causes, false)
	toleratedInFull, tolerated := causeBlocks(p.Tolerated, true)
	d.add(inFull...)
	reserved := d.reservedFor(causes, tolerated, p.Plan)
	d.room -= reserved
	pending := []pendingListings{{causes, d.reserveBlock(), "Output of the failures"}}
	d.add(words.NotShown(p.Causes.Omitted, "failure"))
	d.add(bullets(p.RolloutRemarks()))
	if retry := p.Retry(); retry != "" {
		d.add("Retry these:", fence(retry))
	}
	if len(p.Timeline) > 0 {
		d.add("### Steps", fence(text.StepTable(p.Timeline)))
	}
	if len(p.Stages) > 0 && !p.OnlyChecksFiles() {
		d.add("### Stages", fence(text.StageTable(p)))
	}
	if allowances := p.Allowances(); len(allowances) > 0 {
		d.add("### Allowed", bullets(allowances))
	}
	d.add(toleratedInFull...)
	pending = append(pending, pendingListings{tolerated, d.reserveBlock(), "Output of the tolerated failures"})
	d.add(words.NotShown(p.Tolerated.Omitted, "failure"))
	var warnings []summary.Remark
	for _, g := range p.Notices.List {
		warnings = append(warnings, summary.Remark{Label: g.Text, Minions: g.Minions})
	}
	if len(warnings) > 0 {
		d.add("### Warnings", bullets(warnings))
	}
	pending = append(pending, pendingListings{p.Plan, d.reserveBlock(), text.DetailsHeading})
	d.add(words.NotShown(p.PlanOmitted, "change"))
	d.add(p.DiffsNote())
	d.groups("Changed", p.Changes)
	if ids := p.Unchanged(); len(ids) > 0 {
		d.add(fmt.Sprintf("### No changes on %d", len(ids)), codeSpans(ids))
	}
	foldsAt := d.reserveBlock()
	d.groups("Returned", p.Returns)
	d.cut = d.cut || p.Notices.Omitted > 0
	if len(p.Minions) > 0 && len(p.Minions) <= summary.SmallFleet {
		table := "| Minion | Result | Details |\n|---|---|---|"
		for _, m := range p.MinionsInOrder() {
			table += fmt.Sprintf("\n| %s | %s | %s |", cellPipes.Replace(codeSpan(m.ID)), describe.UpperIfFailing(describe.MinionWord(m, p.Request.DryRun())), p.MinionNote(m))
		}
		d.add("### Minions", table)
	}
	d.room += reserved
	d.fill(pending, foldsAt)
}

// reserveBlock keeps a block free, to be filled later.
func (d *document) reserveBlock() int {
	d.blocks = append(d.blocks, "")
	return len(d.blocks) - 1
}

func (d *document) groups(heading string, set summary.GroupSet) {
	for _, g := range set.List {
		d.add("### "+summary.GroupHeading(heading, g), codeSpans(g.Minions), fence(g.Text))
	}
	d.cut = d.cut || set.Omitted > 0
}

func requestHeading(req ci.Request) string {
	heading := codeSpan(req.Title())
	if req.Name != "" {
		heading = codeSpan(req.Name) + " (" + heading + ")"
	}
	if req.DryRun() {
		return "dry run of " + heading
	}
	return heading
}

func statusEmoji(s ci.Status) string {
	switch s {
	case ci.Passed:
		return "✅"
	case ci.Failed:
		return "❌"
	}
	return "⚠️"
}

func bullets(lists []summary.Remark) string {
	var lines []string
	for _, l := range lists {
		lines = append(lines, "- "+words.Join(": ", prose(l.Label), codeSpans(l.Minions)))
	}
	return strings.Join(lines, "\n")
}
