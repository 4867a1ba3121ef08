package report

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// generalize takes out what differs between two minions' accounts of one failure.
func generalize(text, minion string) string { return replaceVolatile(replaceMinionID(text, minion)) }

// replaceMinionID replaces a minion's own id, and its host name, wherever they stand as a whole word.
func replaceMinionID(text, id string) string {
	host, _, _ := strings.Cut(id, ".")
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	for _, name := range filled([]string{id, host}) {
		pieces := strings.Split(text, name)
		var out strings.Builder
		for i, piece := range pieces[:len(pieces)-1] {
			out.WriteString(piece)
			if inWord(utf8.DecodeLastRuneInString(piece)) || inWord(utf8.DecodeRuneInString(pieces[i+1])) {
				out.WriteString(name)
			} else {
				out.WriteByte(1)
			}
		}
		text = out.String() + pieces[len(pieces)-1]
	}
	return text
}
