package document

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var converted = [][2]string{
	{` {"v": 1.10, "n": 1e3, "big": 18446744073709551617} `, `{"v": 1.10, "n": 1e3, "big": 18446744073709551617}`},
	{"[1.10, 007, 1e3, 0x1F, 0o7, 1_000, +1, 12:30, 2026-01-02, .inf, 18446744073709551617, 0.10000000000000000001]",
		`["1.10","007","1e3","0x1F","0o7","1_000","+1","12:30","2026-01-02",".inf","18446744073709551617","0.10000000000000000001"]`},
	{"[0, -3, 1.5, 1.0, True, false, ~, 'no', \"7\", !!str 7, y]", `[0,-3,1.5,1.0,true,false,null,"no","7","7","y"]`},
	{"on: a\n1.10: b\nempty:\ntext: |\n  café\n  two\n", `{"on":"a","1.10":"b","empty":null,"text":"café\ntwo\n"}`},
	{"# note\n---\n{a: [b]}\n...\n---\n", `{"a":["b"]}`},
	{"a: &a {p: 1, q: 2}\nb: {<<: [*a, {r: 4, p: 5}], q: 3}\nc: *a", `{"a":{"p":1,"q":2},"b":{"q":3,"p":1,"r":4},"c":{"p":1,"q":2}}`},
	{strings.Repeat("- ", 64) + "1", strings.Repeat("[", 64) + "1" + strings.Repeat("]", 64)},
}

func TestValuesStayAsTypedHoweverTheFileIsSaved(t *testing.T) {
	for _, c := range converted {
		crlf := strings.ReplaceAll(c[0], "\n", "\r\n")
		little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(c[0])
		for _, saved := range []string{c[0], crlf, "\ufeff" + c[0], little, big} {
			if got, err := JSON([]byte(saved)); err != nil || string(got) != c[1] {
				t.Errorf("%q\n got %s, %v\nwant %s", saved, got, err, c[1])
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	bomb, mergeBomb := "a0: &a0 [x, x]\n", "a0: &a0 {}\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		mergeBomb += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i+1, i)
	}
	for text, want := range map[string]string{
		"":                           "empty",
		"# only a note":              "empty",
		"a: 1\nb: no":                "line 2: yes, no, on and off",
		"a: 1\n'a': 2":               `line 2: the key "a" is given twice`,
		"{\"a\": 1,\n \"a\": 2}":     `line 2, column 2: the key "a" is given twice`,
		"a: 1\n---\nb: 2":            "line 3: a second YAML document",
		`{"a": 1} {"a": 2}`:          "column 10: more text",
		`{"version": }`:              "not valid JSON",
		`{"a": hunter2}`:             "column 7: this is not valid JSON",
		`{"a": "hunter2`:             "cut short",
		"```\n{}\n```":               "on line 1, remove the Markdown fence",
		"a:\n\tb: 1":                 "on line 2, indent with spaces",
		"a:\u00a01\nb: 2":            "no-break space",
		"// note\n{\n\"a\": 1}":      "JSON has no comments",
		"sls: a\ntarget: *":          "on line 2, quote a value",
		"a: *hunter2":                "quote it",
		"a: !hunter2":                "quote it",
		"a: &hunter2":                "quote it",
		"a: {{ hunter2 }}":           "quote a value",
		"a: [hunter2\nb: 1":          "neither JSON nor YAML",
		"a: {<<: hunter2}":           "only merge mappings",
		"a: 1\nb: caf\xe9":           "line 2: this is not UTF-8",
		"a\x00:\x00":                 "UTF-16 without",
		"a: &a [*a]":                 "64 levels",
		"a: &a {<<: *a}":             "64 levels",
		strings.Repeat("- ", 65):     "64 levels",
		strings.Repeat(`{"a":`, 900): "64 levels",
		bomb:                         "aliases expand",
		mergeBomb:                    "aliases expand",
	} {
		if _, err := JSON([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q: got %v, want %q and no value", text, err, want)
		}
	}
}

func FuzzJSON(f *testing.F) {
	for _, c := range converted {
		f.Add([]byte(c[0]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if out, err := JSON(data); err == nil && !json.Valid(out) {
			t.Errorf("not JSON: %s", out)
		}
	})
}
