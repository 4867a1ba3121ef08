package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/internal/statetext"
)

const (
	shortTimeline = 40 // steps that are shown without folding
	longTimeline  = 80 // rows beyond which steps are folded on a looser likeness
	maxDepth      = 6
)

// row is one line of an orchestration's timeline: a step, or several folded into one.
type row struct {
	Number, Word, Name, Minions, Note string
	Depth                             int
	StartMS, DurationMS               float64
	Folded                            []row

	step ci.Step
}

// hasTimeline is false for a runner, whose only step is itself.
func hasTimeline(o ci.Outcome, req ci.Request) bool {
	return len(o.Steps) > 0 && req.Kind != ci.KindRunner
}

// failedByNestedStep reports whether a step only passes on the failure of a step nested in it.
func failedByNestedStep(steps []ci.Step, i int) bool {
	return slices.ContainsFunc(steps[i+1:], func(s ci.Step) bool {
		return s.Parent == steps[i].Number && s.Status == steps[i].Status
	})
}

// failedStep gives the number of the first step that failed by itself, or zero.
func failedStep(steps []ci.Step) int {
	for i, s := range steps {
		if s.Status == ci.Failed && !failedByNestedStep(steps, i) {
			return s.Number
		}
	}
	return 0
}

func timeline(steps []ci.Step, req ci.Request) []row {
	rows := make([]row, len(steps))
	depth := map[int]int{0: -1}
	for i, s := range steps {
		depth[s.Number] = min(depth[s.Parent]+1, maxDepth)
		rows[i] = row{
			Number: strconv.Itoa(s.Number), Word: stepWord(s, req), Name: clip(inline(s.Title()), 80), Note: stepNote(s),
			Depth: depth[s.Number], StartMS: s.StartMS, DurationMS: s.DurationMS, step: s,
		}
		if s.Summary.Total > 0 {
			rows[i].Minions = fmt.Sprintf("%d/%d", s.Summary.Passed, s.Summary.Total)
		}
		if s.Status == ci.NotRun {
			rows[i].DurationMS = 0
		}
	}
	if len(rows) <= shortTimeline {
		return rows
	}
	if folded := fold(rows, sameButForMinion); len(folded) <= longTimeline {
		return folded
	}
	return fold(rows, sameFirstWord)
}

func stepWord(s ci.Step, req ci.Request) string {
	switch {
	case s.Tolerated:
		return "tolerated"
	case s.Status != ci.Passed:
		return word(s.Status)
	case s.Skipped:
		return "skipped"
	case s.Planned:
		return "planned"
	case s.Changed:
		return changedWord(req.DryRun())
	}
	return "ok"
}

func stepNote(s ci.Step) string {
	var notes []string
	if len(s.BlockedBy) > 0 {
		notes = append(notes, "blocked by "+some(s.BlockedBy, 5, ", ", strconv.Itoa))
	} else if s.Status == ci.NotRun && s.Reason != nil {
		notes = append(notes, short(s.Reason.Message))
	}
	if s.AfterFailure > 0 && s.Status != ci.NotRun && !s.Skipped {
		notes = append(notes, fmt.Sprintf("ran after %d failed", s.AfterFailure))
	}
	if s.Tolerated {
		notes = append(notes, word(s.Status))
	}
	if s.Overruled != "" {
		notes = append(notes, "overruled: Salt called this step a success")
	}
	return joined("; ", append(notes, counted(s.Summary.Tolerated, "tolerated"))...)
}

// sameButForMinion likens the steps that a loop over minions makes: "update web1", "update web2".
func sameButForMinion(s ci.Step) string {
	return strings.Join(strings.FieldsFunc(statetext.ReplaceMinionID(s.ID, s.Target), unicode.IsDigit), "")
}

func sameFirstWord(s ci.Step) string {
	if end := strings.IndexFunc(s.ID, func(r rune) bool { return !unicode.IsLetter(r) }); end >= 0 {
		return s.ID[:end]
	}
	return s.ID
}

// fold hides the steps that passed without remark. Of the others it hides only repeats of a step
// that is shown, so a clean-up step that never ran keeps its line wherever it stands.
func fold(rows []row, likeness func(ci.Step) string) (out []row) {
	const fewest = 3 // a fold of fewer would save nothing
	hidden, seen := make([]bool, len(rows)), map[string]bool{}
	for i, r := range rows {
		family := joined("\x00", r.Word, r.step.Function, strconv.FormatBool(r.step.Overruled != ""), likeness(r.step))
		plain := r.step.Status == ci.Passed && r.Note == ""
		hidden[i] = (plain || seen[family]) && i > 0 && i < len(rows)-fewest
		seen[family] = seen[family] || !plain
		if !plain && !hidden[i] && i > 0 && rows[i-1].step.Status == ci.Passed {
			hidden[i-1] = false // what led up to it
		}
	}
	for i := 0; i < len(rows); {
		end := i
		for end < len(rows) && hidden[end] {
			end++
		}
		if end-i < fewest {
			out, i = append(out, rows[i]), i+1
		} else {
			out, i = append(out, foldedRow(rows[i:end])), end
		}
	}
	return out
}

func foldedRow(rows []row) row {
	first, last := rows[0], rows[len(rows)-1]
	out := row{Number: first.Number + "-" + last.Number, Word: first.Word, Name: fmt.Sprintf("(%d steps)", len(rows)), Depth: first.Depth, Folded: rows}
	var stepWords, tallies []string
	count := map[string]int{}
	for _, r := range rows {
		if count[r.Word]++; count[r.Word] == 1 {
			stepWords = append(stepWords, r.Word)
		}
		if r.DurationMS > 0 {
			if out.DurationMS == 0 {
				out.StartMS = r.StartMS
			}
			out.DurationMS = max(out.DurationMS, r.StartMS+r.DurationMS-out.StartMS)
		}
	}
	if len(stepWords) > 1 {
		out.Word = "..."
		for _, w := range stepWords {
			tallies = append(tallies, counted(count[w], upperIfFailing(w)))
		}
	}
	out.Note = joined("; ", first.Name+" to "+last.Name, commas(tallies...))
	return out
}

// stepReason gives the reason of a step that did not pass, or a general one if it has none.
func stepReason(s ci.Step) *ci.Reason {
	return cmp.Or(s.Reason, ci.CodeStepFailed.Because("The step did not pass."))
}
