package auth

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/document"
)

func decode[T any](t *testing.T, fields string) (value T) {
	t.Helper()
	data, err := document.JSON([]byte("{" + fields + "}"))
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		t.Fatalf("%s: %v", fields, err)
	}
	return value
}

func teamWith(t *testing.T, allow Allow) Identity {
	t.Helper()
	k, err := Caller{Name: "team", TokenSHA256: Values{strings.Repeat("a", 64)}, Allow: allow}.compile()
	if err != nil {
		t.Fatal(err)
	}
	return k.identity(ViaToken)
}

// The requests skip ci.ParseRequest, to show that the rules do not lean on its checks.
func TestAllow(t *testing.T) {
	const (
		app   = `kind: state, sls: [app], `
		team  = `kinds: [state, orchestration], sls: [app, "app.*"], orchestrations: ["orch.*"], minions: ["web*"], `
		calls = `kinds: [function, runner], functions: ["*"], runners: ["*"], minions: ["*"], `
		dry   = `dry_run_only: true, kinds: [highstate, orchestration, function, runner], orchestrations: [orch.plan, "orch.*"], functions: ["*"], runners: ["*"], minions: ["*"]`
	)
	cases := []struct{ allow, request, want string }{ // want is "rule field", or empty if allowed
		{``, app, "kinds kind"},
		{`kinds: [state]`, app, "sls sls"},
		{`kinds: [state], sls: [app]`, app, "minions target"},
		{team, app, ""},
		{team, `kind: highstate`, "kinds kind"},
		{team, `kind: state, sls: [app.config, app]`, ""},
		{team, `kind: state, sls: [app, db]`, "sls sls"},
		{team, `kind: state, sls: ["app.x,db"]`, "sls sls"},
		{team, `kind: state, sls: ["app.*"]`, "sls sls"},
		{team, `kind: state, sls: ["app./../db"]`, "sls sls"},
		{team, `kind: state, sls: [app..db]`, "sls sls"},
		{team, `kind: state, sls: ["app.x test=False"]`, "sls sls"},
		{team, `kind: orchestration, sls: [orch.web]`, ""},
		{team, `kind: orchestration, sls: [app]`, "orchestrations sls"},
		{team, `kind: state, sls: [orch.web]`, "sls sls"},

		{team, app + `saltenv: dev`, "saltenvs saltenv"},
		{team, app + `pillarenv: dev`, "saltenvs pillarenv"},
		{team + `saltenvs: ["dev*"]`, app + `saltenv: dev, pillarenv: dev2`, ""},
		{team + `saltenvs: ["dev*"]`, app + `saltenv: "dev,prod"`, "saltenvs saltenv"},
		{team, app + `pillar: {version: 1}`, "pillar_keys pillar"},
		{team + `pillar_keys: [version]`, app + `pillar: {version: {any: thing}}`, ""},
		{team + `pillar_keys: [version]`, app + `pillar: {version: 1, user: root}`, "pillar_keys pillar"},
		{team + `pillar_keys: ["app:version"]`, app + `pillar: {app: {version: 1}}`, ""},
		{team + `pillar_keys: ["app:version"]`, app + `pillar: {app: {version: 1, user: root}}`, "pillar_keys pillar"},
		{team + `pillar_keys: ["app:version"]`, app + `pillar: {app: {}}`, "pillar_keys pillar"},
		{team + `pillar_keys: ["app:version"]`, app + `pillar: {app: null}`, "pillar_keys pillar"},

		{team, app + `lock: db`, "locks lock"},
		{team, app + `refresh: true`, "refresh refresh"},
		{team, app + `show_diffs: true`, "show_diffs show_diffs"},
		{team + `locks: ["web*"], refresh: true, show_diffs: true`, app + `lock: web, refresh: true, show_diffs: true`, ""},
		{team, app + `target: "web1,db1", target_type: list`, "minions target"},
		{team, app + `expect: {minions: [db1]}`, "minions expect.minions"},
		{team, app + `target: "pw:a*", target_type: pillar`, "pillar_targets target"},
		{team, app + `target: "web* and J|@pw|a", target_type: compound`, "pillar_targets target"},
		{team + `pillar_targets: true`, app + `target: "I@role:web", target_type: compound`, ""},
		{team, app + `finally: {kind: state, sls: [app.resume]}`, ""},
		{team, app + `finally: {kind: state, sls: [db]}`, "sls finally.sls"},
		{team, app + `finally: {kind: state, sls: [app], refresh: true}`, "refresh finally.refresh"},

		{`kinds: [highstate], minions: ["[!d]*"]`, `kind: highstate, target: web1, target_type: list`, ""},
		{`kinds: [highstate], minions: ["[!d]*"]`, `kind: highstate, target: db1, target_type: list`, "minions target"},
		{`kinds: [highstate], minions: ["[^d]*"]`, `kind: highstate, target: web1, target_type: list`, "minions target"},
		{`kinds: [highstate], minions: ["web[12]"]`, `kind: highstate, target: "web[12]", target_type: list`, "minions target"},
		{`kinds: [highstate], minions: ["{web,db}*"]`, `kind: highstate, target: db1, target_type: list`, "minions target"},
		{`kinds: [state], sls: ["[!d]*"], minions: ["*"]`, `kind: state, sls: [db]`, "sls sls"},
		{team + `saltenvs: ["[!p]*"]`, app + `saltenv: prod`, "saltenvs saltenv"},

		{`kinds: [job]`, `kind: job`, "any_job kind"},
		{`kinds: [job], any_job: true`, `kind: job`, ""},
		{`kinds: [function], functions: ["test.*"], minions: ["*"]`, `kind: function, function: cmd.run`, "functions function"},
		{`kinds: [runner], functions: [test.arg]`, `kind: runner, function: test.arg`, "runners function"},
		{calls, `kind: function, function: test.ping`, ""},
		{calls, `kind: runner, function: fileserver.update`, ""},
		{calls, `kind: function, function: "test.ping,state.apply"`, "functions function"},
		{calls, `kind: function, function: cp.get_file_str, kwargs: {saltenv: prod}`, "saltenvs kwargs.saltenv"},
		{calls, `kind: function, function: pillar.items, kwargs: {pillarenv: [prod]}`, "saltenvs kwargs.pillarenv"},
		{calls, `kind: function, function: pillar.items, kwargs: {pillar: {a: b}}`, "pillar_keys kwargs.pillar"},
		{calls, `kind: runner, function: test.arg, kwargs: {pillar: "{a: b}"}`, "pillar_keys kwargs.pillar"},
		{`kinds: [function], functions: [state.apply], minions: ["*"]`, `kind: function, function: state.apply`, ""},

		{dry, `kind: highstate, test: true`, ""},
		{dry, `kind: highstate`, "dry_run_only test"},
		{dry, `kind: highstate, test: true, finally: {kind: highstate}`, "dry_run_only finally.test"},
		{dry, `kind: function, function: test.ping, kwargs: {test: true}`, "dry_run_only kind"},
		{dry, `kind: runner, function: test.arg`, "dry_run_only kind"},
		{dry, `kind: orchestration, sls: [orch.plan], test: true`, ""},
		{dry, `kind: orchestration, sls: [orch.plan]`, "dry_run_only test"},
		{dry, `kind: orchestration, sls: [orch.other], test: true`, "dry_run_only sls"},
	}
	for kind, names := range map[string]string{
		"function": "state.apply state.single State.apply saltutil.cmd saltutil.runner saltutil.wheel publish.publish schedule.add " +
			"test.cross_test test.try_ mine.send slsutil.renderer chroot.sls docker.apply",
		"runner": "state.orchestrate_high salt.cmd salt.execute survey.diff queue.insert_runner ssh.cmd jobs.lookup_jid",
	} {
		for name := range strings.FieldsSeq(names) {
			cases = append(cases, struct{ allow, request, want string }{calls, "kind: " + kind + ", function: " + name, kind + "s function"})
		}
	}
	for _, c := range cases {
		req := decode[ci.Request](t, c.request)
		err := teamWith(t, decode[Allow](t, c.allow)).MaySubmit(req)
		got := ""
		if refusal, ok := errors.AsType[*Refusal](err); ok && strings.Contains(refusal.Message, refusal.Rule) {
			got = strings.TrimPrefix(refusal.Rule, "allow.") + " " + refusal.Field
		}
		if got != c.want || (err == nil) != (c.want == "") {
			t.Errorf("allow {%s}\nrequest {%s}\ngot %q (%v), want %q", c.allow, c.request, got, err, c.want)
		}
		if err := (Identity{Caller: Admin, admin: true}).MaySubmit(req); err != nil {
			t.Errorf("admin is refused {%s}: %v", c.request, err)
		}
	}
}

func TestMinionLimit(t *testing.T) {
	id := teamWith(t, Allow{Minions: []string{"web*"}})
	if err := id.MayReach("target", []string{"web1", "web2"}); err != nil || !id.Limited() {
		t.Errorf("limited: %v; own minions: %v", id.Limited(), err)
	}
	for _, other := range []string{"db1", "web1,db1"} {
		if err := id.MayReach("target", []string{"web1", other}); err == nil || strings.Contains(err.Error(), "db1") {
			t.Errorf("%s: got %v, want a refusal that does not name it", other, err)
		}
	}
	if teamWith(t, Allow{Minions: []string{"*"}}).Limited() {
		t.Error("* is a limit")
	}
}

func TestOtherCallersRuns(t *testing.T) {
	for _, c := range []struct {
		allow         Allow
		sees, cancels bool
	}{{Allow{}, false, false}, {Allow{SeeAllRuns: true}, true, false}, {Allow{CancelAllRuns: true}, true, true}} {
		id := Identity{Caller: "team", allow: c.allow}
		_, listErr := id.Lists("other")
		listed, _ := id.Lists("")
		if id.Sees("run", "other") != c.sees || (listErr == nil) != c.sees || (listed == "") != c.sees || (id.MayCancel("other") == nil) != c.cancels {
			t.Errorf("%+v: want to see %v and to cancel %v", c.allow, c.sees, c.cancels)
		}
		if !id.Sees("run", "team") || id.MayCancel("team") != nil {
			t.Errorf("%+v: refused its own run", c.allow)
		}
	}
}
