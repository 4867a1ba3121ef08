package ci

import (
	"path"
	"slices"
	"strings"
)

// Matches reports whether a name fits one of the globs. A slash is a character like any other,
// since state ids are often paths.
func Matches(globs []string, name string) bool {
	flat := func(s string) string { return strings.ReplaceAll(s, "/", "\x00") }
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(flat(glob), flat(name))
		return ok || glob == name
	})
}
