package ci

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gobwas/glob"
)

// Globs is a compiled list of globs, which mean what they mean to Salt: Python's fnmatch.
// The zero value matches nothing. It is safe for concurrent use.
type Globs struct {
	names    map[string]bool // the entries without a wildcard, which are most of a long list
	patterns []*glob.Pattern
}

// CompileGlobs prepares globs for matching many names. As in Salt, every text is a glob.
func CompileGlobs(globs []string) Globs {
	compiled := Globs{names: map[string]bool{}}
	for _, text := range globs {
		if !strings.ContainsAny(text, "*?[") {
			compiled.names[text] = true
		} else if pattern, canMatch := translateGlob(text); canMatch {
			compiled.patterns = append(compiled.patterns, glob.MustCompile(pattern))
		}
	}
	return compiled
}

// Match reports whether a name fits one of the globs.
func (g Globs) Match(name string) bool {
	return g.names[name] || slices.ContainsFunc(g.patterns, func(p *glob.Pattern) bool { return p.Match(name) })
}

// Matches reports whether a name fits one of the globs. For many names, use CompileGlobs.
func Matches(globs []string, name string) bool { return CompileGlobs(globs).Match(name) }

// CheckGlob refuses what is nearly always a typing mistake, although Salt would read it as plain text.
func CheckGlob(text string) error {
	switch {
	case text == "":
		return errors.New("it is empty")
	case strings.Contains(globClass.ReplaceAllString(text, ""), "["):
		return errors.New("a [ is not closed; for the character itself, write [[]")
	}
	return nil
}

var (
	// The first member of a class may be a ].
	globClass = regexp.MustCompile(`(?s)\[(?:!.|[^!])[^\]]*\]`)
	globToken = regexp.MustCompile(globClass.String() + `|\*+|\?|\[|[^*?\[]+`)
)

// translateGlob rewrites a glob in the library's syntax, where backslashes and braces are special
// and a class holds only one range.
func translateGlob(text string) (pattern string, canMatch bool) {
	canMatch = true
	pattern = globToken.ReplaceAllStringFunc(strings.ToValidUTF8(text, "\uFFFD"), func(token string) string {
		if token[0] == '*' || token == "?" {
			return token[:1]
		}
		if token[0] != '[' || token == "[" {
			return glob.QuoteMeta(token)
		}
		var choices []string
		for _, r := range classRanges([]rune(token[1 : len(token)-1])) {
			if r.low == '!' { // the library would read it as "not", and has no escape in a range
				choices, r.low = append(choices, "!"), r.low+1
			}
			if r.low <= r.high {
				choices = append(choices, "["+string(r.low)+"-"+string(r.high)+"]")
			}
		}
		canMatch = canMatch && len(choices) > 0
		return "{" + strings.Join(choices, ",") + "}"
	})
	return pattern, canMatch
}

type runeRange struct{ low, high rune }

// classRanges gives the characters that a class matches, as ranges that do not overlap.
func classRanges(class []rune) []runeRange {
	negated := class[0] == '!'
	if negated {
		class = class[1:]
	}
	var listed []runeRange
	for len(class) > 0 {
		r, width := runeRange{class[0], class[0]}, 1
		if len(class) >= 3 && class[1] == '-' {
			r.high, width = class[2], 3
		}
		class = class[width:]
		switch {
		case r.low > r.high:
		case r.low == '!' && !negated && len(listed) == 0:
			// Python drops reversed ranges before it looks for the !, so [z-a!b] is [!b].
			if negated = true; width == 3 {
				listed = append(listed, runeRange{'-', '-'}, runeRange{r.high, r.high})
			}
		default:
			listed = append(listed, r)
		}
	}
	if negated {
		return otherRanges(listed)
	}
	return otherRanges(otherRanges(listed))
}

// otherRanges gives every character outside the ranges, in order.
func otherRanges(ranges []runeRange) (others []runeRange) {
	surrogates, end := runeRange{0xD800, 0xDFFF}, runeRange{unicode.MaxRune + 1, unicode.MaxRune + 1} // no text holds these
	ranges = append(ranges, surrogates, end)
	slices.SortFunc(ranges, func(a, b runeRange) int { return int(a.low - b.low) })
	var next rune
	for _, r := range ranges {
		if next < r.low {
			others = append(others, runeRange{next, r.low - 1})
		}
		next = max(next, r.high+1)
	}
	return others
}
