package mask

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/saltproof/saltproof/ci"
)

// A run lists every minion, so each one's reason is short there. These are bytes.
const (
	maxShortReason = 400
	maxShortHead   = 240
	omission       = " [...] "
)

// Shorten gives a minion as a run lists it. A long reason keeps its start, which names the state or
// holds Salt's error, and its end, where a command says why it failed. Mask the minion first: a
// secret that is cut in two is not found. No word is cut, since it may be learned as a secret later.
func Shorten(m ci.Minion) ci.Minion {
	if m.Reason == nil || len(m.Reason.Message) <= maxShortReason {
		return m
	}
	text := strings.TrimSpace(m.Reason.Message)
	if len(text) > maxShortReason {
		head := wholeHead(text[:characterStart(text, maxShortHead)])
		tail := wholeTail(text[characterStart(text, len(text)-(maxShortReason-len(head)-len(omission))+utf8.UTFMax-1):])
		text = head + omission + tail
	}
	m.Reason = withMessage(*m.Reason, text)
	return m
}

// wholeHead ends text at its last whole line, if that leaves half of it, or else at its last whole word.
func wholeHead(text string) string {
	if i := strings.LastIndexByte(text, '\n'); i >= len(text)/2 {
		return text[:i]
	}
	return strings.TrimSpace(strings.TrimRightFunc(text, inWord))
}

// wholeTail is the same for the start of text.
func wholeTail(text string) string {
	if i := strings.IndexByte(text, '\n'); i >= 0 && i <= len(text)/2 {
		return text[i+1:]
	}
	return strings.TrimSpace(strings.TrimLeftFunc(text, inWord))
}

// inWord is false where text may be cut. Compact JSON and many scripts have no spaces to cut at.
func inWord(r rune) bool { return r > ' ' && r < utf8.RuneSelf && r != '"' && r != '\'' && r != ',' }

// characterStart gives the start of the character that the byte at i belongs to.
func characterStart(text string, i int) int {
	for back := i; back >= 0 && back > i-utf8.UTFMax; back-- {
		if utf8.RuneStart(text[back]) {
			return back
		}
	}
	return i // the text is not UTF-8 here
}

// clip shortens text to at most limit bytes. The end stays, since that is where a command says why it failed.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	const noteRoom = 48
	head, tail := (limit-noteRoom)/2, len(text)-(limit-noteRoom)/2
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return fmt.Sprintf("%s [... %d bytes left out ...] %s", text[:head], tail-head, text[tail:])
}
