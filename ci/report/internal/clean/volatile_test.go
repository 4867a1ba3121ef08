package clean

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var volatile = regexp.MustCompile(strings.Join([]string{
	`\d{4}[-/]\d\d[-/]\d\d`, `\d\d?:\d\d:\d\d([.,]\d+)?`, `\b\d{10,}(\.\d+)?`,
	`\b(\d+[hm])*\d+(\.\d+)? ?(ms|s|secs?|seconds)\b`,
	`\b([pP]id|PID|[pP]rocess|PROCESS)[ \t:=#(\["']{1,3}\d+`, `\b\[\d+\]:`, `line \d+: +\d+ `,
	`0x[0-9a-f]{8,}`, `tmp\.?\w{6,}`,
}, "|"))

func TestReplaceVolatileAgreesWithItsPattern(t *testing.T) {
	piece := rapid.OneOf(rapid.StringMatching(volatile.String()), rapid.SampledFrom(strings.Split(
		"0|7|12|2026|1234567890|-|/|:|.|,| |\n|h|m|s|ms|sec|seconds|x|0x|abcdef|pid|Process|=|[|]:|line |tmp|é", "|")))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 200, 200).Draw(t, "pieces"), "")
		if got, want := replaceVolatile(text), volatile.ReplaceAllLiteralString(text, "#"); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
