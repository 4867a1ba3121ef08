package notify

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

func unprintable(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// escape replaces the characters that a format would act on, and unprintable ones by a space. It then
// shortens the text in the middle, to at most size bytes of JSON.
func escape(text string, size int, escapes map[rune]string) string {
	var pieces []string
	total := 0
	for _, r := range text {
		piece, special := escapes[r]
		if !special {
			piece = string(r)
		}
		if r != '\n' && unprintable(r) {
			piece = " "
		}
		pieces, total = append(pieces, piece), total+sizeInJSON(piece)
	}
	if total <= size {
		return strings.Join(pieces, "")
	}
	const gap = " … "
	head, tail := 0, len(pieces)
	for room := (size - len(gap)) / 2; room >= sizeInJSON(pieces[head]); head++ {
		room -= sizeInJSON(pieces[head])
	}
	for room := (size - len(gap)) / 2; room >= sizeInJSON(pieces[tail-1]); tail-- {
		room -= sizeInJSON(pieces[tail-1])
	}
	return strings.Join(pieces[:head], "") + gap + strings.Join(pieces[tail:], "")
}

func sizeInJSON(piece string) int {
	if piece == `"` || piece == `\` || piece == "\n" {
		return 2
	}
	return len(piece)
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unprintable(r) }), " ")
}

// These would end a link in Slack, or in the Markdown that Mattermost turns it into.
var addressEscapes = strings.NewReplacer("<", "%3C", ">", "%3E", "|", "%7C", "(", "%28", ")", "%29",
	" ", "%20", "`", "%60", "@", "%40", `"`, "%22", `\`, "%5C")

// linkAddress gives nothing unless the address is http or https, without credentials, and of a sane length.
func linkAddress(address string) string {
	u := webURL(address)
	if u == nil || u.User != nil {
		return ""
	}
	address = addressEscapes.Replace(u.String())
	sizeInSlack := len(address) + len("amp;")*strings.Count(address, "&")
	if sizeInSlack > addressSize || !utf8.ValidString(address) || strings.ContainsFunc(address, unprintable) {
		return ""
	}
	return address
}
