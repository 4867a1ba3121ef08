package mask

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// headLength is how many bytes of a secret the index looks up. A shorter secret is masked only
// as a whole word: blanking every "ab" would ruin the text and give the secret away.
const headLength = 4

// index finds any number of secrets in one pass over a text.
type index struct {
	forms    []string      // sorted, so that many with one prefix cost only a binary search
	mayBegin [1 << 13]bool // by hashOfHead: a form may begin so. It spares nearly every search
	hasShort bool
}

// span is a part of a text to hide.
type span struct{ start, end int }

func (s span) in(text string) string { return text[s.start:s.end] }

func newIndex(forms []string) *index {
	slices.Sort(forms)
	x := &index{forms: slices.Compact(forms)}
	for _, form := range x.forms {
		if len(form) >= headLength {
			x.mayBegin[hashOfHead(form)] = true
		} else if form != "" {
			x.hasShort = true
		}
	}
	return x
}

// hashOfHead gives an index into mayBegin: the top 13 bits of a multiplicative hash of the first four bytes.
func hashOfHead(s string) uint32 {
	_ = s[3] // one bounds check instead of four
	return (uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24) * 2654435761 >> 19
}

// find appends the longest occurrence at every position, so that no part of any secret is left.
func (x *index) find(spans []span, text string) []span {
	for i := 0; i+headLength <= len(text); i++ {
		if x.mayBegin[hashOfHead(text[i:i+headLength])] {
			if length := x.longestPrefix(text[i:]); length > 0 {
				spans = append(spans, span{i, i + length})
			}
		}
	}
	if x.hasShort {
		spans = x.findShort(spans, text)
	}
	return spans
}

// longestPrefix gives the length of the longest form that text begins with, short ones aside.
func (x *index) longestPrefix(text string) int {
	for len(text) >= headLength {
		i, found := slices.BinarySearch(x.forms, text)
		if found {
			return len(text)
		} else if i == 0 {
			break
		}
		// A form that text begins with sorts before text, so the nearest one there begins with it too.
		nearest, shared := x.forms[i-1], 0
		if strings.HasPrefix(text, nearest) {
			shared = len(nearest)
		}
		for shared < len(nearest) && nearest[shared] == text[shared] {
			shared++
		}
		text = text[:shared]
	}
	return 0
}

func (x *index) findShort(spans []span, text string) []span {
	var before rune
	for start, c := range text {
		for end := start + 1; end < start+headLength && end <= len(text) && !isWordCharacter(before); end++ {
			if after, _ := utf8.DecodeRuneInString(text[end:]); !isWordCharacter(after) {
				if _, found := slices.BinarySearch(x.forms, text[start:end]); found {
					spans = append(spans, span{start, end})
				}
			}
		}
		before = c
	}
	return spans
}
