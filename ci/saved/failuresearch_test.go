package saved

import (
	"fmt"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
)

var takeSaltsWord = ci.Request{Allow: ci.Allow{Unverified: true}}

func status(text string, req ci.Request) ci.Status {
	run, _, _ := Judge([]byte(text), req)
	return run.Status
}

func TestABareListPassesOnlyIfItHoldsNames(t *testing.T) {
	for list, want := range map[string][2]ci.Status{ // without allow.unverified, and with it
		`["web1", "error-pages.example.com", "10.0.0.7", "app/init.sls", "бд1"]`: {ci.Passed, ci.Passed},
		`["Recursive requisite found"]`:                                          {ci.Failed, ci.Failed},
		`["web1", "State 'a.b' was not found in SLS 'app'"]`:                     {ci.Failed, ci.Failed},
		`["Something that no release has said yet"]`:                             {ci.Error, ci.Error},
		`["web1", ""]`:      {ci.Error, ci.Error},
		`["VALUE_TRIMMED"]`: {ci.Error, ci.Error},
		`["web1", 7]`:       {ci.Error, ci.Passed},
		`[]`:                {ci.Error, ci.Passed},
	} {
		for _, text := range []string{list, `{"return": [` + list + `]}`} {
			if got := [2]ci.Status{status(text, ci.Request{}), status(text, takeSaltsWord)}; got != want {
				t.Errorf("%s: got %v, want %v", text, got, want)
			}
		}
	}
}

func TestAllowUnverifiedNeverRescuesAFailureThatShows(t *testing.T) {
	forms := []string{
		`{"web1": %s}`, `{"return": [{"web1": %s}]}`, `[{"web1": {"return": %s}}]`, `{"data": {"web1": %s}}`,
		`{"data": {"web1": %s}, "outputter": "nested"}`,
		`{"data": {"lab": {"salt_|-a_|-my.call_|-function": {"result": true, "changes": {"ret": {"web1": %s}}}}}, "outputter": "highstate", "retcode": 0}`,
	}
	for value, want := range map[string]ci.Status{
		bad:                                                         ci.Failed,
		`{"site": {"web2": ` + bad + `}}`:                           ci.Failed,
		`[{"step": ` + bad + `}]`:                                   ci.Failed,
		`{"retcode": 2, "log": "x"}`:                                ci.Failed,
		`{"build": {"retcode": 2}}`:                                 ci.Failed,
		`{"result": false, "comment": "no"}`:                        ci.Failed,
		`{"error": "Not Found", "status": 4}`:                       ci.Failed,
		`{"TEST RESULTS": {"Failed": 0, "Missing Tests": 1}}`:       ci.Failed,
		`{"web2": "Minion did not return. [No response]"}`:          ci.Failed,
		`{"web2": ["No matching sls found for 'a' in env 'base'"]}`: ci.Failed,
		`["Recursive requisite found"]`:                             ci.Failed,
		`"'a.b' is not available."`:                                 ci.Failed,
		`"ERROR executing 'a.b': no"`:                               ci.Failed,
		`"make : Timed out after 5 seconds"`:                        ci.Failed,
		`"ERROR: no such user"`:                                     ci.Error,
		`"/bin/sh: 1: mke: not found"`:                              ci.Error,
		`["A message of some later release"]`:                       ci.Error,

		`true`: ci.Passed, `""`: ci.Passed, `"0 errors, none failed"`: ci.Passed, `["sshd", "cron"]`: ci.Passed,
		`{"retcode": 0, "log": "ERROR: retried"}`:             ci.Passed,
		`{"result": true, "error": "", "notes": ["a b"]}`:     ci.Passed,
		`{"site": {"web2": ` + good + `}}`:                    ci.Passed,
		`{"TEST RESULTS": {"Failed": 0, "Missing Tests": 0}}`: ci.Passed,
	} {
		for _, form := range forms {
			text := fmt.Sprintf(form, value)
			run, _, err := Judge([]byte(text), takeSaltsWord)
			if run.Status != want || want == ci.Error && run.Reason.Code != ci.CodeUnverified {
				t.Errorf("%s: got %s, %v, %v; want %s", text, run.Status, run.Reason, err, want)
			}
		}
	}
	for name, want := range recorded {
		if strings.HasPrefix(want, "failed") && status(sample(t, name), takeSaltsWord) != ci.Failed {
			t.Errorf("%s was rescued", name)
		}
	}
}

func TestRetcodeZeroOfAnUnnamedFunction(t *testing.T) {
	for value, want := range map[string]ci.Status{
		`{"pid": 7, "retcode": 1, "stdout": "", "stderr": ""}`: ci.Failed,
		`{"web2": ` + bad + `}`:                                ci.Failed,
		`"ERROR: printed by the command itself"`:               ci.Passed,
		`{"settings": {"success": false}}`:                     ci.Passed,
		`["a line", "another line"]`:                           ci.Passed,
	} {
		if got := status(`{"web1": {"retcode": 0, "ret": `+value+`}}`, ci.Request{}); got != want {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
}

func TestALineBySaltThatSaysItFailed(t *testing.T) {
	const line = minionsFailed + "\n"
	for name, want := range recorded {
		if text := sample(t, name) + "\n" + line; !strings.HasPrefix(want, "refused") && status(text, takeSaltsWord) != ci.Failed {
			t.Errorf("%s did not fail with the line after it", name)
		}
	}
	ok, down := sample(t, "salt-ok.json"), sample(t, "salt-down.json")
	down = strings.ReplaceAll(down, line, "")
	lenient := ci.Request{Allow: ci.Allow{Missing: []string{"ghost"}, Unverified: true}}
	for text, want := range map[string]ci.Status{
		line + ok:                 ci.Failed,
		ok + "[12:00:01] " + line: ci.Failed,
		ok + "Error running 'pkg.install': no space left\n":            ci.Failed,
		ok + "'state.aply' is not available.\n":                        ci.Failed,
		ok + "Salt request timed out. The master is not responding.\n": ci.Failed,
		ok + "No minions matched the target. No command was sent.\n":   "",
		ok + "+ grep -c '" + minionsFailed + "' out.json\n":            ci.Passed,
		`{"web1": {"retcode": 0, "ret": "` + minionsFailed + `"}}`:     ci.Passed,
		down + line:        ci.Passed,
		down + line + line: ci.Failed,
		down + "Error running 'pkg.install': no space left\n": ci.Failed,
	} {
		if got := status(text, lenient); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestAStepsNoMatchLineIsNotAnotherCommand(t *testing.T) {
	const line = "No minions matched the target. No command was sent, no jid was assigned.\n"
	check(t, "failed", line+sample(t, "salt-run-orch-fails.json"), ci.Request{}, stepFailed)
	check(t, "passed", line+sample(t, "salt-run-orch-changes.json"), takeSaltsWord, bothPassed)
}

func TestWrappersOfOlderReleases(t *testing.T) {
	const steps = `{"salt_|-a_|-a_|-state": {"result": true, "changes": {"ret": {"web1": ` + good + `}}}}`
	for text, want := range map[string]string{
		`{"data": {"web1": ` + good + `}}`:                                                                       "passed web1:passed",
		`{"data": {"web1": ` + good + `, "web2": ` + bad + `}}`:                                                  web2Failed,
		`{"data": {"web1": ["Rendering SLS 'base:a' failed"]}}`:                                                  "failed web1:render_error",
		`{"data": {"web1": false}}`:                                                                              "failed web1:false_return",
		`{"data": {"os": "Debian"}}`:                                                                             "passed data:unverified",
		`{"data": {"lab": ` + steps + `, "retcode": 0}, "outputter": "highstate"}`:                               "passed web1:passed",
		`{"data": {"lab": ` + steps + `, "retcode": 0}}`:                                                         "passed web1:passed",
		`{"data": {"lab": ` + steps + `, "retcode": 1}, "outputter": "highstate"}`:                               "failed web1:passed",
		`{"data": {"lab": ` + good + `, "retcode": 1}, "outputter": "highstate", "retcode": 0}`:                  "failed",
		`{"fun": "runner.state.orch", "success": true, "return": {"data": {"lab": ` + good + `, "retcode": 1}}}`: "failed",
		`{"lab": {"salt_|-a_|-state.orch_|-runner": {"result": true, "changes": {"data": {"lab": ` + steps + `, "retcode": 0}, "outputter": "highstate"}}}}`: "passed web1:passed",
		`{"web1": {"a_|-b_|-c_|-d": {"result": true, "retcode": 2}}}`:                                                                                        "failed web1:retcode",
		`{"web1": {"a_|-b_|-c_|-d": {"result": true, "changes": {"retcode": 2}}}}`:                                                                           "passed web1:passed",
	} {
		check(t, text, text, takeSaltsWord, want)
	}
}

func TestOutputForPeopleIsRefusedAsSuch(t *testing.T) {
	for _, text := range []string{
		"web1:\n\nSummary for web1\n------------\nSucceeded: 1\nFailed:    1\n",
		"web1:\n    'a.b' is not available.\n",
		`{"web1": ` + good + "}\n" + sample(t, "salt-3006-terse.txt"),
	} {
		check(t, text, text, takeSaltsWord, "refused: for people")
	}
}

func TestEachReturnIsJudgedByItsOwnJobsArguments(t *testing.T) {
	job := func(jid, minion, args string) string {
		return fmt.Sprintf(`{"tag": "salt/job/%[1]s/new", "data": {"fun": "cmd.run_all", "arg": %[3]s, "minions": [%[2]q]}}`+
			`{"tag": "salt/job/%[1]s/ret/%[2]s", "data": {"retcode": 0, "return": {"pid": 7, "retcode": 3, "stdout": "", "stderr": ""}}}`, jid, minion, args)
	}
	text := job("1", "web1", `["exit 3", {"ignore_retcode": true}]`) + job("2", "web2", `["exit 3"]`)
	check(t, "events", text, ci.Request{}, "failed web1:passed web2:return_failed")
}
