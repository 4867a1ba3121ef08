package describe

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// JSON lays out a JSON value as an outline, in which diffs and output keep their lines.
func JSON(raw json.RawMessage) string {
	return strings.Join(outlineLines(gjson.ParseBytes(raw), 0), "\n")
}

func outlineLines(value gjson.Result, depth int) (lines []string) {
	const deepest = 10
	if value.Type == gjson.String {
		return strings.Split(strings.TrimRight(value.Str, "\n"), "\n")
	}
	if value.Type == gjson.JSON && depth < deepest {
		value.ForEach(func(key, item gjson.Result) bool {
			inner := outlineLines(item, depth+1)
			if value.IsArray() {
				lines, inner = append(lines, "- "+inner[0]), inner[1:]
			} else if len(inner) == 1 && (item.Type != gjson.JSON || inner[0] == item.Raw) {
				lines, inner = append(lines, key.Str+": "+inner[0]), nil
			} else {
				lines = append(lines, key.Str+":")
			}
			for _, line := range inner {
				lines = append(lines, "  "+line)
			}
			return true
		})
	}
	if lines == nil {
		return []string{value.Raw}
	}
	return lines
}
