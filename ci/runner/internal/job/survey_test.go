package job

import (
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"github.com/saltproof/saltproof/ci"
)

// Go's regular expressions have no look-ahead, so this checks what the pattern is built from.
func TestAGlobAndItsRegexpMatchTheSameIDs(t *testing.T) {
	glob := rapid.StringMatching(`([ab.+(*?-]|\[!?(a|b|a-b|\^|\.){1,2}\]){1,5}`)
	id := rapid.StringMatching(`[ab.+(^-]{0,5}`)
	rapid.Check(t, func(t *rapid.T) {
		glob, id := glob.Draw(t, "glob"), id.Draw(t, "id")
		expression := "^" + globToken.ReplaceAllStringFunc(glob, tokenAsRegexp) + "$"
		if got, want := regexp.MustCompile(expression).MatchString(id), ci.Matches([]string{glob}, id); got != want {
			t.Fatalf("%s matches %q: %t, and %s: %t", expression, id, got, glob, want)
		}
	})
}
