package report

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// volatile matches what differs between two occurrences of one failure. Other numbers are kept:
// a 404 and a 503 are two causes.
var volatile = regexp.MustCompile(strings.Join([]string{
	`\d{4}[-/]\d\d[-/]\d\d`, `\d\d?:\d\d:\d\d([.,]\d+)?`, `\b\d{10,}(\.\d+)?`, // dates, times, epochs and jids
	`\b(\d+[hm])*\d+(\.\d+)? ?(ms|s|secs?|seconds)\b`,
	`(?i:\b(pid|process))\W{1,3}\d+`, `\w\[\d+\]:`, `line \d+: +\d+ `, // pids, as tools, syslog and shells write them
	`0x[0-9a-f]{8,}`, `tmp\.?\w{6,}`,
}, "|"))

// replaceVolatile replaces what is volatile. The pattern is slow, so it sees only the lines that it could match.
func replaceVolatile(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if strings.ContainsAny(line, "0123456789") || strings.Contains(line, "tmp") {
			lines[i] = volatile.ReplaceAllLiteralString(line, "#")
		}
	}
	return strings.Join(lines, "\n")
}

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
