package ci

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
)

// Files gives paths in a saltenv the SHA-256 of what Salt must serve there, or nil if it must serve nothing.
type Files map[string]*string

// UnmarshalJSON takes null for a value, which strict decoding refuses everywhere else.
func (f *Files) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*map[string]*string)(f)) != nil {
		return errors.New("must be an object that gives each path its SHA-256, in quotes, or null")
	}
	return nil
}

// ChooseFiles gives as many paths of a saltenv as expect.files can hold, and how many more there are. It takes
// the lists in order, and the SLS files of each first. What is hidden or Markdown at the top does not count: a
// master often serves another repository's, or none.
func ChooseFiles(lists ...[]string) (chosen []string, more int) {
	taken := map[string]bool{}
	for _, list := range lists {
		list = slices.Sorted(slices.Values(list))
		for _, wantSLS := range []bool{true, false} {
			for _, name := range list {
				isSLS := path.Ext(name) == ".sls"
				isTopMarkdown, _ := path.Match("*.md", name)
				isTopHidden := strings.HasPrefix(name, ".")
				if isSLS == wantSLS && !isTopMarkdown && !isTopHidden && !taken[name] {
					chosen, taken[name] = append(chosen, name), true
				}
			}
		}
	}
	chosen = slices.DeleteFunc(chosen, func(name string) bool { return !isServedPath(name) })
	chosen = chosen[:min(len(chosen), maxFiles)]
	return chosen, len(taken) - len(chosen)
}
