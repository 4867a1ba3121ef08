// Command versions runs the known cases on each supported Salt and prints a
// Markdown table. Its arguments go to `go test`, as in -run TestCases/orch-.
package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/e2e/child"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

var setups = []struct{ salt, api string }{
	{"3006", lab.CherryPy}, {"3007", lab.CherryPy}, {"3008", lab.CherryPy}, {"3008", lab.Tornado},
}

func main() { harness.Main(compare) }

func compare(t harness.T) {
	table := "| Salt | salt-api | Cases | Right | Unverified | Wrong | Of those, false passes | Time |\n|---|---|---|---|---|---|---|---|\n"
	for _, setup := range setups {
		name := release(t, setup.salt)
		t.Logf("Running the cases on Salt %s with rest_%s...", name, setup.api)
		began := time.Now()
		got := runCases(t, setup.salt, setup.api)
		table += fmt.Sprintf("| %s | rest_%s | %d | %d | %d | %d | %d | %s |\n", name, setup.api,
			got.right+got.unverified+got.wrong, got.right, got.unverified, got.wrong, got.falsePasses, time.Since(began).Round(time.Second))
	}
	fmt.Print("\n", table)
}

// release asks the installed Salt for its full version.
func release(t harness.T, series string) string {
	program, err := child.RepoPath(".venv", series, "bin", "salt")
	harness.Must(t, err)
	output, err := exec.Command(program, "--version").Output()
	harness.Must(t, err)
	return strings.TrimPrefix(strings.TrimSpace(string(output)), "salt ")
}

type tally struct{ right, unverified, wrong, falsePasses int }

func runCases(t harness.T, salt, api string) (got tally) {
	e2e, err := child.RepoPath("e2e")
	harness.Must(t, err)
	args := []string{"test", e2e, "-tags=salt", "-json", "-count=1", "-parallel=4", "-timeout=2h", "-run=^TestCases$", "-salt=" + salt, "-salt-api=" + api}
	test := exec.Command("go", append(args, os.Args[1:]...)...)
	test.Stderr = os.Stderr
	stdout, err := test.StdoutPipe()
	harness.Must(t, err)
	harness.Must(t, test.Start())

	unfinished := map[string]string{} // What each test has printed so far.
	for events := json.NewDecoder(stdout); events.More(); {
		var event struct{ Action, Test, Output string }
		harness.Must(t, events.Decode(&event))
		unfinished[event.Test] += event.Output
		if !strings.HasPrefix(event.Test, "TestCases/") || event.Action != "pass" && event.Action != "fail" {
			continue
		}
		said := unfinished[event.Test]
		delete(unfinished, event.Test)
		switch {
		case event.Action == "fail":
			got.wrong++
			got.falsePasses += strings.Count(said, "outcome: false pass")
			t.Errorf("%s", said)
		case strings.Contains(said, "outcome: unverified"):
			got.unverified++
		default:
			got.right++
		}
	}
	if err := test.Wait(); got.wrong == 0 && (err != nil || got == tally{}) {
		t.Errorf("go test ran no case or did not finish (%v):\n%s", err, strings.Join(slices.Sorted(maps.Values(unfinished)), ""))
	}
	return got
}
