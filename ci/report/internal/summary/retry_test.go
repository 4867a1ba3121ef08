package summary

import (
	"testing"

	"github.com/saltproof/saltproof/ci"
)

func TestRetryOfADirectRun(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*ci.Run)
		want   string
	}{
		"a list of those that failed":  {func(*ci.Run) {}, "--target-type list --target web2"},
		"an id that a shell would run": {func(r *ci.Run) { r.Minions[1].ID = "web2;id" }, ""},
		"a rule about the whole fleet": {func(r *ci.Run) { r.Request.Expect.MinMinions = 2 }, ""},
		"a rollback":                   {func(r *ci.Run) { r.Request.Rollback, r.Rollback = &ci.Request{}, &ci.Outcome{Status: ci.Passed} }, ""},
	} {
		run := ci.Run{ID: "r1", Direct: true, Request: ci.Request{Kind: ci.KindState}, Outcome: ci.Outcome{
			Status: ci.Failed, Minions: []ci.Minion{{ID: "web1", Status: ci.Passed}, {ID: "web2", Status: ci.Failed}},
		}}
		c.change(&run)
		if got := WithoutResults(run).Main.Retry(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
