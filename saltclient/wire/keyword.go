package wire

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// Keyword finds a keyword argument in a job's arguments, however it was passed.
func Keyword(args Value, name string) Value {
	var found Value
	for _, arg := range args.Array() {
		if text, ok := strings.CutPrefix(arg.Str, name+"="); ok {
			found = gjson.Parse(strings.ToLower(text))
		} else if value := arg.Get(name); arg.IsObject() && value.Exists() {
			found = value
		}
	}
	return found
}

var keyword = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*=([^=\n].*)?\n?$`)

// LooksLikeKeyword reports whether Salt would take this positional argument for a keyword.
func LooksLikeKeyword(arg string) bool { return keyword.MatchString(arg) }
