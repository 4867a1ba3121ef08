package doctor

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// What needs a real syndic or a real second machine is in e2e/doctor_test.go.

func TestWhoIsMissing(t *testing.T) {
	for name, c := range map[string]struct {
		listed, below, returns []string
		says                   string
	}{
		"a syndic's own key":     {[]string{"hub", "web1"}, []string{"far1"}, []string{"web1", "far1"}, "ok    minions      2 answered\n"},
		"a minion beside it":     {[]string{"hub"}, []string{"far1"}, []string{"hub", "far1"}, "ok    minions      2 answered\n"},
		"dead below and above":   {[]string{"z", "web1"}, []string{"far1", "z"}, []string{"web1"}, "2 of 3 did not answer, and will fail any run that targets them: far1 z\n"},
		"only its key matches":   {[]string{"hub"}, nil, nil, "FAIL  minions      none matches"},
		"only dead ones, below":  {nil, []string{"far1"}, nil, "FAIL  minions      none of 1 answered"},
		"one that nobody listed": {nil, nil, []string{"new1"}, "ok    minions      1 answered\n"},
	} {
		job := answers{listed: c.listed, below: map[string][]string{}, returns: map[string]int{}}
		job.take(wire.NewEvent("syndic/hub/salt/job/1/new", fmt.Appendf(nil, `{"data": {"minions": %s}}`, jsonList(c.below))))
		for _, id := range c.returns {
			job.take(wire.EventOf("salt/job/1/ret/" + id))
		}
		var out strings.Builder
		e := exam{out: &out, counts: map[string]int{}}
		if anyone := e.minions("*", job, []string{"hub"}); anyone != (len(c.returns) > 0) || !strings.Contains(out.String(), c.says) {
			t.Errorf("%s: got %t and %q, want %q", name, anyone, out.String(), c.says)
		}
	}
}

func jsonList(ids []string) string { return strings.ReplaceAll(fmt.Sprintf("%q", ids), " ", ",") }

func TestOnlyReturnsCountAsAnswers(t *testing.T) {
	job := answers{returns: map[string]int{}}
	for _, tag := range []string{"ret/b", "start/c", "ret/c", "ret/a", "ret/b", "ret/a", "ret/a"} {
		job.take(wire.EventOf("salt/job/1/" + tag))
	}
	if got := job.repeated(); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("got %v", got)
	}
}
