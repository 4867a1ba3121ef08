package command

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// completeWord is the first argument when a completion script calls. It is no command of kong's, since
// the words after it are an unfinished command line.
const completeWord = "__complete"

// These answers leave file names to the shell, which knows its own quoting.
const (
	completeFiles   = ":files\n"
	completeFolders = ":folders\n"
)

// uncheckedValues are the values of the flags that have no enum, because the request's parser, the
// settings' loader or the service checks them and gives a better error.
var uncheckedValues = map[string]string{
	"kind":          "state highstate orchestration function runner job",
	"target-type":   "glob list pcre grain grain_pcre pillar pillar_pcre pillar_exact compound nodegroup ipcidr range",
	"on-timeout":    "leave stop",
	"approval":      "start canary",
	"status":        "queued running passed failed error canceled",
	"minion-status": "pending passed failed no_return not_run unverified",
	"log-level":     "debug info warn error",
	"log-format":    "json text",
}

// complete gives what may stand in place of the last word, one to a line, with any help after a tab.
// For --flag=value it gives the values alone.
func complete(root *kong.Node, words []string) string {
	if len(words) == 0 {
		return ""
	}
	before, current := words[:len(words)-1], words[len(words)-1]
	node, arguments := root, 0
	var awaiting *kong.Flag // its value comes next
	for i, word := range before {
		switch {
		case word == "=" && i > 0: // bash makes a word of it, after a flag and inside a value
			awaiting = findFlag(node, before[i-1])
			if awaiting == nil { // the rest of a value comes next, for which nothing is offered
				awaiting = &kong.Flag{Value: &kong.Value{}}
			}
		case awaiting != nil:
			awaiting = nil
		case strings.HasPrefix(word, "-") && word != "-":
			if flag := findFlag(node, word); flag != nil && !flag.IsBool() {
				awaiting = flag
			}
		case len(node.Children) > 0:
			child := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return n.Name == word })
			if child < 0 {
				return ""
			}
			node = node.Children[child]
		default:
			arguments++
		}
	}
	name, value, hasValue := strings.Cut(current, "=")
	switch {
	case awaiting != nil:
		return completeValue(awaiting.Value, strings.TrimPrefix(current, "="))
	case hasValue:
		if flag := findFlag(node, name); flag != nil {
			return completeValue(flag.Value, value)
		}
		return ""
	case strings.HasPrefix(current, "-"):
		return completeFlag(node, current)
	case len(node.Children) > 0:
		return completeCommand(node, current)
	case arguments < len(node.Positional):
		return completeValue(node.Positional[arguments], current)
	}
	return completeFlag(node, current)
}

func findFlag(node *kong.Node, word string) *kong.Flag {
	for _, flag := range slices.Concat(node.AllFlags(false)...) {
		if word == "--"+flag.Name || flag.Short != 0 && word == "-"+string(flag.Short) {
			return flag
		}
	}
	return nil
}

func completeCommand(node *kong.Node, start string) (lines string) {
	for _, child := range node.Children {
		if !child.Hidden && strings.HasPrefix(child.Name, start) {
			lines += child.Name + "\t" + child.Help + "\n"
		}
	}
	return lines
}

// completeFlag leaves out the hidden flags, which would put a secret on the command line.
func completeFlag(node *kong.Node, start string) (lines string) {
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		if strings.HasPrefix("--"+flag.Name, start) {
			lines += "--" + flag.Name + "\t" + flag.Help + "\n"
		}
	}
	return lines
}

func completeValue(v *kong.Value, start string) (lines string) {
	values := strings.Fields(uncheckedValues[v.Name])
	switch placeholder := placeholderOf(v); {
	case v.Enum != "":
		values = v.EnumSlice()
	case placeholder == "BOOL":
		values = []string{"true", "false"}
	case placeholder == "DIR":
		return completeFolders
	case placeholder == "FILE", placeholder == "REQUEST", placeholder == "PATH|URL":
		return completeFiles
	}
	for _, value := range values {
		if value != "" && strings.HasPrefix(value, start) {
			lines += value + "\n"
		}
	}
	return lines
}

func placeholderOf(v *kong.Value) string {
	if v.Flag != nil {
		return v.Flag.PlaceHolder
	}
	return strings.ToUpper(v.Name)
}
