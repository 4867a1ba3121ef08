//go:build salt

package e2e

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
	"github.com/saltproof/saltproof/e2e/recorded"
)

var repeat = flag.Int("repeat", 1, "how many times to run each orchestration case")

func init() {
	flag.StringVar(&harness.SharedLab.Salt, "salt", lab.DefaultSalt, "Salt of the shared labs: 3006, 3007, 3008 or 3008.5")
	flag.StringVar(&harness.SharedLab.API, "salt-api", lab.CherryPy, "salt-api's server in the shared labs: cherrypy or tornado")
}

// knownCase is a line of a case file.
type knownCase struct{ recorded.Case }

func TestCases(t *testing.T) {
	t.Parallel()
	for _, c := range everyKnownCase(t) {
		times := 1
		if strings.HasPrefix(c.Name, "orch-") {
			times = *repeat
		}
		for range times {
			t.Run(c.Name, func(t *testing.T) {
				t.Parallel()
				l := harness.Borrow(t)
				write := recordEvents(t, l, c.Case)
				write(c.check(t, harness.Serve(t, harness.Options{Lab: l})))
			})
		}
	}
}

// everyKnownCase reads all case files. A name selects a case and names its recording, so it must be unique.
func everyKnownCase(t *testing.T) (cases []knownCase) {
	files, err := filepath.Glob("*cases.jsonl")
	if len(files) == 0 {
		t.Fatal("no case files", err)
	}
	fileOf := map[string]string{}
	for _, file := range files {
		for _, c := range readKnownCases(t, file) {
			if other, taken := fileOf[c.Name]; taken {
				t.Fatalf("%s and %s both have a case named %s", other, file, c.Name)
			}
			fileOf[c.Name] = file
			cases = append(cases, c)
		}
	}
	return cases
}

func readKnownCases(t *testing.T, name string) (cases []knownCase) {
	file, err := os.Open(name)
	harness.Must(t, err)
	defer file.Close()
	lines := json.NewDecoder(file)
	lines.DisallowUnknownFields()
	for lines.More() {
		var c knownCase
		harness.Must(t, lines.Decode(&c))
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		t.Fatal(name, "is empty")
	}
	return cases
}

// check logs the words "false pass" and "unverified", which e2e/versions counts.
func (c knownCase) check(t *testing.T, service *harness.Service) harness.Run {
	response := service.Submit(c.Request).Want(http.StatusOK, http.StatusFailedDependency)
	run := response.Run()
	if (response.Status == http.StatusOK) != run.Passed || (run.Status == "passed") != run.Passed {
		t.Errorf("HTTP %d, status %s and passed=%t disagree", response.Status, run.Status, run.Passed)
	}
	outputs := map[string]string{"the run": string(response.Body), "the log": service.Log()}
	for _, name := range []string{"report.txt", "report.md", "junit.xml", "results"} {
		outputs[name] = service.File(run.ID, name)
	}
	c.checkOutputs(t, run, outputs)
	return run
}

// checkOutputs takes the reports under the names of their routes, and whatever else must hold no secret.
func (c knownCase) checkOutputs(t *testing.T, run harness.Run, outputs map[string]string) {
	if !json.Valid([]byte(outputs["results"])) {
		t.Error("results is not JSON")
	}
	if err := checkJUnitAgrees(outputs["junit.xml"], run.Passed); err != nil {
		t.Errorf("junit.xml: %v", err)
	}
	for name, output := range outputs {
		for _, secret := range c.Hides {
			if strings.Contains(output, secret) {
				t.Errorf("%s leaks %q", name, secret)
			}
		}
	}

	// rest_tornado loses events, so there saltproof may admit that it does not know.
	if harness.SharedLab.API == lab.Tornado && admitsDoubt(run) && len(c.differences(run, outputs["report.txt"])) > 0 {
		t.Logf("outcome: unverified (%s)", run.Reason.Code)
	} else {
		for _, difference := range c.differences(run, outputs["report.txt"]) {
			t.Error(difference)
		}
	}
	if t.Failed() {
		t.Logf("the report:\n%.4000s", outputs["report.txt"])
	}
}

// admitsDoubt reports whether a run that did not pass says that evidence is missing.
func admitsDoubt(run harness.Run) bool {
	codes := []string{run.Reason.Code}
	for _, minion := range run.Minions {
		codes = append(codes, minion.Reason.Code)
	}
	return !run.Passed && (slices.Contains(codes, "unverified") || slices.Contains(codes, "outcome_unknown"))
}

func (c knownCase) differences(run harness.Run, report string) (found []string) {
	switch {
	case run.Passed && !c.Passed:
		found = append(found, "outcome: false pass")
	case !run.Passed && c.Passed:
		found = append(found, fmt.Sprintf("the run should pass, but its status is %s: %+v", run.Status, run.Reason))
	}
	if c.Code != "" && c.Code != run.Reason.Code {
		found = append(found, fmt.Sprintf("the reason should be %s: %+v", c.Code, run.Reason))
	}
	if diff := cmp.Diff(c.Minions, run.Statuses()); c.Minions != nil && diff != "" {
		found = append(found, "minions (-want +got):\n"+diff)
	}
	for _, text := range c.Says {
		if !strings.Contains(report, text) {
			found = append(found, fmt.Sprintf("the report lacks %q", text))
		}
	}
	return found
}

// checkJUnitAgrees wants well-formed XML with uniquely named cases, red exactly
// when the run did not pass.
func checkJUnitAgrees(document string, passed bool) error {
	type name struct {
		Class string `xml:"classname,attr"`
		Name  string `xml:"name,attr"`
	}
	seen, red := map[name]bool{}, false
	for decoder := xml.NewDecoder(strings.NewReader(document)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != "testcase" {
			continue
		}
		var testcase struct {
			name
			Failure *struct{} `xml:"failure"`
			Error   *struct{} `xml:"error"`
		}
		if err := decoder.DecodeElement(&testcase, &start); err != nil {
			return err
		}
		if seen[testcase.name] {
			return fmt.Errorf("two cases are named %+v", testcase.name)
		}
		seen[testcase.name] = true
		red = red || testcase.Failure != nil || testcase.Error != nil
	}
	if len(seen) == 0 {
		return errors.New("no test case")
	}
	if red == passed {
		return fmt.Errorf("red is %t although passed is %t", red, passed)
	}
	return nil
}
