//go:build salt

package ci

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const fnmatchLines = `
import fnmatch, json, sys
for line in sys.stdin.buffer:
    glob, *names = json.loads(line)
    print(json.dumps([fnmatch.fnmatchcase(name, glob) for name in names]), flush=True)
`

// startFnmatch gives a check of our answers against those of the Python that runs the lab's Salt.
func startFnmatch(t *testing.T) func(t rapid.TB, glob string, names []string) {
	python := exec.Command("../.venv/3008.5/bin/python", "-W", "ignore", "-c", fnmatchLines)
	python.Stderr = os.Stderr
	in, _ := python.StdinPipe()
	out, _ := python.StdoutPipe()
	if err := python.Start(); err != nil {
		t.Fatalf("%v; `make test` installs it", err)
	}
	t.Cleanup(func() { in.Close(); _ = python.Wait() })
	questions, answers := json.NewEncoder(in), json.NewDecoder(out)
	return func(t rapid.TB, glob string, names []string) {
		var want []bool
		if err := questions.Encode(append([]string{glob}, names...)); err != nil {
			t.Fatal(err)
		}
		if err := answers.Decode(&want); err != nil {
			t.Fatal(err)
		}
		globs := CompileGlobs([]string{glob})
		for i, name := range names {
			if got := globs.Match(name); got != want[i] {
				t.Fatalf("%q against %q: got %v, and Python says %v", name, glob, got, want[i])
			}
		}
	}
}

func TestGlobsAgreeWithPython(t *testing.T) {
	compare := startFnmatch(t)
	for _, c := range globCases {
		compare(t, c.glob, append(c.fit, c.miss...))
	}
	const alphabet = "abz19!!^---[]]\\{},/.*? \n\x00é界😀&~|"
	text := func(least, most int) *rapid.Generator[string] {
		return rapid.StringOfN(rapid.RuneFrom([]rune(alphabet)), least, most, -1)
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 100 {
			// Random names would nearly never fit, so each grows along with the glob.
			glob, names := "", make([]string, 8)
			for range rapid.IntRange(1, 4).Draw(t, "parts") {
				part := rapid.SampledFrom([]string{"", "", "*", "?", "[", "[", "[!", "[^", "[z-a"}).Draw(t, "part")
				filler := text(1, 1)
				switch {
				case part == "":
					part = text(1, 3).Draw(t, "text")
					filler = rapid.Just(part)
				case part == "*":
					filler = text(0, 3)
				case part[0] == '[':
					part += text(0, 7).Draw(t, "members") + "]"
					filler = rapid.OneOf(filler, rapid.StringOfN(rapid.RuneFrom([]rune(part)), 1, 1, -1))
				}
				glob += part
				for i := range names {
					names[i] += filler.Draw(t, "filler")
				}
			}
			compare(t, glob, append(names, glob, strings.ToUpper(names[0]), names[0]+"\n"))
		}
	})
}
