package describe

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/internal/statetext"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/fit"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

const (
	summaryBytes = 110 // of what a change's line says besides naming the state
	diffHidden   = "diff hidden"
)

// Change gives a state's line in a plan: "file.managed  /etc/motd: +1 -1 lines  (base: motd)".
// It has a detail only if that line does not say everything.
func Change(s ci.State) fit.Item {
	d := description{name: cmp.Or(s.Name, s.ID)}
	if len(s.Changes) > 0 {
		d.addChanges(nil, gjson.ParseBytes(s.Changes))
	}
	d.addComment(s.Comment, len(s.Changes) > 0)
	origin := s.SLS
	if s.Name != "" {
		origin = words.Join(": ", origin, s.ID)
	}
	if origin != "" {
		origin = "(" + clean.Short(origin) + ")"
	}
	summary := clean.OneLine(strings.ReplaceAll(strings.Join(d.facts, "; "), ":; ", ": "))
	if len(summary) > summaryBytes {
		summary = strings.ToValidUTF8(summary[:summaryBytes], "")
		summary, d.beyondLine = summary[:max(strings.LastIndex(summary, " "), summaryBytes/2)]+" ...", true
	}
	it := fit.Item{
		Line:      words.Join("  ", fmt.Sprintf("%-15s", clean.Short(s.Function)), words.Join(": ", clean.Short(d.name), strings.ToValidUTF8(summary, "")), origin),
		Title:     StateLabel(s),
		HidesDiff: d.hidesDiff,
	}
	if clean.Short(d.name) != d.name {
		d.lines, d.beyondLine = slices.Insert(d.lines, 0, d.name), true
	}
	if d.beyondLine {
		it.Detail, it.IsDiff = clean.Printable(strings.Join(d.lines, "\n")), d.hasDiff
	}
	return it
}

// description is what Salt says about a change, less what it says about every change.
type description struct {
	name       string   // of the state, which the facts need not repeat
	facts      []string // one line each
	lines      []string // the same, with diffs and other long values in full
	beyondLine bool     // the lines say more than the facts
	hasDiff    bool
	hidesDiff  bool
}

func (d *description) add(fact string) {
	d.facts, d.lines = append(d.facts, fact), append(d.lines, fact)
}

// addChanges takes in the value that a path of keys leads to.
func (d *description) addChanges(path []string, value gjson.Result) {
	const deepest = 10
	var key string
	if len(path) > 0 {
		key = path[len(path)-1]
	}
	at := func(path []string, fact string) string {
		path = slices.DeleteFunc(slices.Compact(slices.Clone(path)), func(key string) bool { return key == d.name })
		for i := range path {
			path[i] = strings.TrimPrefix(path[i], strings.TrimSuffix(d.name, "/")+"/")
		}
		return words.Join(": ", append(path, fact)...)
	}
	owner := path[:max(0, len(path)-1)]
	switch fields := value.Map(); {
	case isReplacement(fields):
		d.add(at(path, words.Join(" -> ", scalar(fields["old"]), cmp.Or(scalar(fields["new"]), "nothing"))))
	case len(fields) > 0 && len(path) < deepest:
		value.ForEach(func(key, inner gjson.Result) bool {
			d.addChanges(append(slices.Clip(path), key.Str), inner)
			return true
		})
	case key == "cmd" && value.Str == d.name:
	case key == "newfile" && (value.Str == d.name || slices.Contains(owner, value.Str)):
		d.add(at(owner, "new file"))
	case key == "directory" && value.Str == "new":
		d.add(at(owner, "new directory"))
	case value.Str == d.name && key != "":
		d.add(at(owner, key))
	case value.Str == statetext.DiffHidden:
		d.add(at(slices.DeleteFunc(slices.Clone(path), func(key string) bool { return key == "diff" }), diffHidden))
		d.hidesDiff = true
	case !strings.Contains(strings.TrimSpace(value.Str), "\n"):
		d.add(at(path, cmp.Or(scalar(value), `""`)))
	case key == "diff":
		diff := emptyDiffHeader.ReplaceAllString(value.Str, "$1")
		d.facts, d.lines = append(d.facts, at(owner, diffSize(diff))), append(d.lines, words.NonEmpty([]string{at(owner, ""), strings.TrimSuffix(diff, "\n")})...)
		d.beyondLine, d.hasDiff = true, true
	default:
		text := strings.TrimSuffix(value.Str, "\n")
		d.facts = append(d.facts, at(path, words.Plural(strings.Count(text, "\n")+1, "line")))
		d.lines, d.beyondLine = append(d.lines, at(path, "")+":", words.Indent(text)), true
	}
}

// emptyDiffHeader names no files. file.append also puts a blank line after each of its lines.
var emptyDiffHeader = regexp.MustCompile(`^--- \n+\+\+\+ \n+(@@.*\n)\n?`)

// isReplacement knows Salt's {"old": "1.1", "new": "1.2"}.
func isReplacement(fields map[string]gjson.Result) bool {
	oneLine := func(v gjson.Result) bool { return v.Exists() && v.Type != gjson.JSON && !strings.Contains(v.Str, "\n") }
	return len(fields) == 2 && oneLine(fields["old"]) && oneLine(fields["new"])
}

func scalar(value gjson.Result) string {
	if value.Type == gjson.JSON {
		return value.Get("@ugly").Raw
	}
	return strings.TrimSpace(value.String())
}

func diffSize(diff string) string {
	if at := strings.Index(diff, "\n@@ "); strings.HasPrefix(diff, "--- ") && at >= 0 {
		diff = diff[at+1:]
	}
	added, removed := strings.Count("\n"+diff, "\n+"), strings.Count("\n"+diff, "\n-")
	if strings.HasPrefix(diff, "@@ -0,0 ") {
		return "new content, " + words.Plural(added, "line")
	}
	return fmt.Sprintf("+%d -%d lines", added, removed)
}

// repeatsChanges matches the lines of Salt's comments that only say again what the changes hold.
var repeatsChanges = regexp.MustCompile(`^(` + strings.Join([]string{
	`(The file|File|Dataset) .* is set to be (changed|updated|removed)( \(\d+ lines modified, \d+ deleted\))?`,
	`The following files will be changed:`,
	`#### .* ####`,
	`(/|[A-Za-z]:\\).*: (directory|user|group|mode) - .*`,
	`Changes would (be|have been) made`,
	`The following packages would be installed/updated: .*`,
}, "|") + `)$`)

func (d *description) addComment(comment string, hasChanges bool) {
	comment = withoutDryRunNote(comment)
	if comment == `Command "`+d.name+`" would have been executed` {
		return
	}
	if d.hasDiff || d.hidesDiff {
		comment, _, _ = strings.Cut(comment, "\nPredicted diff:") // file.keyvalue gives it twice
	}
	if strings.Contains(comment, statetext.DiffHidden) {
		comment, d.hidesDiff = strings.ReplaceAll(comment, statetext.DiffHidden, diffHidden), true
	}
	hasDiff := strings.Contains(comment, "@@ -")
	for line := range strings.SplitSeq(comment, "\n") {
		if fact := strings.TrimSpace(line); hasDiff || fact != "" && (!hasChanges || !repeatsChanges.MatchString(fact)) {
			if kind, rest, _ := strings.Cut(fact, " "); strings.HasPrefix(rest, d.name+" ") { // "User ann set to be added"
				fact = kind + strings.TrimPrefix(rest, d.name)
			}
			d.facts, d.lines = append(d.facts, words.NonEmpty([]string{fact})...), append(d.lines, line)
		}
	}
	d.beyondLine, d.hasDiff = d.beyondLine || hasDiff, d.hasDiff || hasDiff
}
