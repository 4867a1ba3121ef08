package report

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

const (
	maxName = 200 // bytes of an id or a label
	maxLine = 500 // bytes of one line of output or of a message
)

// inline makes foreign text one printable line.
func inline(s string) string {
	if isPlainASCII(s) {
		return s
	}
	s = strings.ToValidUTF8(s, "\uFFFD")
	if strings.Contains(s, "\x1b") {
		s = ansi.Strip(s)
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\r' || r == '\t' || r == '\u2028' || r == '\u2029':
			return ' '
		case unicode.IsControl(r) || r == 0xFFFE || r == 0xFFFF || r > 0xFF && unicode.Is(unicode.Bidi_Control, r):
			return utf8.RuneError
		}
		return r
	}, s)
}

func isPlainASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}

// clip shortens text from the middle, since both ends of an error tend to matter.
func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit*2/3], "") + " ... " + strings.ToValidUTF8(s[len(s)-limit/3+5:], "")
}

func short(s string) string { return clip(inline(s), maxName) }

func sentence(s string) string { return clip(inline(s), 2*maxLine) }

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", "    ")

// excerpt gives at most limit printable lines of output: its start, where Salt puts a render
// error, and more of its end, where a command prints its error.
func excerpt(s string, limit int) string {
	lines := strings.Split(strings.TrimLeft(strings.TrimRightFunc(lineEnds.Replace(s), unicode.IsSpace), "\n"), "\n")
	if len(lines) > limit {
		head := limit / 3
		tail := lines[len(lines)-(limit-head-1):]
		gap := linesLeftOut(len(lines) - head - len(tail))
		lines = append(append(lines[:head:head], gap), tail...)
	}
	for i, line := range lines {
		// Line by line, so that an unterminated escape sequence cannot remove the lines after it.
		lines[i] = strings.TrimRight(clip(inline(clip(line, 8*maxLine)), maxLine), " ")
	}
	return strings.Clone(strings.Join(lines, "\n"))
}

func linesLeftOut(n int) string { return "[" + plural(n, "line") + " left out]" }

// printable keeps every line whole, as a diff needs.
func printable(s string) string {
	lines := strings.Split(strings.TrimRight(lineEnds.Replace(s), "\n"), "\n")
	for i, line := range lines {
		lines[i] = inline(line)
	}
	return strings.Clone(strings.Join(lines, "\n"))
}

var logMarkers = strings.NewReplacer(
	"section_start:", "section_start :", "section_end:", "section_end :", // GitLab
	"##[", "## [", "##vso[", "## vso[", // GitHub's older form and Azure, anywhere in a line
)

// escapeLogMarkers breaks up the markers that a CI system obeys anywhere in a line.
func escapeLogMarkers(text string) string { return logMarkers.Replace(text) }

// escapeCILog keeps a CI system from reading a line of its log as a command.
func escapeCILog(line string) string {
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		line = strings.Replace(line, "::", ": :", 1)
	}
	return escapeLogMarkers(line)
}
