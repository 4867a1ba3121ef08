package ci

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const (
	state    = `"target": "web*", "sls": "app"`
	function = `"kind": "function", "target": "web*", "function": "cmd.run"`
	apply    = `"kind": "function", "target": "web*", "function": "state.apply"`
	job      = `"kind": "job", "jid": "20260102150405123456"`
)

// accepted pairs what a caller writes with what it means, without the outer braces.
var accepted = [][2]string{
	{state, `"kind":"state","target":"web*","target_type":"glob","sls":["app"]`},
	{`"target": [" web1", "web2 ", "web1"], "sls": "a, b.c-d"`, `"kind":"state","target":"web1,web2","target_type":"list","sls":["a","b.c-d"]`},
	{`"kind": "highstate", "target": "web1, web2", "target_type": "list", "pillar": {}, "secrets": []`, `"kind":"highstate","target":"web1,web2","target_type":"list"`},
	{`"kind": "highstate", "target": "web[1,2]", "exclude": "a, b*"`, `"kind":"highstate","target":"web[1,2]","target_type":"glob","exclude":[{"sls":"a"},{"sls":"b*"}]`},
	{`"kind": "highstate", "target": "G@a:b and\n  web*\n", "target_type": "compound", "exclude": ["a", {"id": "x y"}]`,
		`"kind":"highstate","target":"G@a:b and web*","target_type":"compound","exclude":[{"sls":"a"},{"id":"x y"}]`},
	{`"kind": "orchestration", "sls": ["o"], "refresh": true, "saltenv": "feature/x-1.2", "pillar": {"v": 1.10, "n": 18446744073709551617, "z": null}`,
		`"kind":"orchestration","sls":["o"],"pillar":{"n":18446744073709551617,"v":1.10,"z":null},"saltenv":"feature/x-1.2","refresh":true`},
	{function + `, "args": ["A=b cmd", null, [{"__x": 1}]], "timeout": 90, "silence": "1.5", "busy_wait": 0, "batch": "25%", "canary": "1"`,
		`"kind":"function","target":"web*","target_type":"glob","function":"cmd.run","args":["A=b cmd",null,[{"__x":1}]],"timeout":"1m30s","silence":"1.5s","batch":"25%","canary":1,"busy_wait":"0s"`},
	{`"kind": "function", "target": "a", "function": "state.single", "kwargs": {"text": "x"}`, `"kind":"function","target":"a","target_type":"glob","function":"state.single","kwargs":{"text":"x"}`},
	{`"kind": "runner", "function": "a.b", "expect": {"returns": null}`, `"kind":"runner","function":"a.b","expect":{"returns":null}`},
	{`"kind": "runner", "function": "a.b", "expect": {"returns": false}`, `"kind":"runner","function":"a.b","expect":{"returns":false}`},
	{`"kind": "runner", "function": "a.b", "expect": {"returns": {"n": 18446744073709551617, "m": {"z": null, "v": [1.10]}}}`,
		`"kind":"runner","function":"a.b","expect":{"returns":{"m":{"v":[1.10],"z":null},"n":18446744073709551617}}`},
	{`"kind": "job", "jid": "20260102150405123456_77", "test": true`, `"kind":"job","test":true,"jid":"20260102150405123456_77"`},
	{`"kind": "orchestration", "sls": "o", "test": true, "finally": {"kind": "orchestration", "sls": "p"}`,
		`"kind":"orchestration","sls":["o"],"test":true,"finally":{"kind":"orchestration","sls":["p"],"test":true}`},
	{`"kind": "orchestration", "sls": "o", "test": true, "finally": {"kind": "runner", "function": "a.b"}`,
		`"kind":"orchestration","sls":["o"],"test":true,"finally":{"kind":"runner","function":"a.b"}`},
	{apply + `, "kwargs": {"test": true}, "finally": {"kind": "orchestration", "sls": "p"}`,
		`"kind":"function","target":"web*","target_type":"glob","function":"state.apply","kwargs":{"test":true},"finally":{"kind":"orchestration","sls":["p"],"test":true}`},
}

func TestAcceptedRequests(t *testing.T) {
	for _, c := range accepted {
		req, err := ParseRequest([]byte("{" + c[0] + "}"))
		if err != nil {
			t.Errorf("%s: %v", c[0], err)
			continue
		}
		if got, _ := json.Marshal(req); string(got) != "{"+c[1]+"}" {
			t.Errorf("%s\n got %s\nwant {%s}", c[0], got, c[1])
		}
	}
}

func TestRefusedRequests(t *testing.T) {
	for _, c := range []struct{ fields, field, says string }{
		{state + `, "tset": true`, "tset", `"test"`},
		{state + `, "Test": true`, "Test", `"test"`},
		{state + `, "dry_run": true`, "dry_run", `"test"`},
		{state + `, "tgt": "x"`, "tgt", `"target"`},
		{state + `, "min_minions": 2`, "min_minions", `"expect.min_minions"`},
		{state + `, "zzzzzzzz": 1`, "zzzzzzzz", "the fields are after_wave, allow"},
		{state + `, "a\nb": 1`, `"a\nb"`, "unknown field"},
		{state + `, "allow": {"mising": []}`, "allow.mising", `"missing"`},
		{state + `, "test": true, "test": false`, "test", "twice"},
		{state + `, "pillar": {"a": {"b": 1, "\u0062": 2}}`, "pillar.a.b", "twice"},
		{state + `, "test": "hunter2"`, "test", "true or false"},
		{state + `, "test": 1`, "test", "true or false"},
		{state + `, "test": null`, "test", "null"},
		{state + `, "expect": {"returns": null}`, "expect.returns", "kind function, runner"},
		{state + `, "pillar": "hunter2"`, "pillar", "an object"},
		{state + `, "secrets": "hunter2"`, "secrets", "an array"},
		{state + `, "secrets": ["a", 5]`, "secrets[1]", "a string"},
		{state + `, "pillar": {"a": hunter2}`, "", "not valid JSON"},
		{state + `, "pillar": {"a": "\ud800 hunter2"}`, "", "not valid JSON"},
		{state + `, "pillar": {"a":` + strings.Repeat("[", 63) + strings.Repeat("]", 63) + `}`, "pillar", "64 levels"},
		{state + `}{`, "", "more text"},
		{state + `, "pillar": {`, "", "cut short"},
		{state + `, "kind": "orchestrate"`, "kind", `"orchestration"`},
		{state + `, "kind": ""`, "kind", "must be one of"},
		{state + `, "target_type": "grains"`, "target_type", `"grain"`},
		{state + `, "target_type": "compound_pillar_exact"`, "target_type", "minions have no matcher for compound_pillar_exact"},
		{state + `, "function": "a.b"`, "function", "state (the default)"},
		{state + `, "kind": "highstate"`, "sls", "does not fit"},
		{`"sls": "app"`, "target", "missing"},
		{`"sls": "app", "target": []`, "target", "empty"},
		{`"sls": "app", "target": "a,b"`, "target", `"list"`},
		{`"sls": "app", "target": "a,,b", "target_type": "list"`, "target[1]", "empty"},
		{`"sls": "app", "target": ["a,b"]`, "target[0]", "one minion id"},
		{`"sls": "app", "target": ["a"], "target_type": "glob"`, "target_type", "array"},
		{`"target": "a"`, "sls", "highstate"},
		{`"target": "a", "sls": " "`, "sls", "empty"},
		{`"target": "a", "sls": []`, "sls", "empty"},
		{`"target": "a", "sls": "app,"`, "sls[1]", "empty"},
		{state + `, "saltenv": ""`, "saltenv", "empty"},
		{state + `, "pillarenv": "a,b"`, "pillarenv", "one environment"},
		{state + `, "exclude": [{"sls": "a", "id": "b"}]`, "exclude[0]", "must be"},
		{state + `, "exclude": ""`, "exclude[0]", "not empty"},
		{function + `, "test": true`, "test", "kwargs"},
		{function + `, "kwargs": {"__pub_jid": "hunter2"}`, "kwargs.__pub_jid", "Salt's own"},
		{function + `, "args": ["x", {"__kwarg__": true}]`, "args[1].__kwarg__", "Salt's own"},
		{function + `, "expect": {"no_changes": true}`, "expect.no_changes", "does not fit"},
		{function + `, "check_idempotent": true`, "check_idempotent", "does not fit"},
		{apply + `, "kwargs": {"test": "true"}`, "kwargs.test", "true or false"},
		{apply + `, "kwargs": {"Test": true}`, "kwargs.Test", "for real"},
		{apply + `, "kwargs": {"tset": true}`, "kwargs.tset", "for real"},
		{apply + `, "kwargs": {"dry_run": true}`, "kwargs.dry_run", "for real"},
		{apply + `, "kwargs": {"queue": true}`, "kwargs.queue", "busy_wait"},
		{apply + `, "args": ["app", "test=True"]`, "args[1]", "kwargs"},
		{`"kind": "function", "target": "a", "function": "test.ping,cmd.run"`, "function", "one module.function"},
		{`"kind": "runner", "function": "a.b", "args": ["a == b", "pw=hunter2"]`, "args[1]", "kwargs"},
		{`"kind": "runner"`, "function", "one module.function"},
		{`"kind": "runner", "function": "state.orch"`, "function", `"orchestration"`},
		{`"kind": "runner", "function": "state.sls"`, "function", `"orchestration"`},
		{`"kind": "runner", "function": "state.orchestrate_high"`, "function", `"orchestration"`},
		{`"kind": "runner", "function": "a.b", "refresh": true`, "refresh", "does not fit"},
		{`"kind": "orchestration", "sls": "o", "batch": 1`, "batch", "does not fit"},
		{`"kind": "job", "jid": "123"`, "jid", "20 digits"},
		{`"kind": "job", "jid": 20260102150405123456`, "jid", "in quotes"},
		{job + `, "lock": "a"`, "lock", "does not fit"},
		{job + `, "finally": {` + state + `}`, "finally", "does not fit"},
		{state + `, "timeout": "25h"`, "timeout", "24h"},
		{state + `, "timeout": 0`, "timeout", "more than zero"},
		{state + `, "timeout": ["1s"]`, "timeout", "duration"},
		{state + `, "silence": -1`, "silence", "duration"},
		{state + `, "on_timeout": "kill"`, "on_timeout", "leave, stop"},
		{state + `, "batch": 0`, "batch", "more than zero"},
		{state + `, "canary": "0%"`, "canary", "more than zero"},
		{state + `, "subset": "101%"`, "subset", "percentage"},
		{state + `, "batch_wait": 5`, "batch_wait", "batch or canary"},
		{state + `, "check_idempotent": true, "test": true`, "check_idempotent", "dry run"},
		{state + `, "expect": {"min_minions": -1}`, "expect.min_minions", "a count"},
		{state + `, "expect": {"minions": ["web*"]}`, "expect.minions[0]", "one minion id"},
		{state + `, "expect": {"ignore_changes": ["a"]}`, "expect.ignore_changes", "no effect"},
		{state + `, "allow": {"missing": ["web["]}`, "allow.missing[0]", "glob"},
		{state + `, "lock": ""`, "lock", "empty"},
		{state + `, "name": "` + strings.Repeat("n", 256) + `"`, "name", "255"},
		{state + `, "source": {"ref": "a\nb"}`, "source.ref", "one line"},
		{state + `, "finally": null`, "finally", "an object"},
		{state + `, "finally": {"target": "a"}`, "finally.sls", "missing"},
		{state + `, "finally": {` + state + `, "lock": "a"}`, "finally.lock", "its request's lock"},
		{state + `, "approval": "canary"`, "approval", "needs canary"},
		{state + `, "approval": ""`, "approval", "start, canary"},
		{state + `, "approval_wait": "121h"`, "approval_wait", "120h"},
		{state + `, "approval_wait": "2d"`, "approval_wait", `two days as "48h"`},
		{state + `, "timeout": "1 day"`, "timeout", "no unit above hours"},
		{state + `, "retry_of": ""`, "retry_of", "id of a run"},
		{`"kind": "orchestration", "sls": "a", "retry_of": "x"`, "retry_of", "does not fit kind"},
		{state + `, "retry_for": "1m"`, "retry_for", "before_wave or after_wave"},
		{state + `, "rollback": {"sls": "a", "retry_for": "1m"}`, "rollback.retry_for", "before_wave or after_wave"},
		{`"target": ["web1", "web2; reboot"], "sls": "a", "before_wave": {"sls": "b"}`, "target", "id 2"},
		{`"target": ["--all"], "sls": "a", "rollback": {"sls": "b"}`, "target", "id 1"},
		{state + `, "expect": {"files": {}}`, "expect.files", "is empty"},
		{state + `, "expect": {"files": {"a.sls": "abc"}}`, "expect.files.a.sls", "SHA-256"},
		{state + `, "expect": {"files": {"a.sls": 1}}`, "expect.files", "SHA-256"},
		{state + `, "expect": {"files": {"a?saltenv=dev": null}}`, "expect.files.a?saltenv=dev", "path from the root"},
		{state + `, "expect": {"files": {":a": null}}`, "expect.files.:a", "path from the root"},
		{state + `, "expect": {"files": {"/a": null}}`, "expect.files./a", "path from the root"},
		{state + `, "await_restart": {}`, "await_restart.after", "glob"},
		{state + `, "await_restart": {"after": "a", "within": 0}`, "await_restart.within", "more than zero"},
		{state + `, "await_restart": {"after": "a"}, "expect": {"no_changes": true}`, "await_restart", "expect.no_changes"},
		{`"kind": "function", "function": "a.b", "target": "a", "await_restart": {"after": "a"}`, "await_restart", "does not fit kind"},
		{`"kind": "orchestration", "sls": "a", "after_wave": {"sls": "a"}`, "after_wave", "does not fit kind"},
		{`"kind": "orchestration", "sls": "a", "rollback": {"sls": "a"}`, "rollback.target", "is needed"},
		{state + `, "after_wave": null`, "after_wave", "must be an object"},
		{state + `, "after_wave": {"sls": "a", "target": ""}`, "after_wave.target", "CI variable"},
		{state + `, "after_wave": {"sls": "a", "batch": 1}`, "after_wave.batch", "one job for each wave"},
		{state + `, "after_wave": {"sls": "a", "allow": {"failures": 1}}`, "after_wave.allow.failures", "run's own request"},
		{state + `, "before_wave": {"sls": "a", "target_type": "grain"}`, "before_wave.target_type", "needs a target"},
		{state + `, "before_wave": {"sls": "a", "lock": "a"}`, "before_wave.lock", "request's lock"},
		{state + `, "rollback": {"sls": "a", "approval": "start"}`, "rollback.approval", "not for its rollback"},
		{state + `, "rollback": {"kind": "job", "jid": "20260102150405123456"}`, "rollback.kind", "must start work"},
		{state + `, "test": true, "rollback": {"sls": "a", "test": false}`, "rollback.test", "dry run too"},
		{state + `, "finally": {"sls": "a"}`, "finally.target", "is missing"},
		{state + `, "finally": {` + state + `, "finally": {}}`, "finally.finally", "not for its finally"},
		{state + `, "finally": {` + job + `}`, "finally.kind", "must start work"},
		{state + `, "test": true, "finally": {` + state + `, "test": false}`, "finally.test", "dry run too"},
	} {
		_, err := ParseRequest([]byte("{" + c.fields + "}"))
		refusal, ok := errors.AsType[*FieldError](err)
		if !ok || refusal.Field != c.field || !strings.Contains(refusal.Message, c.says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\n got %v\nwant %s: ...%s..., quoting no value", c.fields, err, c.field, c.says)
		}
	}
}

func TestAnSLSNameCarriesNothingElse(t *testing.T) {
	for _, name := range []string{"a,b", "test=False", "a b", "a*", "a?", "[a]", "a..b", "../a", "a/b", `a\b`, "-a", ".a", "a.", "a\n", "a:b", "{a}"} {
		body, _ := json.Marshal(map[string]any{"target": "a", "sls": []string{"ok", name}})
		if _, err := ParseRequest(body); err == nil || !strings.HasPrefix(err.Error(), "sls[1]: ") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestEveryLimitedFieldExists(t *testing.T) {
	for field := range kindsOfField {
		object := map[string]any{field: nil}
		if nested, ok := strings.CutPrefix(field, "expect."); ok {
			object = map[string]any{"expect": map[string]any{nested: nil}}
		}
		if err := decode(object, new(Request)); err != nil && strings.Contains(err.Message, "unknown field") {
			t.Errorf("no field is called %s", field)
		}
	}
}

func TestDefaults(t *testing.T) {
	req, err := ParseRequest([]byte("{" + state + "}"))
	got := []time.Duration{req.TimeLimit(), req.SilenceLimit(), req.BusyLimit()}
	if diff := cmp.Diff([]time.Duration{2 * time.Hour, 30 * time.Second, 5 * time.Minute}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestNearest(t *testing.T) {
	for name, want := range map[string]string{"WAIT": "wait", "wiat": "wait", "minions": "minion", "x": "", "": "", "colour": ""} {
		if got := Nearest(name, []string{"wait", "minion", "id"}); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}

// A request is stored as JSON and resumed from it, so it must come back the same.
func FuzzRequestSurvivesStorage(f *testing.F) {
	for _, c := range accepted {
		f.Add([]byte("{" + c[0] + "}"))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		req, err := ParseRequest(body)
		if err != nil {
			return
		}
		stored, _ := json.Marshal(req)
		parsed, err := ParseRequest(stored)
		var loaded Request
		if err := errors.Join(err, json.Unmarshal(stored, &loaded)); err != nil {
			t.Fatalf("%s: %v", stored, err)
		}
		if diff := cmp.Diff([]Request{req, req}, []Request{parsed, loaded}); diff != "" {
			t.Error(diff)
		}
	})
}
