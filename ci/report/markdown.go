package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// maxMarkdown leaves room for the closing lines within GitHub's 65,536 characters for a comment.
const maxMarkdown = 60_000

// Markdown writes the report as a merge request comment. Foreign text stands only in code spans
// and fences, where neither markup nor mentions take effect.
func Markdown(w io.Writer, run ci.Run, results ci.Results) error {
	m, err := newModel(run, results)
	if err != nil {
		return err
	}
	d := &markdown{room: maxMarkdown}
	d.add("## " + mark(run.Status) + " " + upperStatus(run.Status) + inEnvironment(run.Environment, code) + ": " + requestHeading(run.Request))
	d.add(joined(" · ", m.Main.Tally(), took(run)))
	d.add(Code(run, code))
	if run.Request.DryRun() {
		d.add("> **Dry run.** Salt was asked what it would change, not to change it.")
	}
	d.room -= len(m.After) * maxMarkdown / 4
	d.part(m.Main)
	for _, p := range m.After {
		d.room += maxMarkdown / 4
		d.add("## " + capital(p.Field) + ", " + requestHeading(p.Request) + ": " + upperIfFailing(word(p.Status)))
		d.add(p.Tally())
		d.part(p)
	}
	d.room += 5000
	if d.cut {
		d.add("_Some of this report did not fit in a comment. The run's results have everything._")
	}
	closing := "**" + m.Main.Verdict() + "**"
	if run.ID != "" {
		closing += " · " + linked("run "+code(run.ID), run.Links["page"])
	}
	d.add(closing)
	_, err = io.WriteString(w, joined("\n\n", d.blocks...)+"\n")
	return err
}

// markdown collects blocks while there is room, so that none is ever cut in the middle.
type markdown struct {
	blocks []string
	room   int
	cut    bool
}

func (d *markdown) add(paragraphs ...string) {
	block := escapeLogMarkers(joined("\n\n", paragraphs...))
	if len(block)+2 > d.room {
		d.cut = true
	} else if block != "" {
		d.blocks, d.room = append(d.blocks, block), d.room-len(block)-2
	}
}

func (d *markdown) part(p *part) {
	if p.OwnCause != nil {
		d.add("### "+lowerCaseHeading(*p.OwnCause, false), causeInFull(*p.OwnCause))
	}
	inFull, causes := causeBlocks(p.Causes, false)
	toleratedInFull, tolerated := causeBlocks(p.Tolerated, true)
	d.add(inFull...)
	reserved := d.reservedFor(causes, tolerated, p.Plan)
	d.room -= reserved
	pending := []pendingListings{{causes, d.place(), "Output of the failures"}}
	d.add(notShown(p.Causes.Omitted, "failure"))
	d.add(bullets(p.RolloutRemarks()))
	if retry := p.Retry(); retry != "" {
		d.add("Retry these:", fence(retry))
	}
	if len(p.Timeline) > 0 {
		d.add("### Steps", fence(stepTable(p.Timeline)))
	}
	if len(p.Stages) > 0 && !p.onlyChecksFiles() {
		d.add("### Stages", fence(stageTable(p)))
	}
	if allowances := p.Allowances(); len(allowances) > 0 {
		d.add("### Allowed", bullets(allowances))
	}
	d.add(toleratedInFull...)
	pending = append(pending, pendingListings{tolerated, d.place(), "Output of the tolerated failures"})
	d.add(notShown(p.Tolerated.Omitted, "failure"))
	var warnings []Remark
	for _, g := range p.Notices.List {
		warnings = append(warnings, Remark{g.Text, g.Minions})
	}
	if len(warnings) > 0 {
		d.add("### Warnings", bullets(warnings))
	}
	pending = append(pending, pendingListings{p.Plan, d.place(), detailsHeading})
	d.add(notShown(p.PlanOmitted, "change"))
	d.add(p.diffsNote())
	d.groups("Changed", p.Changes)
	if ids := p.Unchanged(); len(ids) > 0 {
		d.add(fmt.Sprintf("### No changes on %d", len(ids)), codes(ids))
	}
	foldsAt := d.place()
	d.groups("Returned", p.Returns)
	d.cut = d.cut || p.Notices.Omitted > 0
	if len(p.Minions) > 0 && len(p.Minions) <= smallFleet {
		table := "| Minion | Result | Details |\n|---|---|---|"
		for _, m := range p.minionsInOrder() {
			table += fmt.Sprintf("\n| %s | %s | %s |", cellPipes.Replace(code(m.ID)), upperIfFailing(minionWord(m, p.Request.DryRun())), p.noteOf(m))
		}
		d.add("### Minions", table)
	}
	d.room += reserved
	d.fill(pending, foldsAt)
}

// place keeps a block free, to be filled later.
func (d *markdown) place() int {
	d.blocks = append(d.blocks, "")
	return len(d.blocks) - 1
}

func (d *markdown) groups(heading string, set groupSet) {
	for _, g := range set.List {
		d.add("### "+groupHeading(heading, g), codes(g.Minions), fence(g.Text))
	}
	d.cut = d.cut || set.Omitted > 0
}

func requestHeading(req ci.Request) string {
	heading := code(req.Title())
	if req.Name != "" {
		heading = code(req.Name) + " (" + heading + ")"
	}
	if req.DryRun() {
		return "dry run of " + heading
	}
	return heading
}

func mark(s ci.Status) string {
	switch s {
	case ci.Passed:
		return "✅"
	case ci.Failed:
		return "❌"
	}
	return "⚠️"
}

func bullets(lists []Remark) string {
	var lines []string
	for _, l := range lists {
		lines = append(lines, "- "+joined(": ", prose(l.Label), codes(l.Minions)))
	}
	return strings.Join(lines, "\n")
}

func codes(ids []string) string { return some(ids, shownMinions, " ", code) }

// A backslash before the pipe's own would cancel it in some parsers.
var cellPipes = strings.NewReplacer(`\|`, `\ \|`, `|`, `\|`)

// ticks gives a run of backticks that s does not hold.
func ticks(s string, fewest int) string {
	longest := 0
	for run := range strings.FieldsFuncSeq(s, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	return strings.Repeat("`", max(fewest, longest+1))
}

func code(s string) string {
	s = short(s)
	if strings.Contains(s, "`") || s == "" {
		s = " " + s + " "
	}
	return ticks(s, 1) + s + ticks(s, 1)
}

var plainAddress = regexp.MustCompile(`^https?://[\w.:%~/\[\]-]+$`)

// linked leaves out the signature of a page's address. With it, anyone who reads the comment could read the whole run.
func linked(label, page string) string {
	if page, _, _ = strings.Cut(page, "?"); !plainAddress.MatchString(page) {
		return label
	}
	return "[" + label + "](" + page + ")"
}

func fence(s string) string { return fenceAs("text", s) }

// fenceAs indents the block by a space, which Markdown takes off again: GitLab runs a line that
// starts with a slash as a quick action.
func fenceAs(language, s string) string {
	edge := ticks(s, 3)
	lines := []string{edge + language}
	for line := range strings.Lines(s) {
		lines = append(lines, escapeCILog(strings.TrimSuffix(line, "\n")))
	}
	return " " + strings.Join(append(lines, edge), "\n ")
}

var plainWord = regexp.MustCompile(`^[("']?[\pL\d][\pL\d'%]*(-\pL+)*["')]?[,.;:]?$`)

// prose lets a message wrap like a sentence, with every word that could be markup in a code span.
func prose(s string) string {
	fields := strings.Fields(sentence(s))
	for i, w := range fields {
		if bare := strings.TrimRight(w, ",.;:"); !plainWord.MatchString(w) {
			if bare == "" {
				bare = w
			}
			fields[i] = code(bare) + w[len(bare):]
		}
	}
	return strings.Join(fields, " ")
}
