package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPeersCanBeGivenEveryCase(t *testing.T) {
	works := map[string]work{}
	for _, c := range readCases(t) {
		works[c.Name] = workOf(t, c.Request)
	}
	for name, want := range map[string]string{
		"state-dry-run":          `["state.apply",["changes"],{"test":true}]`,
		"state-big-output-fails": `["state.apply",["big_output"],{"pillar":{"exit":2}}]`,
		"highstate-ok":           `["state.apply",null,{}]`,
		"function-bad-kwarg":     `["pillar.get",["x"],{"output":"raw"}]`,
		"orch-ok":                `["state.orchestrate",["orch.ok"],{}]`,
	} {
		w := works[name]
		if diff := cmp.Diff(want, jsonOf(t, []any{w.Function, w.Args, w.Kwargs})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
