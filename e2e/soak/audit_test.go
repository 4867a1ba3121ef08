package main

import (
	"slices"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

func TestAuditFindsEveryBreach(t *testing.T) {
	type runs = []harness.Run
	type jobs = []sim.JobStats
	passed, failed := harness.Run{ID: "a", Status: "passed", Passed: true}, harness.Run{ID: "a", Status: "failed"}
	first := sim.JobStats{Publishes: 1, Minions: []string{"web1", "web2"}, Passed: true}
	second := sim.JobStats{Publishes: 1, Minions: []string{"web3", "web4"}, Passed: true}
	broken, resent := second, second
	broken.Passed, resent.Publishes = false, 2

	for name, c := range map[string]struct {
		told   harness.Run
		stored runs
		jobs   jobs
		want   []string
	}{
		"true pass":            {passed, runs{passed}, jobs{first, second}, nil},
		"true failure":         {failed, runs{failed}, jobs{first, broken}, nil},
		"no verdict":           {harness.Run{}, runs{passed}, jobs{first, second}, []string{lost}},
		"forgotten":            {passed, nil, jobs{first, second}, []string{lost}},
		"verdict changed":      {passed, runs{failed}, jobs{first, second}, []string{twoVerdicts}},
		"two runs for one key": {passed, runs{passed, {ID: "b"}}, jobs{first, second}, []string{twoVerdicts}},
		"same jid again":       {passed, runs{passed}, jobs{first, resent}, []string{twice}},
		"another jid":          {passed, runs{passed}, jobs{first, first, second}, []string{twice}},
		"a minion failed":      {passed, runs{passed}, jobs{first, broken}, []string{falsePass}},
		"a wave was not sent":  {passed, runs{passed}, jobs{first}, []string{falsePass}},
		"nothing failed":       {failed, runs{failed}, jobs{first, second}, []string{falseFailure}},
	} {
		if got := breaches(c.told, c.stored, truthOf(c.jobs)); !slices.Equal(got, c.want) {
			t.Errorf("%s: found %q, want %q", name, got, c.want)
		}
	}
}
