package describe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/internal/statetext"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// StatesExplain reports whether a result's failed states are all there is to say about it.
func StatesExplain(r ci.Result) bool {
	return r.Status == ci.Failed && r.Counts.Failed > 0 && len(r.States) > 0 &&
		(r.Reason == nil || r.Reason.Code == ci.CodeStateFailed)
}

// ResultFailure says why a result did not pass, where no failed state does.
func ResultFailure(r ci.Result) (title, output string) {
	if r.Reason == nil {
		return "No result is known.", ""
	}
	title, output = SplitReason(r.Reason)
	switch r.Reason.Code {
	case ci.CodeBusy, ci.CodeNoStates, ci.CodeFalseReturn, ci.CodeUnverified: // the message says it all
	case ci.CodeReturnFailed, ci.CodeUnexpectedReturn: // the message quotes what counts, but not the rest of a map or a list
		if gjson.ParseBytes(r.Return).Type == gjson.JSON && output == "" {
			output = JSON(r.Return)
		}
	default:
		if output == "" || gjson.ParseBytes(r.Return).IsObject() {
			output = cmp.Or(JSON(r.Return), output)
		}
	}
	var states []string
	for i, s := range r.States {
		if _, unexpected := slices.BinarySearch(r.UnexpectedChanges, i); s.Status == ci.Failed || unexpected {
			states = append(states, words.Join(": ", StateLabel(s), clean.Short(statetext.ErrorFirst(withoutDryRunNote(s.Comment)))))
		}
	}
	return title, statetext.ErrorFirst(words.Join("\n", output, strings.Join(states, "\n")))
}

// SplitReason parts a reason's own words from the output that it quotes. Any other message is shown line by line.
func SplitReason(reason *ci.Reason) (title, output string) {
	if output, quoted := reason.Output(); quoted {
		return clean.Sentence(reason.Lead), statetext.ErrorFirst(output)
	}
	title, output, _ = strings.Cut(statetext.ErrorFirst(strings.TrimSpace(reason.Message)), "\n")
	return clean.Sentence(cmp.Or(title, string(reason.Code))), output
}
