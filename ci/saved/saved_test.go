package saved

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/saltproof/saltproof/ci"
)

const (
	bothPassed = "passed web1:passed web2:passed"
	web2Failed = "failed web1:passed web2:state_failed"
	ghostDown  = "failed ghost:silent web1:passed web2:passed"
	bothExit1  = "failed web1:retcode web2:retcode"
	stepFailed = "failed web2:state_failed"
	stepsDoubt = "error web1:passed web2:passed"
)

// recorded gives the right verdict on each file in testdata.
var recorded = map[string]string{
	"salt-ok.json": bothPassed, "salt-static-ok.json": bothPassed, "salt-static-ok.yaml": bothPassed,
	"salt-fails.json": web2Failed, "salt-fails.yaml": web2Failed,
	"salt-down.json": ghostDown, "salt-down.yaml": ghostDown, "salt-verbose-summary.json": ghostDown,
	"salt-batch.json": ghostDown, "salt-3006-batch.json": ghostDown,
	"salt-batch.yaml": bothPassed, "salt-batch-static.json": bothPassed, "salt-3006-batch-static.json": bothPassed,
	"salt-batch-cmd.json": bothExit1, "salt-3006-batch-cmd.json": bothExit1,
	// With --static, Salt leaves ghost out without a word.
	"salt-static-down.json": bothPassed, "salt-3006-static-down.json": bothPassed,
	"salt-dry-run.json":      "failed web1:not_applied web2:not_applied",
	"salt-render-error.json": "failed web1:render_error web2:render_error",
	"salt-cmd.json":          "error web1:unverified",
	"salt-false.json":        "failed web1:false_return",
	"salt-no-match.json":     "failed",
	"salt-highstate.txt":     "refused: --out=json",

	"salt-3006-terse.txt": "refused: for people", "salt-3006-txt.txt": "refused: for people",
	"salt-3006-batch-timeout.json": "failed web1:return_failed", "salt-3006-script-missing.json": "failed web1:return_failed",
	"salt-3006-no-function.json": "failed web1:return_failed", "salt-3006-raises.json": "failed web1:return_failed",
	"salt-3006-cmd-exit.json": "failed web1:unverified web2:unverified", "salt-3006-recursive.json": "failed web1:render_error",
	"salt-run-3006-orch-batch-unknown.json": "failed web1:return_failed web2:return_failed", "salt-run-3006-orch-local.json": "passed",
	"salt-run-3006-print-job.json": "passed web2:passed", "salt-run-3006-up.json": "passed",

	"salt-call-ok.json":   "passed local:passed",
	"salt-call-logs.json": "failed local:state_failed", "salt-call-logs.yaml": "failed local:state_failed",
	"salt-call-metadata.json": "failed web1:retcode",

	"salt-run-orch-ok.json":    "error web1:unverified web2:unverified",
	"salt-run-orch-fails.json": stepFailed, "salt-run-orch-fails.yaml": stepFailed, "salt-run-3006-orch-fails.json": stepFailed,
	"salt-run-orch-changes.json":      stepsDoubt,
	"salt-run-logs-render-error.json": "failed",
	"salt-run-list.json":              "passed",
	"salt-run-list-job.json":          ghostDown,
	"salt-run-lookup-jid.json":        bothPassed,

	"api-plain.json": bothPassed, "api-plain.yaml": web2Failed, "api-batch.json": web2Failed, "api-3006-batch.json": bothPassed,
	"api-down.json": ghostDown, "api-3006-down.json": "failed ghost:bad_return web1:passed web2:passed",
	"api-full-return.json": bothPassed, "api-full-return-down.json": "failed ghost:silent web1:retcode web2:retcode",
	"api-no-match.json": "failed", "api-runner.json": "passed", "api-async.json": "refused: only says that a job was started",
	"api-orch.json": stepFailed, "api-orch-full-return.json": stepsDoubt, "api-jobs-orch.json": stepsDoubt,
	"api-jobs.json": ghostDown, "api-jobs-unknown.json": "refused: did not know this job",

	"event-ok.json": "passed web2:passed", "event-secret.json": "failed web1:state_failed", "events-down.txt": ghostDown,
}

func sample(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// check compares a verdict, written as in recorded.
func check(t *testing.T, name, text string, req ci.Request, want string) {
	t.Helper()
	run, _, err := Judge([]byte(text), req)
	got := string(run.Status)
	for _, m := range run.Minions {
		if got += " " + m.ID + ":"; m.Reason == nil {
			got += string(m.Status)
		} else {
			got += string(m.Reason.Code)
		}
	}
	says, refused := strings.CutPrefix(want, "refused: ")
	if refused && (err == nil || !strings.Contains(err.Error(), says)) || !refused && got != want {
		t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
	}
}

func TestRecordedOutputHoweverItIsSaved(t *testing.T) {
	const logs = "+ salt 'web*' state.apply app 'pillar={\"v\": 1}'\n[Pipeline] sh\n\x1b[0;33m[WARNING ] {\"result\": false}\x1b[0m\n" +
		"/opt/salt/x.py:12: DeprecationWarning: old\n  import spwd\nWarning: Permanently added 'salt' to the list of known hosts.\n"
	files, _ := filepath.Glob("testdata/*-*")
	if len(files) != len(recorded) {
		t.Errorf("%d files for %d verdicts", len(files), len(recorded))
	}
	for name, want := range recorded {
		text := sample(t, name)
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		for how, saved := range map[string]string{
			"as it is": text, "BOM": "\ufeff" + text, "CRLF": crlf, "UTF-16": utf16, "trimmed": strings.TrimSpace(text),
			"logs": logs + text + "\n" + logs + "Finished: SUCCESS\n",
		} {
			check(t, name+", "+how, saved, ci.Request{}, want)
		}
	}
}

func TestFlags(t *testing.T) {
	for _, c := range []struct {
		file string
		req  ci.Request
		want string
	}{
		{"salt-dry-run.json", ci.Request{Test: true}, bothPassed},
		{"salt-dry-run.json", ci.Request{Test: true, Expect: ci.Expect{NoChanges: true}}, "failed web1:changed web2:changed"},
		{"salt-static-down.json", ci.Request{Expect: ci.Expect{Minions: []string{"ghost"}}}, "failed ghost:not_targeted web1:passed web2:passed"},
		{"salt-batch.json", ci.Request{Allow: ci.Allow{Missing: []string{"gh*"}}}, "passed ghost:silent web1:passed web2:passed"},
		{"salt-run-orch-changes.json", ci.Request{Allow: ci.Allow{Unverified: true}}, bothPassed},
		{"salt-run-orch-fails.json", ci.Request{Allow: ci.Allow{Unverified: true}}, stepFailed},
		{"salt-3006-batch-timeout.json", ci.Request{Expect: ci.Expect{Returns: []byte(`"sleep 5 : Timed out after 1 seconds"`)}}, "passed web1:passed"},
		{"salt-run-list.json", ci.Request{Expect: ci.Expect{MinMinions: 1}}, "failed"},
	} {
		check(t, c.file, sample(t, c.file), c.req, c.want)
	}
}

const (
	good = `{"a_|-b_|-c_|-d": {"result": true}}`
	bad  = `{"a_|-b_|-c_|-d": {"result": false}}`
	jid  = `"20260102150405123456"`
)

func TestShapes(t *testing.T) {
	const goodYAML = "web1:\n  a_|-b_|-c_|-d:\n    result: true\n"
	for text, want := range map[string]string{
		good: "passed local:passed",
		`{"web1": {"a_|-b": {"result": true}, "a_|-b_|-c_|-d_|-e": {"result": true, "changes": {"x": NaN}}}}`: "passed web1:passed",
		`{"web1": ` + good + `, "web2": {}}`:                                              "failed web1:passed web2:no_states",
		`{"web1": ` + bad + `}{"web1": ` + good + `}`:                                     "failed web1:state_failed",
		`{"web1": ` + good + `, "web1": ` + bad + `}`:                                     "failed web1:state_failed",
		`[{"web1": ` + good + `}, {"web2": ` + bad + `}]`:                                 web2Failed,
		`{"outputter": "highstate", "data": {"web1": ` + good + `, "web2": ` + bad + `}}`: web2Failed,
		`{"web1": {"pid": 7, "retcode": 3, "stdout": "", "stderr": ""}}`:                  "failed web1:retcode",
		`{"web1": true}`: "error web1:unverified",
		`{"lab": {"salt_|-a_|-a_|-state": {"result": true}}}`:                                "error",
		`{"return": [["web1", "web2"]]}`:                                                     "passed",
		`{"return": [false]}`:                                                                "failed",
		`{"return": ["Exception occurred in runner"]}`:                                       "failed",
		`["Rendering SLS 'base:app' failed"]`:                                                "failed",
		"- web1\n- web2\n":                                                                   "passed",
		"{\n\"web1\":\n[ERROR   ] in between\n" + good + "}":                                 "passed web1:passed",
		"salt/job/1/ret/web1\t" + `{"id": "web1", "fun": "a.b", "return": "", "retcode": 0}`: "passed web1:passed",
		`{"web1": ` + good + "}\nMinion 'web2' failed to respond to job sent":                "failed web1:passed web2:silent",
		goodYAML + "---\nweb2: false\n":                                                      "failed web1:passed web2:bad_return",
		goodYAML + "web2:\n- Rendering SLS 'base:a' failed\n":                                "failed web1:passed web2:render_error",
		goodYAML + "web 2:\n- Rendering SLS 'base:a' failed\n":                               "failed web 2:render_error web1:passed",
		goodYAML + "web 2: false\n":                                                          "refused: line 4",
		goodYAML + "    duration: 1\n":                                                       "refused: cut short",
		goodYAML + "web":                                                                     "refused: cut short",
		`{"web1": ` + good + "}\nweb2: false":                                                "refused: mixes formats",
		`{"web1": ` + good + "}\nweb2:\n- Rendering SLS 'base:a' failed\n":                   "refused: mixes formats",
		`{"web1": ` + good + "}\n12:00 " + `{"web2": false}`:                                 "refused: prefix",
		`{"web1": ` + good + `} ["x"]`:                                                       "refused: a file of its own",
		`{"return": [{"web1": ` + good + `}], "return": [{"web2": ` + bad + `}]}`:            "failed return:state_failed",
		`{"jid": ` + jid + `, "retcode": 1}`:                                                 "refused: beside one minion",
		"":                                                                                   "refused: no return",
		"Salt request timed out.":                                                            "refused: no return",
		strings.Repeat(`{"return": [`, 20) + strings.Repeat("]}", 20):                        "refused: nest",
	} {
		check(t, text, text, ci.Request{}, want)
	}
}

func TestNoBreakSpacesHideNoLineOfSalts(t *testing.T) {
	for line, want := range map[string]string{
		"Minion 'web2' did not respond. No job will be sent.": "failed web1:passed web2:silent",
		minionsFailed: "failed web1:passed",
	} {
		check(t, line, strings.ReplaceAll(line, " ", "\u00a0")+"\n"+`{"web1": `+good+"}", ci.Request{}, want)
	}
}

func TestAMinionNamedLikeAWrapperCannotHide(t *testing.T) {
	names := strings.Fields("return ret data local info tag outputter retcode jid fun id minions Result out success _links web1")
	failures := []string{bad, `false`, `["Rendering SLS 'base:a' failed"]`, `"Minion did not return. [No response]"`, `"Traceback"`, `{}`, `[]`}
	couldBeData := []string{`"Traceback"`, `{}`, `[]`}
	for _, failing := range names {
		for _, failure := range failures {
			texts := []string{fmt.Sprintf(`{%q: %s}`, failing, failure)}
			for _, other := range names {
				texts = append(texts,
					fmt.Sprintf(`{%q: %s, %q: %s}`, failing, failure, other, good),
					fmt.Sprintf(`{"return": [{%q: %s, %q: %s}]}`, other, good, failing, failure),
					fmt.Sprintf("{%q: %s}\n{%q: %s}", other, good, failing, failure))
			}
			for _, text := range texts {
				if run, _, _ := Judge([]byte(text), ci.Request{}); run.Passed {
					t.Errorf("passed: %s", text)
				}
				if run, _, _ := Judge([]byte(text), takeSaltsWord); run.Passed && !slices.Contains(couldBeData, failure) {
					t.Errorf("passed with allow.unverified: %s", text)
				}
			}
		}
		check(t, failing, fmt.Sprintf(`{%q: %s}`, failing, good), ci.Request{}, "passed "+failing+":passed")
	}
}

// Only a cut exactly between two documents leaves no trace in JSON.
func TestCutJSONNeverPasses(t *testing.T) {
	for _, name := range []string{"salt-ok.json", "salt-fails.json", "salt-static-ok.json", "api-plain.json", "api-jobs.json", "event-ok.json"} {
		text := strings.TrimSpace(sample(t, name))
		for i := 1; i < len(text); i++ {
			head, tail := strings.TrimSpace(text[:i]), strings.TrimSpace(text[i:])
			if run, _, _ := Judge([]byte(head), ci.Request{}); run.Passed && !strings.HasSuffix(head, "\n}") {
				t.Errorf("%s passed without what follows byte %d", name, i)
			}
			if run, _, _ := Judge([]byte(tail), ci.Request{}); run.Passed && !strings.HasSuffix(head, "\n}") {
				t.Errorf("%s passed without its first %d bytes", name, i)
			}
		}
	}
}

func TestAPassSaysWhatTheOutputCannotShow(t *testing.T) {
	for name, want := range map[string]string{"salt-static-down.json": "--expect-minions", "salt-static-ok.yaml": "no end mark", "salt-dry-run.json": "--test"} {
		if run, _, _ := Judge([]byte(sample(t, name)), ci.Request{}); !strings.Contains(strings.Join(run.Warnings, "\n"), want) {
			t.Errorf("%s: warnings %q lack %q", name, run.Warnings, want)
		}
	}
}

func FuzzJudge(f *testing.F) {
	for name := range recorded {
		f.Add(sample(f, name))
	}
	f.Fuzz(func(t *testing.T, text string) {
		run, results, err := Judge([]byte(text), ci.Request{})
		if err == nil && (!run.Status.Finished() || run.Passed != (run.Reason == nil)) {
			t.Fatalf("no verdict: %+v", run.Outcome)
		}
		if !run.Passed {
			return
		}
		if len(results) == 0 {
			t.Error("passed with no result")
		}
		for _, failure := range []string{`{"x": ` + bad + "}", "x:\n  a_|-b_|-c_|-d:\n    result: false"} {
			if run, _, _ := Judge([]byte(text+"\n"+failure), ci.Request{}); run.Passed {
				t.Errorf("still passed with this after it: %s", failure)
			}
		}
	})
}
