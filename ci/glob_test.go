package ci

import (
	"fmt"
	"strings"
	"testing"
)

// globCases are also put to Python, by TestGlobsAgreeWithPython.
var globCases = []struct {
	glob      string
	fit, miss []string
}{
	{"web1", []string{"web1"}, []string{"web10", "Web1", "web1\n"}},
	{"web*", []string{"web", "web/1", "web\n1"}, []string{"aweb", "WEB1"}},
	{"/etc/**.conf", []string{"/etc/app/a.conf"}, []string{"/etc/aXconf"}},
	{"w?b", []string{"web", "wéb", "w/b", "w\nb"}, []string{"wb", "weeb"}},
	{"[!d]*", []string{"web1", "!"}, []string{"db1", ""}},
	{"web[!1]", []string{"web2"}, []string{"web1", "web"}},
	{"[^d]*", []string{"db1", "^"}, []string{"web1"}},
	{"a[1]", []string{"a1"}, []string{"a[1]"}},
	{"a[[]1]", []string{"a[1]"}, []string{"a1"}},
	{"[]]", []string{"]"}, []string{"[]]"}},
	{"[!]]", []string{"a"}, []string{"]"}},
	{"[a-cx0-9]", []string{"b", "x", "7"}, []string{"d", "-"}},
	{"[!a-c0-9]", []string{"d", "-", "界"}, []string{"b", "7"}},
	{"[a-]", []string{"a", "-"}, []string{"b"}},
	{"[#!-%]", []string{"!", "$"}, []string{"a"}},
	{"[.-0]", []string{"/"}, []string{"\x00"}},
	{"[α-ω]", []string{"λ"}, []string{"l"}},
	{"[!\uD7FF\uE000]", []string{"\uFFFD", "\uE001"}, []string{"\uD7FF", "\uE000"}},
	{"a[z-a]", nil, []string{"a", "aa", "am", "az", "a-"}},
	{"[!z-a]", []string{"m"}, []string{""}},
	{"[z-a!b]", []string{"a"}, []string{"b"}},
	{"[[:digit:]]", []string{"d]"}, []string{"1"}},
	{"web[1*", []string{"web[1", "web[12"}, []string{"web1"}},
	{`C:\app\*`, []string{`C:\app\x`}, []string{"C:app*"}},
	{`[\]`, []string{`\`}, []string{"]"}},
	{"{a,b}*", []string{"{a,b}"}, []string{"a"}},
	{strings.Repeat("*[aab]", 30) + "c*", nil, []string{strings.Repeat("a", 200)}}, // ends only if matching is not exponential
}

func TestMatches(t *testing.T) {
	for _, c := range globCases {
		for want, names := range map[bool][]string{true: c.fit, false: c.miss} {
			for _, name := range names {
				if got := Matches([]string{"other", c.glob, "other*"}, name); got != want {
					t.Errorf("%q against %q: got %v", name, c.glob, got)
				}
			}
		}
	}
	if (Globs{}).Match("") {
		t.Error("no globs match a name")
	}
}

func TestCheckGlob(t *testing.T) {
	for glob, valid := range map[string]bool{
		"web*": true, "[]]": true, "[[]": true, "[a-]": true, `C:\`: true, "a]": true,
		"": false, "web[": false, "[]": false, "[!]": false, `a\[`: false, "[a][": false,
	} {
		if err := CheckGlob(glob); (err == nil) != valid {
			t.Errorf("%q: got %v", glob, err)
		}
	}
}

// BenchmarkGlobs matches 10,000 ids against 10,000 entries, of which each id fits one.
func BenchmarkGlobs(b *testing.B) {
	for name, format := range map[string]string{"ids": "web%05d.example.com", "prefixes": "web%05d.*", "classes": "[a-w]eb%05d.*"} {
		var ids, entries []string
		for i := range 10_000 {
			ids, entries = append(ids, fmt.Sprintf("web%05d.example.com", i)), append(entries, fmt.Sprintf(format, i))
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				globs := CompileGlobs(entries)
				for _, id := range ids {
					if !globs.Match(id) {
						b.Fatal(id)
					}
				}
			}
		})
	}
}
