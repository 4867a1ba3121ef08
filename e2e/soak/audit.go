package main

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

// The ways in which a run can break the promise.
const (
	lost         = "lost"
	twoVerdicts  = "with two verdicts"
	twice        = "published twice"
	falsePass    = "passed falsely"
	falseFailure = "failed falsely"
)

// truth is what the minions did for one run.
type truth struct {
	sent   map[string]int // publishes by minion
	failed bool
}

func truthOf(jobs []sim.JobStats) truth {
	t := truth{sent: map[string]int{}}
	for _, job := range jobs {
		t.failed = t.failed || !job.Passed
		for _, id := range job.Minions {
			t.sent[id] += job.Publishes
		}
	}
	return t
}

func (t truth) passed() bool { return !t.failed && len(t.sent) == fleetSize }

func (t truth) String() string {
	switch {
	case len(t.sent) == 0:
		return "never sent"
	case t.passed():
		return "passed"
	}
	return "did not pass"
}

// breaches holds the verdict that a caller was told against the runs stored under its name, and the truth.
func breaches(told harness.Run, stored []harness.Run, truth truth) (found []string) {
	switch {
	case !slices.Contains([]string{"passed", "failed", "error", "canceled"}, told.Status) || len(stored) == 0:
		found = append(found, lost)
	case len(stored) > 1 || stored[0].ID != told.ID || stored[0].Status != told.Status:
		found = append(found, twoVerdicts)
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(truth.sent)), func(count int) bool { return count > 1 }) {
		found = append(found, twice)
	}
	if (told.Passed || told.Status == "passed") && !truth.passed() {
		found = append(found, falsePass)
	}
	if told.Status == "failed" && !truth.failed {
		found = append(found, falseFailure)
	}
	return found
}

func audit(t harness.T, service *harness.Service, callers []*caller, stats sim.Stats) {
	jobs := map[string][]sim.JobStats{}
	for _, job := range stats.Jobs {
		jobs[job.Tag] = append(jobs[job.Tag], job)
	}
	rows, broken, passes := map[string]int{}, map[string]int{}, 0
	for _, c := range callers {
		var stored struct{ Runs []harness.Run }
		service.Get("/v1/runs?name=" + c.tag).Want(http.StatusOK).Decode(&stored)
		truth := truthOf(jobs[c.tag])
		for _, breach := range breaches(c.verdict, stored.Runs, truth) {
			broken[breach]++
			t.Errorf("%s was %s.\n  told: %+v (%v)\n  stored: %+v\n  Salt: %+v", c.tag, breach, c.verdict, c.err, stored.Runs, jobs[c.tag])
		}
		if c.verdict.Passed {
			passes++
		}
		rows[fmt.Sprintf("| %s | %s | %s |", cmp.Or(c.verdict.Status, "none"), c.verdict.Reason.Code, truth)]++
	}
	fmt.Print("\n| Status | Reason | In truth | Runs |\n|---|---|---|---|\n")
	for _, row := range slices.Sorted(maps.Keys(rows)) {
		fmt.Printf("%s %d |\n", row, rows[row])
	}
	fmt.Println()
	for _, breach := range []string{lost, twoVerdicts, twice, falsePass, falseFailure} {
		fmt.Printf("Runs %s: %d\n", breach, broken[breach])
	}
	// A service that ended every run as an error would keep all those promises.
	if passes < len(callers)/2 {
		t.Errorf("only %d of %d runs passed, though most of them should", passes, len(callers))
	}
}
