package verdict_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/e2e/recorded"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// withoutReturnsOf gives the story's events less all of a minion's returns.
func (s story) withoutReturnsOf(id string) []wire.Event {
	return slices.DeleteFunc(slices.Clone(s.events), func(e wire.Event) bool { return e.Kind == wire.JobReturn && e.Minion == id })
}

// In the recording, Salt passed the step and web2's own return fails.
func TestOnlyWhatSaltFailsIsTakenAsTolerated(t *testing.T) {
	for shown, tolerated := range map[string]bool{
		`{"a_|-a_|-a_|-a": {"result": false}}`:     true,
		`["Rendering SLS 'base:app' failed"]`:      true,
		`"The minion function caused an error"`:    true,
		`false`:                                    true,
		`{}`:                                       true,
		`"VALUE_TRIMMED"`:                          false,
		`{"a_|-a_|-a_|-a": "VALUE_TRIMMED"}`:       false,
		`{"a": {"result": true, "changes": [1]}}`:  false,
		`{"a_|-a_|-a_|-a": {"result": null}}`:      false,
		`{"a_|-a_|-a_|-a": "{\"result\": false}"}`: false,
	} {
		s := storyOf(recorded.Get("orch-allow-fail"))
		s.ret.Value = returnOf(t, `{"return": `+strings.Replace(s.ret.Value.Raw, s.ret.Value.Get("data.lab.*.changes.ret.web2").Raw, shown, 1)+`}`).Value
		got := s.judge(s.trace(s.events))
		if got.Passed != tolerated || warns(got, "VALUE_TRIMMED") != (shown == `"VALUE_TRIMMED"`) {
			t.Errorf("with %s shown: %s, with %q", shown, got.Status, got.Warnings)
		}
		if !tolerated && s.judge(s.trace(s.withoutReturnsOf("web2"))).Passed {
			t.Errorf("with %s shown, it passes without the minion's own return", shown)
		}
	}
}

// Only a step's comment names the minions that answered and changed nothing.
func TestATrimmedCommentDoesNotMakeALostReturnSilence(t *testing.T) {
	for _, name := range []string{"orch-ok", "orch-batch"} {
		s := storyOf(recorded.Get(name))
		step := s.ret.Value.Get("data.lab.*")
		s = s.replaced(`"changes": `+step.Get("changes").Raw+`, "comment": `+step.Get("comment").Raw, `"changes": {}, "comment": "VALUE_TRIMMED"`)
		s.Request = []byte(`{"kind": "orchestration", "sls": "x", "allow": {"missing": ["web2"]}}`)
		got := s.judge(s.trace(s.withoutReturnsOf("web2")))
		if web2, _ := got.Minion("web2"); got.Passed || codeOf(web2.Reason) != ci.CodeUnverified {
			t.Errorf("%s: %s, and web2 is %+v", name, got.Status, web2.Reason)
		}
	}

	s := storyOf(recorded.Get("orch-excused")).replaced(`"States ran successfully. No changes made to web1."`, `"VALUE_TRIMMED"`)
	trace := s.trace(s.events)
	if s.judge(trace).Passed {
		t.Error("a minion is excused as silent before the job cache has said so")
	}
	if s.gather(t, trace, cacheOf(s.events), time.Second); !s.judge(trace).Passed {
		t.Error("a minion that the job cache shows to be silent is not excused")
	}

	s = storyOf(recorded.Get("orch-no-match-allowed"))
	s = s.replaced(s.ret.Value.Get("data.lab.*.comment").Raw, `"VALUE_TRIMMED"`)
	if s.judge(s.trace(s.events)).Passed {
		t.Error("a step with a long comment passes as one that reached no minion")
	}
}

// In the recording, Salt failed the step, web1 returned and ghost did not.
func TestAStepSaysWhichMinionsSaltStoppedWaitingFor(t *testing.T) {
	down := storyOf(recorded.Get("orch-minion-down"))
	for name, c := range map[string]struct {
		comment string
		retcode int
		want    bool
	}{
		"it passed":              {"Run failed on minions: ghost, web1", 0, true},
		"it failed in any case":  {"Run failed on minions: ghost, web1", 2, false},
		"it is in fail_minions":  {"Run failed on minions: ghost", 0, false},
		"the comment is trimmed": {"VALUE_TRIMMED", 0, true},
	} {
		ret := down.replaced(down.ret.Value.Get("data.lab.*.changes.ret").Raw, `{"ghost": false, "web1": false}`,
			down.ret.Value.Get("data.lab.*.comment").Raw, `"`+c.comment+`"`).ret
		events, own := slices.Clone(down.events), down.index(wire.JobReturn, "state.sls")
		events[own] = changed(events[own], fields{"retcode": c.retcode})
		got, _ := verdict.Orchestration(down.Parsed(), ret, down.trace(events))
		if got.Passed || warns(got, "Salt stopped waiting") != c.want || warns(got, "counts as failed on web1,") != c.want {
			t.Errorf("%s: it is %s with %q", name, got.Status, got.Warnings)
		}
	}
}
