package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/internal/statetext"
)

// label names a state without its name, which may be a whole command: "app: migrate (cmd.run)".
func label(s ci.State) string {
	if s.Function == statetext.NoStates {
		return "top file"
	}
	text := short(s.ID)
	if s.SLS != "None" { // Salt's word for a state that it made up itself
		text = joined(": ", short(s.SLS), text)
	}
	if s.Function != "" {
		text += " (" + short(s.Function) + ")"
	}
	return text
}

// stateFailure says which state failed and what it said. A command's comment only says that it ran.
func stateFailure(s ci.State) (title, output string) {
	if s.Function == statetext.NoStates {
		return "No state ran", statetext.ErrorFirst(s.Comment)
	}
	changes := gjson.ParseBytes(s.Changes)
	stream := func(key string) string {
		if text := changes.Get(key).String(); strings.TrimSpace(text) != "" {
			return text
		}
		return ""
	}
	output = cmp.Or(stream("stderr"), stream("stdout"))
	if exit := changes.Get("retcode").Int(); exit != 0 {
		return fmt.Sprintf("%s, exit %d", label(s), exit), statetext.ErrorFirst(cmp.Or(output, s.Comment))
	}
	return label(s), statetext.ErrorFirst(joined("\n", output, withoutNote(s.Comment)))
}

// statesExplain reports whether a result's failed states are all there is to say about it.
func statesExplain(r ci.Result) bool {
	return r.Status == ci.Failed && r.Counts.Failed > 0 && len(r.States) > 0 &&
		(r.Reason == nil || r.Reason.Code == ci.CodeStateFailed)
}

// resultFailure says why a result did not pass, where no failed state does.
func resultFailure(r ci.Result) (title, output string) {
	if r.Reason == nil {
		return "No result is known.", ""
	}
	title, output = reasonText(r.Reason)
	switch r.Reason.Code {
	case ci.CodeBusy, ci.CodeNoStates, ci.CodeFalseReturn, ci.CodeUnverified: // the message says it all
	case ci.CodeReturnFailed, ci.CodeUnexpectedReturn: // the message quotes what counts, but not the rest of a map or a list
		if gjson.ParseBytes(r.Return).Type == gjson.JSON && output == "" {
			output = readable(r.Return)
		}
	default:
		if output == "" || gjson.ParseBytes(r.Return).IsObject() {
			output = cmp.Or(readable(r.Return), output)
		}
	}
	var states []string
	for i, s := range r.States {
		if _, unexpected := slices.BinarySearch(r.UnexpectedChanges, i); s.Status == ci.Failed || unexpected {
			states = append(states, joined(": ", label(s), short(statetext.ErrorFirst(withoutNote(s.Comment)))))
		}
	}
	return title, statetext.ErrorFirst(joined("\n", output, strings.Join(states, "\n")))
}

// reasonText parts a reason's own words from the output that it quotes. Any other message is shown line by line.
func reasonText(reason *ci.Reason) (title, output string) {
	if output, quoted := reason.Output(); quoted {
		return sentence(reason.Lead), statetext.ErrorFirst(output)
	}
	title, output, _ = strings.Cut(statetext.ErrorFirst(strings.TrimSpace(reason.Message)), "\n")
	return sentence(cmp.Or(title, string(reason.Code))), output
}

var pythonFrames = regexp.MustCompile(`(?m)^(?:  File ".*\n(?:    .*\n)*)+(  File ".*\n)`)

// lastFrames cuts each Python traceback down to where it was raised. The earlier frames are mostly Salt's loader.
func lastFrames(output string) string {
	if !strings.Contains(output, "\n  File \"") {
		return output
	}
	return pythonFrames.ReplaceAllString(output, "  [earlier frames left out]\n$1")
}

// readable lays out a JSON value as an outline, in which diffs and output keep their lines.
func readable(raw json.RawMessage) string {
	return strings.Join(outline(gjson.ParseBytes(raw), 0), "\n")
}

func outline(value gjson.Result, depth int) (lines []string) {
	const deepest = 10
	if value.Type == gjson.String {
		return strings.Split(strings.TrimRight(value.Str, "\n"), "\n")
	}
	if value.Type == gjson.JSON && depth < deepest {
		value.ForEach(func(key, item gjson.Result) bool {
			inner := outline(item, depth+1)
			if value.IsArray() {
				lines, inner = append(lines, "- "+inner[0]), inner[1:]
			} else if len(inner) == 1 && (item.Type != gjson.JSON || inner[0] == item.Raw) {
				lines, inner = append(lines, key.Str+": "+inner[0]), nil
			} else {
				lines = append(lines, key.Str+":")
			}
			for _, line := range inner {
				lines = append(lines, "  "+line)
			}
			return true
		})
	}
	if lines == nil {
		return []string{value.Raw}
	}
	return lines
}

// changesText is a state's changes, or nothing if it has none.
func changesText(s ci.State) string {
	if text := readable(s.Changes); text != "{}" && text != "null" {
		return text
	}
	return ""
}
