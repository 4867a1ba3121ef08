package report_test

import (
	"encoding/json"
	"encoding/xml"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

type junitCase struct {
	Class    string `xml:"classname,attr"`
	Name     string `xml:"name,attr"`
	Outcomes []struct {
		XMLName xml.Name
	} `xml:",any"`
}

func casesOf(t testing.TB, document string) []junitCase {
	t.Helper()
	var parsed struct {
		Cases []junitCase `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal([]byte(document), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed.Cases
}

func junitFaults(t testing.TB, f fixture) []string {
	return caseFaults(casesOf(t, f.as(t, report.JUnit)), f.run.Passed)
}

func caseFaults(cases []junitCase, passed bool) (faults []string) {
	seen, red := map[[2]string]bool{}, false
	for _, c := range cases {
		if seen[[2]string{c.Class, c.Name}] || len(c.Outcomes) > 1 {
			faults = append(faults, "repeated, or with two outcomes: "+c.Class+" "+c.Name)
		}
		seen[[2]string{c.Class, c.Name}] = true
		red = red || len(c.Outcomes) > 0 && c.Outcomes[0].XMLName.Local != "skipped"
	}
	if len(cases) == 0 || red == passed {
		faults = append(faults, "its colour is not the run's")
	}
	return faults
}

// The verdict decides the colour, even where the results alone would say otherwise.
func TestJUnitIsRedExactlyWhenTheRunDidNotPass(t *testing.T) {
	for name, build := range handmade {
		f := build()
		for _, status := range []ci.Status{f.run.Status, ci.Passed, ci.Failed, ci.Error, ci.Canceled, ci.Running} {
			f.run.End(status, f.run.Reason)
			if faults := junitFaults(t, f); len(faults) > 0 {
				t.Errorf("%s, %s: %q", name, status, faults)
			}
		}
	}
}

func TestJUnitNamesOutliveARun(t *testing.T) {
	names := func(f fixture) (all []string) {
		for _, c := range casesOf(t, f.as(t, report.JUnit)) {
			all = append(all, c.Class+" / "+c.Name)
		}
		return all
	}
	fixed := command("migrate", 0, "")
	fixed.Status, fixed.Name = ci.Passed, "./migrate 1.11"
	before := orchestration([]ci.Step{{ID: "deploy", Status: ci.Failed}}, inStep(1, applied("web1", command("migrate", 3, "no"))))
	after := orchestration([]ci.Step{{ID: "new first step", Status: ci.Passed}, {ID: "deploy", Status: ci.Passed}}, inStep(2, applied("web1", fixed)))
	after.run.ID = "another"
	if diff := cmp.Diff(names(before), names(after)[1:]); diff != "" {
		t.Error(diff)
	}
}

func TestJSONHoldsEveryResult(t *testing.T) {
	for _, f := range []fixture{tolerant(), rollout(), neverStarted()} {
		var got struct {
			ID      string
			Status  ci.Status
			Passed  bool
			Results []ci.Result
		}
		if err := json.Unmarshal([]byte(f.as(t, report.JSON)), &got); err != nil {
			t.Fatal(err)
		}
		want := append([]ci.Result{}, f.results...)
		for i, r := range want {
			want[i].Tolerated = f.run.Passed && r.Status != ci.Passed
		}
		if diff := cmp.Diff(want, got.Results); diff != "" || got.ID != f.run.ID || got.Status != f.run.Status || got.Passed != f.run.Passed {
			t.Errorf("%s, %s, %t: %s", got.ID, got.Status, got.Passed, diff)
		}
	}
}
