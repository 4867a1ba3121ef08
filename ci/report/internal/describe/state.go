package describe

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/internal/statetext"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// StateLabel names a state without its name, which may be a whole command: "app: migrate (cmd.run)".
func StateLabel(s ci.State) string {
	if s.Function == statetext.NoStates {
		return "top file"
	}
	text := clean.Short(s.ID)
	if s.SLS != "None" { // Salt's word for a state that it made up itself
		text = words.Join(": ", clean.Short(s.SLS), text)
	}
	if s.Function != "" {
		text += " (" + clean.Short(s.Function) + ")"
	}
	return text
}

// StateFailure says which state failed and what it said. A command's comment only says that it ran.
func StateFailure(s ci.State) (title, output string) {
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
		return fmt.Sprintf("%s, exit %d", StateLabel(s), exit), statetext.ErrorFirst(cmp.Or(output, s.Comment))
	}
	return StateLabel(s), statetext.ErrorFirst(words.Join("\n", output, withoutDryRunNote(s.Comment)))
}

// StateText is all that Salt said of a state: its name, its comment and its changes.
func StateText(s ci.State) (text string) {
	if s.Name != "" {
		text = "name: " + s.Name
	}
	if s.Comment != "" {
		text = words.Join("\n", text, "comment: "+statetext.ErrorFirst(s.Comment))
	}
	return words.Join("\n", text, changesText(s))
}

// changesText is a state's changes, or nothing if it has none.
func changesText(s ci.State) string {
	if text := JSON(s.Changes); text != "{}" && text != "null" {
		return text
	}
	return ""
}

// withoutDryRunNote drops the note that a dry run of Salt adds for each file.
func withoutDryRunNote(comment string) string {
	return strings.ReplaceAll(comment, "\nNote: No changes made, actual changes may\nbe different due to other states.", "")
}
