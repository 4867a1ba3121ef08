package mask

import (
	"strings"
	"unicode/utf8"
)

// headLength is how many bytes of a secret the index looks up. A shorter secret is masked only
// as a whole word: blanking every "ab" would ruin the text and give the secret away.
const headLength = 4

// index finds any number of secrets in one pass over a text.
type index struct {
	maybe  *[1 << 13]bool // by a head's hash; spares nearly every map lookup
	byHead map[uint32][]string
	short  []string
}

// span is a part of a text to hide.
type span struct{ start, end int }

func newIndex(secrets map[string]bool) *index {
	x := &index{maybe: new([1 << 13]bool), byHead: map[uint32][]string{}}
	seen := map[string]bool{"": true}
	for secret := range secrets {
		for _, form := range formsOf(secret) {
			switch {
			case seen[form]:
			case len(form) < headLength:
				x.short = append(x.short, form)
			default:
				head := headOf(form)
				x.maybe[hash(head)], x.byHead[head] = true, append(x.byHead[head], form)
			}
			seen[form] = true
		}
	}
	return x
}

func headOf(s string) uint32 {
	_ = s[3]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

func hash(head uint32) uint32 { return head * 2654435761 >> 19 }

// find appends every occurrence, overlapping ones too, so that no part of any secret is left.
func (x *index) find(spans []span, text string) []span {
	maybe := x.maybe
	if maybe == nil {
		return spans
	}
	for i := 0; i+headLength <= len(text); i++ {
		if head := headOf(text[i : i+headLength]); maybe[hash(head)] {
			for _, form := range x.byHead[head] {
				if strings.HasPrefix(text[i:], form) {
					spans = append(spans, span{i, i + len(form)})
				}
			}
		}
	}
	for _, word := range x.short {
		for from := 0; ; from++ {
			i := strings.Index(text[from:], word)
			if i < 0 {
				break
			}
			from += i
			before, _ := utf8.DecodeLastRuneInString(text[:from])
			after, _ := utf8.DecodeRuneInString(text[from+len(word):])
			if !isWordCharacter(before) && !isWordCharacter(after) {
				spans = append(spans, span{from, from + len(word)})
			}
		}
	}
	return spans
}
