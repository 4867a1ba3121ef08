package verdict_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/e2e/returns"
	"github.com/saltproof/saltproof/saltclient/wire"
)

func TestRecordedReturns(t *testing.T) {
	for salt, recorded := range returns.Recorded() {
		for _, sample := range returns.Samples(salt) {
			if ret, found := recorded[sample.Name]; !found {
				t.Errorf("%s has no recording from Salt %s", sample.Name, salt)
			} else if err := sample.Check(ret); err != nil {
				t.Errorf("Salt %s: %v", salt, err)
			}
		}
	}
}

func TestEachRowHasAFailingAndAPassingReturn(t *testing.T) {
	recorded := returns.Recorded()["3008.5"]
	for _, functions := range verdict.TableRows() {
		fails, passes := false, false
		for _, sample := range returns.Samples("3008.5") {
			ret := recorded[sample.Name]
			inRow := slices.Contains(functions, ret.Function) ||
				ret.Function == "runner.salt.cmd" && slices.Contains(functions, ret.Args.Get("0").Str)
			if saltPassed := ret.Success != nil && *ret.Success; inRow && saltPassed && sample.Parsed().Expect.Returns == nil {
				fails, passes = fails || sample.Want != "passed", passes || sample.Want == "passed"
			}
		}
		if !fails || !passes {
			t.Errorf("the row of %s needs two samples that Salt calls a success; failing: %t, passing: %t", functions[0], fails, passes)
		}
	}
}

func TestEachRowIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/verdicts.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, functions := range verdict.TableRows() {
		if name := strings.TrimPrefix(functions[0], "runner."); !strings.Contains(string(manual), "\n| `"+name+"`") {
			t.Errorf("docs/verdicts.md has no row for %s", name)
		}
	}
}

// Saved output often lacks the function, its arguments or the retcode.
func TestFailuresShowInPartialReturns(t *testing.T) {
	recorded := returns.Recorded()["3008.5"]
	for _, name := range []string{
		"run-timed-out", "run-all-timed-out", "script-missing", "http-404", "saltcheck-no-tests", "state-mocked", "module-run-state-missing",
	} {
		for _, retcode := range []*int{nil, new(0)} {
			if got := verdict.Minion(ci.Request{}, wire.Return{Value: recorded[name].Value, Retcode: retcode}); got.Status != ci.Failed {
				t.Errorf("%s alone is %s: %+v", name, got.Status, got.Reason)
			}
		}
	}
	for _, name := range []string{"mine-minion-down", "single-fails", "salt-cmd-unknown"} {
		if got, _ := verdict.Runner(ci.Request{Allow: ci.Allow{Unverified: true}}, wire.Return{Value: recorded[name].Value}); got.Status != ci.Failed {
			t.Errorf("%s alone is %s: %+v", name, got.Status, got.Reason)
		}
	}
}

func TestTheRequestSuppliesMissingArguments(t *testing.T) {
	recorded := returns.Recorded()["3008.5"]
	for _, sample := range returns.Samples("3008.5") {
		ret := recorded[sample.Name]
		ret.Function, ret.Args = "", wire.Value{}
		if err := sample.Check(ret); err != nil {
			t.Error(err)
		}
	}
}

func TestAllowMissingInsideARunner(t *testing.T) {
	ret := returns.Recorded()["3008.5"]["mine-minion-down"]
	for glob, want := range map[string]ci.Status{"gh*": ci.Passed, "web*": ci.Failed} {
		if got, _ := verdict.Runner(ci.Request{Allow: ci.Allow{Missing: []string{glob}}}, ret); got.Status != want {
			t.Errorf("with %s missing: got %s, %+v; want %s", glob, got.Status, got.Reason, want)
		}
	}
}

func TestARunnerHasNoMinionsToExpect(t *testing.T) {
	ret := returns.Recorded()["3008.5"]["other-runner-ok"]
	for _, expect := range []ci.Expect{{Minions: []string{"web1"}}, {MinMinions: 1}} {
		got, _ := verdict.Runner(ci.Request{Kind: ci.KindJob, Expect: expect}, ret)
		if got.Status != ci.Failed || codeOf(got.Reason) != ci.CodeTooFewMinions || got.Summary.NoReturn != len(expect.Minions) {
			t.Errorf("%+v: got %+v", expect, got)
		}
	}
}

func TestExpectedReturns(t *testing.T) {
	const states = `{"a_|-a_|-a_|-a": {"result": true}}`
	for _, c := range []struct {
		want, got string
		passes    bool
	}{
		{`null`, `null`, true},
		{`null`, `false`, false},
		{`false`, `false`, true},
		{`false`, `""`, false},
		{`0`, `false`, false},
		{`1`, `"1"`, false},
		{`1`, `1.0`, true},
		{`18446744073709551617`, `18446744073709551617`, true},
		{`18446744073709551617`, `18446744073709551616`, false},
		{`"é"`, `"\u00e9"`, true},
		{`"1.1"`, `"1.10"`, false},
		{`[1, 2]`, `[2, 1]`, false},
		{`[1]`, `[1, 2]`, false},
		{`[]`, `{}`, false},
		{`[{"a": 1}]`, `[{"a": 1, "b": 2}]`, false},
		{`{}`, `{}`, true},
		{`{}`, `{"a": 1}`, false},
		{`{"a": null}`, `{"b": null}`, false},
		{`{"a.b": {"c*": 1}}`, `{"a.b": {"c*": 1, "d": 2}, "e": 3}`, true},
		{`{"a": {"b": 1}}`, `{"a": {"b": 2}}`, false},
		{`{"a": {"b": 1}}`, `{"a": 1}`, false},
		{`true`, states, false},
		{`true`, `{"outputter": "highstate", "data": {"master": ` + states + `}}`, false},
	} {
		req := ci.Request{Kind: ci.KindFunction, Function: "cmd.retcode", Expect: ci.Expect{Returns: json.RawMessage(c.want)}}
		ret := returnOf(t, `{"retcode": 0, "success": true, "return": `+c.got+`}`)
		want := ci.CodeUnexpectedReturn
		if c.passes {
			want = ""
		}
		minion := verdict.Minion(req, ret)
		req.Kind = ci.KindRunner
		if runner, _ := verdict.Runner(req, ret); codeOf(minion.Reason) != want || codeOf(runner.Reason) != want {
			t.Errorf("%s against %s: the minion has %+v and the runner %+v; want %q", c.got, c.want, minion.Reason, runner.Reason, want)
		}
	}
}

func TestAnExpectedReturnNeverReplacesTheRetcode(t *testing.T) {
	req := ci.Request{Expect: ci.Expect{Returns: json.RawMessage(`"done"`)}}
	for _, row := range []string{`{"return": "done", "retcode": 3, "success": false}`, `{"return": "done"}`} {
		minion := verdict.Minion(req, returnOf(t, row))
		if runner, _ := verdict.Runner(req, returnOf(t, row)); minion.Status == ci.Passed || runner.Passed {
			t.Errorf("%s: the minion is %s and the runner %s", row, minion.Status, runner.Status)
		}
	}
}

func TestAMapThatFailsModuleRunIsNotCopiedIntoText(t *testing.T) {
	got := verdict.Minion(ci.Request{}, returnOf(t, `{"retcode": 0, "return": {"module_|-a_|-a_|-run":
		{"result": true, "changes": {"shop.login": {"success": false, "password": "hunter2"}}}}}`))
	if got.Status != ci.Failed || strings.Contains(got.Reason.Message+got.States[0].Comment, "hunter2") {
		t.Errorf("got %s, %+v, %+v", got.Status, got.Reason, got.States)
	}
}
