package verdict_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/e2e/recorded"
	"github.com/saltproof/saltproof/saltclient/wire"
)

func returnOf(t *testing.T, row string) wire.Return {
	t.Helper()
	v, err := wire.Parse([]byte(row))
	if err != nil {
		t.Fatal(err)
	}
	return wire.ReturnOf(v)
}

func codeOf(reason *ci.Reason) ci.Code {
	if reason == nil {
		return ""
	}
	return reason.Code
}

func TestMinion(t *testing.T) {
	state, dry, function := ci.Request{Kind: ci.KindState}, ci.Request{Kind: ci.KindState, Test: true}, ci.Request{Kind: ci.KindFunction}
	drift := ci.Request{Kind: ci.KindState, Expect: ci.Expect{NoChanges: true, IgnoreChanges: []string{"/var/*"}}}
	one := func(fields string) string {
		return `{"return": {"cmd_|-a_|-a_|-run": {` + fields + `}}, "retcode": 0, "success": true}`
	}
	for _, c := range []struct {
		name    string
		req     ci.Request
		row     string
		code    ci.Code
		warning string
	}{
		{"nothing but a result", state, one(`"result": true`), "", ""},
		{"odd but harmless fields", state, one(`"result": true, "duration": "0.9 ms", "name": ["a"], "comment": ["b"], "changes": "x"`), "", ""},
		{"a schedule's retcode 0 beside a failure", state, one(`"result": false`), ci.CodeStateFailed, ""},
		{"null in a real run", state, one(`"result": null`), ci.CodeNotApplied, ""},
		{"null in a dry run", dry, one(`"result": null`), "", ""},
		{"changes made in a dry run", dry, one(`"result": true, "changes": {"pid": 1}`), "", "test mode"},
		{"an uncollected parallel state", dry, one(`"result": null, "comment": "Started in a separate process"`), ci.CodeBadReturn, ""},
		{"a string for a result", state, one(`"result": "true"`), ci.CodeBadReturn, ""},
		{"blocked, with no cause in sight", state, one(`"result": false, "comment": "One or more requisite failed: x.y"`), ci.CodeStateFailed, ""},
		{"a masked exit code", state, one(`"result": true, "changes": {"retcode": 1}`), "", "exit code 1"},
		{"a retry", state, one(`"result": true, "comment": "Attempt 1: Returned a result of \"False\""`), "", "retry"},
		{"a trimmed state beside a good one", state, `{"return": {"a_|-a_|-a_|-a": {"result": true}, "b_|-b_|-b_|-b": "VALUE_TRIMMED"}}`, ci.CodeBadReturn, ""},
		{"a trimmed return", function, `{"return": "VALUE_TRIMMED", "retcode": 0}`, ci.CodeBadReturn, ""},
		{"a queued marker", function, `{"return": {"result": true, "queued": true, "__no_return__": true}, "retcode": 0}`, ci.CodeBadReturn, ""},
		{"a no_return row", function, `{"out": "no_return", "ret": "gone", "retcode": 0}`, ci.CodeSilent, ""},
		{"data that is not states", state, `{"return": {"x": {"result": true}}, "retcode": 0}`, ci.CodeBadReturn, ""},
		{"state.apply called as a function", function, `{"fun": "state.apply", "return": "fine", "retcode": 0}`, ci.CodeBadReturn, ""},
		{"no states, allowed", ci.Request{Kind: ci.KindState, Allow: ci.Allow{Empty: true}}, `{"return": {}, "retcode": 2, "success": false}`, "", ""},
		{"no states as the pillar failed", ci.Request{Kind: ci.KindState, Allow: ci.Allow{Empty: true}}, `{"return": {}, "retcode": 5}`, ci.CodeNoStates, ""},
		{"busy", state, `{"return": ["The function \"state.apply\" is running as PID 7 and was started at 2026, Jan 01 with jid 42"]}`, ci.CodeBusy, ""},
		{"no exit code", function, `{"return": ""}`, ci.CodeUnverified, ""},
		{"false with no exit code", function, `{"return": false}`, ci.CodeFalseReturn, ""},
		{"null is an answer", function, `{"return": null, "retcode": 0}`, "", "all the evidence"},
		{"drift", drift, one(`"result": true, "changes": {"pid": 1}`), ci.CodeChanged, ""},
		{"ignored drift", drift, one(`"result": true, "changes": {"pid": 1}, "__id__": "/var/run/stamp"`), "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := verdict.Minion(c.req, returnOf(t, c.row))
			if codeOf(got.Reason) != c.code || (got.Status == ci.Passed) != (c.code == "") {
				t.Errorf("got %s, %+v; want code %q", got.Status, got.Reason, c.code)
			}
			if warnings := strings.Join(got.Warnings, ""); !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
				t.Errorf("warnings are %q, want %q", warnings, c.warning)
			}
		})
	}
}

func TestAFunctionThatIsNotThereLeavesTheMinionUntouched(t *testing.T) {
	for text, want := range map[string]ci.Effect{
		"'pkg.upgrade' is not available.":          ci.EffectUntouched,
		"'pkg' __virtual__ returned False":         ci.EffectUntouched,
		"'other.call' is not available.":           ci.EffectPartial,
		"Passed invalid arguments to pkg.upgrade.": ci.EffectPartial,
	} {
		got := verdict.Minion(ci.Request{Kind: ci.KindFunction, Function: "pkg.upgrade"}, returnOf(t, `{"return": "`+text+`", "retcode": 1}`))
		if got.Assessed().Effect != want {
			t.Errorf("%s: got %+v", text, got.Minion)
		}
	}
}

func TestStateKeysOfAnyLength(t *testing.T) {
	got := verdict.Minion(ci.Request{}, returnOf(t, `{"return": {"cmd_|-id_|-a_|-b_|-run": {"result": true}, "x_|-y": {"result": true}}}`)).States
	if len(got) != 2 || got[0].ID != "id" || got[0].Name != "a_|-b" || got[0].Function != "cmd.run" || got[1].ID != "x_|-y" {
		t.Errorf("got %+v", got)
	}
}

func TestFleet(t *testing.T) {
	passed := func(id string) ci.Minion { return ci.Minion{ID: id, Status: ci.Passed} }
	failed := func(id string) ci.Minion {
		return ci.Minion{ID: id, Status: ci.Failed, Reason: ci.CodeStateFailed.Because("no")}
	}
	silent, unknown := verdict.Silent("db1").Minion, verdict.Absent("db2", ci.CodeOutcomeUnknown.Because("lost")).Minion
	everything := ci.Allow{Missing: []string{"*"}, Failures: ci.Amount{N: 100, Percent: true}, Unverified: true}
	for _, c := range []struct {
		name    string
		allow   ci.Allow
		minions []ci.Minion
		want    ci.Status
	}{
		{"nobody", ci.Allow{}, nil, ci.Failed},
		{"nobody, allowed", ci.Allow{Empty: true}, nil, ci.Passed},
		{"missing, allowed", ci.Allow{Missing: []string{"db*"}}, []ci.Minion{passed("a"), silent}, ci.Passed},
		{"another is missing", ci.Allow{Missing: []string{"web*"}}, []ci.Minion{passed("a"), silent}, ci.Failed},
		{"missing does not excuse a failure", ci.Allow{Missing: []string{"*"}}, []ci.Minion{passed("a"), failed("b")}, ci.Failed},
		{"a share rounds down", ci.Allow{Failures: ci.Amount{N: 49, Percent: true}}, []ci.Minion{passed("a"), failed("b")}, ci.Failed},
		{"silence counts as a failure", ci.Allow{Failures: ci.Amount{N: 1}}, []ci.Minion{passed("a"), failed("b"), silent}, ci.Failed},
		{"all tolerated proves nothing", everything, []ci.Minion{failed("b"), silent}, ci.Failed},
		{"nothing excuses a lost outcome", everything, []ci.Minion{passed("a"), unknown}, ci.Error},
		{"nothing excuses the unfinished", everything, []ci.Minion{passed("a"), {ID: "b", Status: ci.Pending}}, ci.Failed},
	} {
		if got := verdict.Fleet(ci.Request{Allow: c.allow}, c.minions); got.Status != c.want || got.Passed != (got.Reason == nil) {
			t.Errorf("%s: got %s, %+v; want %s", c.name, got.Status, got.Reason, c.want)
		}
	}
}

// FuzzReturn checks a pass against encoding/json's reading of the same bytes.
func FuzzReturn(f *testing.F) {
	for _, name := range []string{"state-ok", "state-fails", "state-non-finite", "state-render-error", "function-false", "orch-nested"} {
		for _, event := range recorded.Get(name).Events() {
			data, _ := event.Data()
			f.Add(data.Raw)
		}
	}
	f.Fuzz(func(t *testing.T, row string) {
		v, err := wire.Parse([]byte(row))
		if err != nil {
			return
		}
		ret := wire.ReturnOf(v)
		if o, _ := verdict.Orchestration(ci.Request{}, ret, nil); o.Passed != (o.Reason == nil) {
			t.Fatalf("passed is %t, and the reason %+v", o.Passed, o.Reason)
		}
		result := verdict.Minion(ci.Request{Kind: ci.KindState}, ret)
		if _, err := json.Marshal(result); err != nil {
			t.Fatalf("the result cannot be stored: %v", err)
		}
		if result.Status != ci.Passed {
			return
		}
		var states map[string]map[string]json.RawMessage
		if err := json.Unmarshal([]byte(ret.Value.Raw), &states); err != nil || len(states) == 0 {
			t.Fatalf("passed with no states: %s", ret.Value.Raw)
		}
		for key, state := range states {
			if string(state["result"]) != "true" {
				t.Fatalf("passed although %s has the result %s", key, state["result"])
			}
		}
	})
}

func TestARefusalThatNamesSeveralRuns(t *testing.T) {
	const line = `"The function \"state.apply\" is running as PID 7 and was started at 2026, Jan 01 with jid %d"`
	for _, jids := range [][]any{{1, 2, 3}, {3, 1, 2}, {2, 3, 1}} {
		refusal, err := wire.Parse(fmt.Appendf(nil, "["+line+","+line+","+line+"]", jids...))
		if holder := verdict.HeldBy(refusal); err != nil || holder != "1" || !verdict.RefusesCopy(refusal, "2") || verdict.RefusesCopy(refusal, "4") {
			t.Errorf("%v: held by %q, refuses a copy of 2: %t, of 4: %t (%v)", jids, holder, verdict.RefusesCopy(refusal, "2"), verdict.RefusesCopy(refusal, "4"), err)
		}
	}
}
