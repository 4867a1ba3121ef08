package describe

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// HasTimeline is false for a runner, whose only step is itself.
func HasTimeline(o ci.Outcome, req ci.Request) bool {
	return len(o.Steps) > 0 && req.Kind != ci.KindRunner
}

// FailedByNestedStep reports whether a step only passes on the failure of a step nested in it.
func FailedByNestedStep(steps []ci.Step, i int) bool {
	return slices.ContainsFunc(steps[i+1:], func(s ci.Step) bool {
		return s.Parent == steps[i].Number && s.Status == steps[i].Status
	})
}

// failedStep gives the number of the first step that failed by itself, or zero.
func failedStep(steps []ci.Step) int {
	for i, s := range steps {
		if s.Status == ci.Failed && !FailedByNestedStep(steps, i) {
			return s.Number
		}
	}
	return 0
}

// StepWord is a step's status as the timeline shows it.
func StepWord(s ci.Step, req ci.Request) string {
	switch {
	case s.Tolerated:
		return "tolerated"
	case s.Status != ci.Passed:
		return StatusWord(s.Status)
	case s.Skipped:
		return "skipped"
	case s.Planned:
		return "planned"
	case s.Changed:
		return ChangedWord(req.DryRun())
	}
	return "ok"
}

// StepNote says what else there is to know of a step, such as what blocked it.
func StepNote(s ci.Step) string {
	var notes []string
	if len(s.BlockedBy) > 0 {
		notes = append(notes, "blocked by "+words.List(s.BlockedBy, 5, ", ", strconv.Itoa))
	} else if s.Status == ci.NotRun && s.Reason != nil {
		notes = append(notes, clean.Short(s.Reason.Message))
	}
	if s.AfterFailure > 0 && s.Status != ci.NotRun && !s.Skipped {
		notes = append(notes, fmt.Sprintf("ran after %d failed", s.AfterFailure))
	}
	if s.Tolerated {
		notes = append(notes, StatusWord(s.Status))
	}
	if s.Overruled != "" {
		notes = append(notes, "overruled: Salt called this step a success")
	}
	return words.Join("; ", append(notes, words.Counted(s.Summary.Tolerated, "tolerated"))...)
}

// StepReason gives the reason of a step that did not pass, or a general one if it has none.
func StepReason(s ci.Step) *ci.Reason {
	return cmp.Or(s.Reason, ci.CodeStepFailed.Because("The step did not pass."))
}
