package summary

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/internal/statetext"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

const (
	shortTimeline = 40 // steps that are shown without folding
	longTimeline  = 80 // rows beyond which steps are folded on a looser likeness
	maxDepth      = 6
)

// TimelineRow is one line of an orchestration's timeline: a step, or several folded into one.
type TimelineRow struct {
	Number, Word, Name, Minions, Note string
	Depth                             int
	StartMS, DurationMS               float64
	Folded                            []TimelineRow

	step ci.Step
}

func timeline(steps []ci.Step, req ci.Request) []TimelineRow {
	rows := make([]TimelineRow, len(steps))
	depth := map[int]int{0: -1}
	for i, s := range steps {
		depth[s.Number] = min(depth[s.Parent]+1, maxDepth)
		rows[i] = TimelineRow{
			Number: strconv.Itoa(s.Number), Word: describe.StepWord(s, req), Name: clean.Clip(clean.OneLine(s.Title()), 80), Note: describe.StepNote(s),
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
func fold(rows []TimelineRow, likeness func(ci.Step) string) (out []TimelineRow) {
	const fewest = 3 // a fold of fewer would save nothing
	hidden, seen := make([]bool, len(rows)), map[string]bool{}
	for i, r := range rows {
		family := words.Join("\x00", r.Word, r.step.Function, strconv.FormatBool(r.step.Overruled != ""), likeness(r.step))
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

func foldedRow(rows []TimelineRow) TimelineRow {
	first, last := rows[0], rows[len(rows)-1]
	out := TimelineRow{Number: first.Number + "-" + last.Number, Word: first.Word, Name: fmt.Sprintf("(%d steps)", len(rows)), Depth: first.Depth, Folded: rows}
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
			tallies = append(tallies, words.Counted(count[w], describe.UpperIfFailing(w)))
		}
	}
	out.Note = words.Join("; ", first.Name+" to "+last.Name, words.Commas(tallies...))
	return out
}
