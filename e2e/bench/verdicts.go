package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/saltproof/saltproof/e2e/child"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

var tools = [...]string{"saltproof", "`salt`, `salt-run`", "pepper"}

// knownCase is a line of cases.jsonl, and what each of the tools made of it.
type knownCase struct {
	Name     string
	Request  json.RawMessage
	Passed   bool
	outcomes [len(tools)]outcome
}

const (
	right        = "right"
	falsePass    = "**false pass**"
	falseFailure = "false failure"
)

func (c *knownCase) grade(tool int) string {
	switch c.outcomes[tool].passed {
	case c.Passed:
		return right
	case true:
		return falsePass
	}
	return falseFailure
}

// verdicts runs the cases whose true outcome is known through saltproof and its peers.
func verdicts(t harness.T) {
	cases := readCases(t)
	queue := make(chan *knownCase, len(cases))
	for _, c := range cases {
		queue <- c
	}
	close(queue)
	var workers sync.WaitGroup
	for range min(*labs, len(cases)) {
		l := startLab(t)
		service := serve(t, l.URL)
		workers.Go(func() {
			for c := range queue {
				c.try(t, l, service)
			}
		})
	}
	workers.Wait()

	table("Tool", "Right verdicts", "False passes", "False failures")
	for tool, name := range tools {
		count := map[string]int{}
		for _, c := range cases {
			count[c.grade(tool)]++
		}
		row(name, fmt.Sprintf("%d of %d", count[right], len(cases)), count[falsePass], count[falseFailure])
	}
	table("Case that a tool gets wrong", tools[0], tools[1], tools[2])
	for _, c := range cases {
		if slices.ContainsFunc(c.outcomes[:], func(o outcome) bool { return o.passed != c.Passed }) {
			row("`"+c.Name+"`", c.grade(0), c.grade(1), c.grade(2))
		}
	}
}

func (c *knownCase) try(t harness.T, l *lab.Lab, service *harness.Service) {
	w := workOf(t, c.Request)
	attempts := [len(tools)]func() outcome{
		func() outcome {
			run := service.Submit(c.Request).Run()
			return outcome{run.Passed, run.Reason.Message}
		},
		func() outcome { return runPeer(t, saltCommand(t, l, w)) },
		func() outcome { return runPeer(t, strictPepper(t, l, w)) },
	}
	began := time.Now()
	for tool, attempt := range attempts {
		// The labs share the processors, and a peer must not be blamed for that.
		if c.outcomes[tool] = attempt(); tool > 0 && c.grade(tool) == falseFailure {
			t.Logf("%s failed %s, and gets a second try: %.400s", tools[tool], c.Name, c.outcomes[tool].said)
			c.outcomes[tool] = attempt()
		}
		if *verbose {
			t.Logf("%s by %s: %.400s", c.Name, tools[tool], c.outcomes[tool].said)
		}
	}
	t.Logf("%s: %s, %s, %s (%s)", c.Name, c.grade(0), c.grade(1), c.grade(2), time.Since(began).Round(time.Second))
	time.Sleep(rest)
}

func readCases(t harness.T) (cases []*knownCase) {
	wanted, err := regexp.Compile(*only)
	harness.Must(t, err)
	path, err := child.RepoPath("e2e", "cases.jsonl")
	harness.Must(t, err)
	file, err := os.Open(path)
	harness.Must(t, err)
	defer file.Close()
	for lines := json.NewDecoder(file); lines.More(); {
		c := &knownCase{}
		if harness.Must(t, lines.Decode(c)); wanted.MatchString(c.Name) {
			cases = append(cases, c)
		}
	}
	if len(cases) == 0 {
		t.Fatalf("no case in %s matches -cases %q", path, *only)
	}
	return cases
}
