// Package clean makes text from minions and callers printable and short, and takes out what is noise.
//
// It escapes no markup: each format does that for itself.
package clean

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

const (
	MaxName = 200 // bytes of an id or a label
	maxLine = 500 // bytes of one line of output or of a message
)

// OneLine makes foreign text one printable line.
func OneLine(s string) string {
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

// Clip shortens text from the middle, since both ends of an error tend to matter.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit*2/3], "") + " ... " + strings.ToValidUTF8(s[len(s)-limit/3+5:], "")
}

// Short makes a name one printable line of at most MaxName bytes.
func Short(s string) string { return Clip(OneLine(s), MaxName) }

// Sentence makes a message one printable line, with more room than a name has.
func Sentence(s string) string { return Clip(OneLine(s), 2*maxLine) }
