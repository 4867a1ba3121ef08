package mask

import "github.com/charmbracelet/x/ansi"

// cues say which rules could apply to a text. Most text has few, and so meets no regular expression.
type cues uint8

const (
	cueAt        cues = 1 << iota // URL credentials, a diff
	cueLine                       // a diff
	cueColour                     // a secret split by colour codes
	cueSeparator                  // NAME=value, Name: value
	cueDash                       // outside a word: an option, a private key
	cueQuote                      // SQL
	cueCapitalB                   // Bearer, Basic
	cueLongWord                   // a token
)

var cueOf = [256]cues{
	'@': cueAt, '\n': cueLine, ansi.ESC: cueColour, '=': cueSeparator, ':': cueSeparator, '\'': cueQuote, '"': cueQuote, 'B': cueCapitalB,
}

// longWord is the least length of a word that may be a token. It must be a power of two: see cuesIn.
const longWord = 16

// wordMask has all bits set for the bytes that tokens are made of, so that cuesIn needs no branch.
var wordMask = func() (mask [256]int8) {
	for c := range mask {
		if isAlphanumeric(byte(c)) || c == '_' || c == '-' {
			mask[c] = -1
		}
	}
	return mask
}()

func cuesIn(text string) (found cues) {
	length := 0  // of the current word
	lengths := 0 // the bits of all lengths so far, which reach longWord only if one length has
	for i := range len(text) {
		found |= cueOf[text[i]]
		if text[i] == '-' && (i == 0 || !isAlphanumeric(text[i-1])) {
			found |= cueDash
		}
		length = (length + 1) & int(wordMask[text[i]])
		lengths |= length
	}
	if lengths >= longWord {
		found |= cueLongWord
	}
	return found
}

func (c cues) has(anyOf cues) bool { return c&anyOf != 0 }

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
