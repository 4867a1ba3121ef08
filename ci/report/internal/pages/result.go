package pages

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/internal/statetext"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

const (
	stateMarkup   = 250 // about what a page spends on a state besides its text
	stateLines    = 200 // of one state's text, or of a return
	shownWarnings = 50  // of one result
)

type resultView struct {
	Heading, Word, Problem, Return string
	Key                            string
	Rest                           *restLink // nil if nothing was cut
	Warnings                       []string
	States                         []stateView
}

type stateView struct {
	Word, Label, Text string
	Rest              *restLink
	MS                float64
}

// isShown is false for the checks around the work, unless they went wrong.
func isShown(r ci.Result) bool { return r.Stage == "" || r.Status != ci.Passed }

// add lays out one result, and takes its size from room.
func (v *minionView) add(p *summary.Part, r ci.Result, room *int) {
	if !isShown(r) {
		return
	}
	if *room <= 0 {
		v.Partial = true
		return
	}
	r.Tolerated = p.Tolerates(r)
	returned := statetext.ErrorFirst(describe.JSON(r.Return))
	view := resultView{Heading: resultHeading(p, r), Word: describe.MinionWord(r.Minion, p.Request.DryRun()), Return: clean.Excerpt(returned, stateLines), Key: outputKey(r)}
	if v.Word == "no result" || v.Word == "pending" || v.ID == "" && r.Status != ci.Passed {
		v.Word = view.Word // the run does not list the master, nor what has only just come in
	}
	if r.Reason != nil && !describe.StatesExplain(r) {
		var quoted string
		if view.Problem, quoted = describe.SplitReason(r.Reason); returned == "" {
			returned, view.Return = quoted, clean.Excerpt(quoted, stateLines)
		}
	}
	if clean.ExcerptCuts(returned, stateLines) || clean.ShowsCut(view.Problem) || len(r.Warnings) > shownWarnings {
		view.Rest = v.Rest(view.Key)
	}
	for _, text := range r.Warnings[:min(len(r.Warnings), shownWarnings)] {
		view.Warnings = append(view.Warnings, clean.Sentence(text))
		*room -= len(clean.Sentence(text))
	}
	*room -= stateMarkup + len(view.Problem) + len(view.Return)
	for _, i := range failuresFirst(r.States) {
		if *room <= 0 {
			v.Partial = true
			break
		}
		s := r.States[i]
		state := stateView{Label: describe.StateLabel(s), MS: s.DurationMS, Word: describe.StatusWord(s.Status)}
		if s.Status == ci.Passed {
			state.Word = "ok"
			if s.Changed {
				state.Word = describe.ChangedWord(p.Request.DryRun())
			}
		}
		text := describe.StateText(s)
		if state.Text = cmp.Or(clean.Excerpt(text, stateLines), "Salt gave no comment."); clean.ExcerptCuts(text, stateLines) {
			state.Rest = v.Rest(stateKey(view.Key, i))
		}
		view.States = append(view.States, state)
		*room -= stateMarkup + len(state.Label) + len(state.Text)
	}
	at := len(v.Results)
	for at > 0 && troubleRank(view.Word) < troubleRank(v.Results[at-1].Word) {
		at--
	}
	v.Results = slices.Insert(v.Results, at, view)
	// Without a heading of its own, the work would seem to belong to the result above it.
	for i := 1; i < len(v.Results); i++ {
		v.Results[i].Heading = cmp.Or(v.Results[i].Heading, "The work")
	}
}

// failuresFirst gives the indexes of the states that failed, then of those that they blocked, then of the others.
func failuresFirst(states []ci.State) []int {
	order := make([]int, len(states))
	for i := range order {
		order[i] = i
	}
	rank := func(i int) int { return -slices.Index([]ci.Status{ci.NotRun, ci.Failed}, states[i].Status) }
	slices.SortStableFunc(order, func(a, b int) int { return rank(a) - rank(b) })
	return order
}

func resultHeading(p *summary.Part, r ci.Result) string {
	var step string
	if r.Step > 0 && r.Step <= len(p.Steps) {
		step = fmt.Sprintf("Step %d: %s", r.Step, clean.Short(p.Steps[r.Step-1].Title()))
	}
	return words.Join(" · ", words.Capital(p.Field), words.Join(" of ", r.Stage, r.Wave), step)
}
