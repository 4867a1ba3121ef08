package mask

import (
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Text masks known secrets, the configured patterns, and what has a secret's name or shape.
func (m *Masker) Text(text string) string { return m.mask(text, cuesIn(text)) }

// output prepares text from Salt for showing. Clipping comes last, or it could cut a secret in two.
func (m *Masker) output(text string, limit int) string {
	cued := cuesIn(text)
	if cued.has(cueAt|cueLine) && !m.showDiffs {
		text = dropDiffs(text)
	}
	return clip(m.mask(text, cued), limit)
}

func (m *Masker) mask(text string, cued cues) string {
	masked := hide(text, m.find(text, cued))
	if cued.has(cueColour) {
		// Colour codes can split a secret, as grep's do, and the reports strip them.
		plain := ansi.Strip(text)
		cued |= cuesIn(plain)
		if hidden := hide(plain, m.find(plain, cued)); hidden != plain && hidden != ansi.Strip(masked) {
			return hide(hidden, m.find(hidden, cued))
		}
	}
	return masked
}

var privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----.*?(-----END [A-Z0-9 ]*-----|$)`)

func (m *Masker) find(text string, cued cues) []span {
	spans := m.nearby.find(m.requested.indexes().find(nil, text), text)
	for _, pattern := range m.patterns {
		spans = matches(spans, pattern, text)
	}
	if cued.has(cueAt) {
		spans = urlCredentials(spans, text)
	}
	if cued.has(cueDash) && strings.Contains(text, "PRIVATE KEY") {
		spans = matches(spans, privateKey, text)
	}
	if cued.has(cueSeparator | cueDash) {
		spans = namedSecrets(spans, text, isSecretInOutput)
	}
	return shapedSecrets(spans, text, cued)
}

func matches(spans []span, pattern *regexp.Regexp, text string) []span {
	for _, at := range pattern.FindAllStringIndex(text, -1) {
		if at[1] > at[0] {
			spans = append(spans, span{at[0], at[1]})
		}
	}
	return spans
}

// userinfo is user:password, where people leave @ and / unescaped, or a token in the place of a
// user. A short user alone, as in ssh://git@host, is no secret, nor is a port before a path with @.
var userinfo = regexp.MustCompile(`://(?:([^\s/:"]*:[^\s/"]*)|([^\s/:@"\[]+:\d*[^\s\d/@"][^\s@"]*)|([^\s/:@"]{16,}))@`)

func urlCredentials(spans []span, text string) []span {
	if strings.Contains(text, "@") && strings.Contains(text, "://") {
		for _, at := range userinfo.FindAllStringIndex(text, -1) {
			spans = append(spans, span{at[0] + len("://"), at[1] - len("@")})
		}
	}
	return spans
}

// hide puts one marker in the place of each run of overlapping spans.
func hide(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if isInMarker(text, s) {
			continue
		}
		if s.start >= done {
			out.WriteString(text[done:s.start])
			out.WriteString(Masked)
		}
		done = max(done, s.end)
	}
	return out.String() + text[done:]
}

func isInMarker(text string, s span) bool {
	return s.end-s.start <= len(Masked) && strings.Contains(text[max(0, s.end-len(Masked)):min(len(text), s.start+len(Masked))], Masked)
}
