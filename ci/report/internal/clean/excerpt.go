package clean

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/saltproof/saltproof/ci/report/internal/words"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", "    ")

// Excerpt gives at most limit printable lines of output: its start, where Salt puts a render
// error, and more of its end, where a command prints its error.
func Excerpt(s string, limit int) string {
	lines := strings.Split(strings.TrimLeft(strings.TrimRightFunc(lineEnds.Replace(s), unicode.IsSpace), "\n"), "\n")
	if len(lines) > limit {
		head := limit / 3
		tail := lines[len(lines)-(limit-head-1):]
		gap := words.LinesLeftOut(len(lines) - head - len(tail))
		lines = append(append(lines[:head:head], gap), tail...)
	}
	for i, line := range lines {
		// Line by line, so that an unterminated escape sequence cannot remove the lines after it.
		lines[i] = strings.TrimRight(Clip(OneLine(Clip(line, 8*maxLine)), maxLine), " ")
	}
	return strings.Clone(strings.Join(lines, "\n"))
}

// Printable makes output printable and keeps every line whole, as a diff needs.
func Printable(s string) string {
	lines := strings.Split(strings.TrimRight(lineEnds.Replace(s), "\n"), "\n")
	for i, line := range lines {
		lines[i] = OneLine(line)
	}
	return strings.Clone(strings.Join(lines, "\n"))
}

// ExcerptCuts reports whether Excerpt leaves out some of a text: lines, or the middle of one.
func ExcerptCuts(text string, limit int) bool {
	lines := strings.Split(strings.TrimSpace(lineEnds.Replace(text)), "\n")
	return len(lines) > limit || slices.ContainsFunc(lines, func(line string) bool { return len(line) > maxLine })
}

// ShowsCut reports whether an excerpt has one of the marks that stand for what was left out.
func ShowsCut(excerpt string) bool {
	for line := range strings.Lines(excerpt) {
		// Commands print dots too, but seldom in a line as long as Clip leaves one.
		if strings.Contains(line, " left out]") || len(line) > maxLine*9/10 && strings.Contains(line, " ... ") {
			return true
		}
	}
	return false
}

var pythonFrames = regexp.MustCompile(`(?m)^(?:  File ".*\n(?:    .*\n)*)+(  File ".*\n)`)

// LastFrames cuts each Python traceback down to where it was raised. The earlier frames are mostly Salt's loader.
func LastFrames(output string) string {
	if !strings.Contains(output, "\n  File \"") {
		return output
	}
	return pythonFrames.ReplaceAllString(output, "  [earlier frames left out]\n$1")
}
