package text

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// StepTable lays out an orchestration's timeline in columns.
func StepTable(rows []summary.TimelineRow) string {
	var cells [][]string
	width := 4
	for _, r := range rows {
		width = max(width, len(r.Number))
	}
	for _, r := range rows {
		var duration string
		if r.DurationMS >= 1000 {
			duration = words.Duration(r.DurationMS)
		}
		cells = append(cells, []string{
			fmt.Sprintf("%*s %s", width, r.Number, describe.UpperIfFailing(r.Word)),
			strings.Repeat("  ", r.Depth) + r.Name, words.Join("  ", r.Minions, duration, r.Note),
		})
	}
	return columns(cells)
}

// StageTable lays out a rollout's stages in columns.
func StageTable(p *summary.Part) string {
	var cells [][]string
	for _, s := range p.FoldedStages() {
		var minions string
		if s.Minions > 0 {
			minions = words.Plural(s.Minions, "minion")
		}
		cells = append(cells, []string{"  " + clean.Short(s.Name), describe.UpperIfFailing(describe.StatusWord(s.Status)), minions})
	}
	return columns(cells)
}

func minionTable(p *summary.Part) string {
	if len(p.Minions) > summary.SmallFleet {
		return ""
	}
	var cells [][]string
	for _, m := range p.MinionsInOrder() {
		cells = append(cells, []string{"  " + clean.Short(m.ID), describe.UpperIfFailing(describe.MinionWord(m, p.Request.DryRun())), p.MinionNote(m)})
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
