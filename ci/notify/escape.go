package notify

import (
	"strings"
	"unicode"
)

// Foreign text is only ever put in plain text, a code span or a code block, and cannot leave it.
var escapes = map[rune]string{
	'&': "&amp;", '<': "&lt;", '>': "&gt;",
	'`': "\u02cb",  // looks like a backtick, but ends no code; Slack has no escape for one
	'@': "@\u200b", // Mattermost pings for a bare @channel
}

// escape keeps text from acting as markup or a mention, and then shortens it in the middle to at most size bytes.
func escape(text string, size int) string {
	var pieces []string
	total := 0
	for _, r := range text {
		piece, special := escapes[r]
		if !special {
			piece = string(r)
		}
		if r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			piece = " "
		}
		pieces, total = append(pieces, piece), total+len(piece)
	}
	if total <= size {
		return strings.Join(pieces, "")
	}
	const gap = " … "
	head, tail := 0, len(pieces)
	for room := (size - len(gap)) / 2; room >= len(pieces[head]); head++ {
		room -= len(pieces[head])
	}
	for room := (size - len(gap)) / 2; room >= len(pieces[tail-1]); tail-- {
		room -= len(pieces[tail-1])
	}
	return strings.Join(pieces[:head], "") + gap + strings.Join(pieces[tail:], "")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// code shows a name as it is, or nothing for no name.
func code(name string) string {
	if name = strings.TrimSpace(escape(oneLine(name), nameSize)); name == "" {
		return ""
	}
	return "`" + name + "`"
}

// These would end a link in Slack, or in the Markdown that Mattermost turns it into.
var linkEscapes = strings.NewReplacer("&", "&amp;", "<", "%3C", ">", "%3E", "|", "%7C", "(", "%28", ")", "%29",
	" ", "%20", "`", "%60", "@", "%40", `"`, "%22", `\`, "%5C")

// link gives nothing unless the address is http or https, without credentials, and of a sane length.
func link(address, label string) string {
	u := webURL(address)
	if u == nil || u.User != nil {
		return ""
	}
	if address = linkEscapes.Replace(u.String()); len(address) > 2000 {
		return ""
	}
	return "<" + address + "|" + label + ">"
}
