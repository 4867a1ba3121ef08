//go:build salt

package report_test

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci/report"
)

const readWithJUnitParser = `
import json, sys
from junitparser import JUnitXml
report = JUnitXml.fromstring(sys.stdin.buffer.read())
def counts(): return [[s.tests, s.failures, s.errors, s.skipped] for s in report]
stated = counts()
report.update_statistics()
assert stated == counts(), (stated, counts())
json.dump({
    "Counts": [report.tests, report.failures, report.errors, report.skipped],
    "Hosts": [s.hostname for s in report],
    "Classes": [c.classname.rsplit(".", 1)[1] for s in report for c in s],
    "Bodies": "".join(r.text for s in report for c in s for r in c.result),
}, sys.stdout)
`

func TestJUnitParserReadsIt(t *testing.T) {
	type reading struct {
		Counts         [4]int // tests, failures, errors, skipped
		Hosts, Classes []string
		Bodies         string
	}
	read := func(f fixture) (got reading) {
		var stderr strings.Builder
		python := exec.Command("../../.venv/tools/bin/python", "-c", readWithJUnitParser)
		python.Stdin, python.Stderr = strings.NewReader(f.as(t, report.JUnit)), &stderr
		out, err := python.Output()
		if err == nil {
			err = json.Unmarshal(out, &got)
		}
		if err != nil {
			t.Fatalf("junitparser, which `make test` installs: %v\n%s", err, &stderr)
		}
		return got
	}
	for name, want := range map[string][4]int{
		"hostile-strings": {7, 1, 1, 1}, "fleet": {405, 3, 1, 6}, "tolerant": {4, 0, 0, 2}, "never-started": {1, 0, 1, 0}, "every-step": {15, 3, 0, 4},
	} {
		got := read(handmade[name]())
		if got.Counts != want {
			t.Errorf("%s counts %v, want %v", name, got.Counts, want)
		}
		if name != "hostile-strings" {
			continue
		}
		wantAll(t, got.Bodies, "café red", "]]> </testcase>", "the end")
		if !slices.Contains(got.Hosts, "web1.example.com") || !slices.Contains(got.Classes, "web1_example_com") {
			t.Errorf("a dotted minion became one of the hosts %q and the classes %q", got.Hosts, got.Classes)
		}
	}
}
