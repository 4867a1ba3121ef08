package config

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxEnvironment, in characters, fits a phone's header bar and leaves most of a commit status to the verdict.
const maxEnvironment = 32

func (l *loader) environment() string {
	v := l.find("environment")
	label := strings.TrimSpace(v.text)
	switch {
	case !utf8.ValidString(label) || strings.ContainsFunc(label, func(r rune) bool { return !unicode.IsPrint(r) }):
		l.fail("%s must be one line of printable text, such as production", v.name)
	case utf8.RuneCountInString(label) > maxEnvironment:
		l.fail("%s must have at most %d characters", v.name, maxEnvironment)
	}
	return label
}
