//go:build salt

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
)

func (g *guardedService) otherMinions(t *testing.T) {
	const work = "sls: counted, pillar: {tag: access-limit}, "
	var together sync.WaitGroup // since the grain target waits for ghost
	for _, target := range []string{
		`target: "web*"`,
		`target: "web1 or web2", target_type: compound`,
		`target: "role:web", target_type: grain, silence: 2s`,
		`target: "web[0-9]", target_type: pcre`,
		`target: front, target_type: nodegroup`,
		`target: web1, finally: {sls: ok, target: "web*"}`,
	} {
		together.Go(func() {
			t.Run(target, func(t *testing.T) {
				if body := string(g.refuses(t, "web", work+target, 403, "allow.minions").Body); strings.Contains(body, "web2") {
					t.Errorf("the refusal names another team's minion: %s", body)
				}
			})
		})
	}
	together.Wait()
	g.refuses(t, "web", work+`target: [web1, web2]`, 403, "allow.minions")
	g.refuses(t, "web", work+`target: web1, expect: {minions: [web2]}`, 403, "allow.minions")

	// What counts is where a target leads, and the work goes to that very list.
	g.post(t, "web", work+`target: "web* and not web2", target_type: compound`).Want(200)
	calls := g.callsOf("state.")
	if got := fmt.Sprint(calls[len(calls)-1]["tgt_type"], calls[len(calls)-1]["tgt"]); got != "list[web1]" {
		t.Errorf("published to %s", got)
	}
	if run := g.post(t, "web", work+`target: "nobody*"`).Want(424).Run(); run.Reason.Code != "no_minions" || len(g.callsOf("state.")) != len(calls) {
		t.Errorf("an empty target gave %+v, or was published", run.Reason)
	}
	if ours, theirs := g.lab.Executions("web1", "access-limit"), g.lab.Executions("web2", "access-limit"); ours != 1 || theirs != 0 {
		t.Errorf("ran %d times on web1 and %d on web2", ours, theirs)
	}
	if got := string(g.ask(t, "web", "GET /v1/minions?target=web*", nil).Want(200).Body); got != `{"down":[],"up":["web1"]}`+"\n" {
		t.Errorf("minions: %s", got)
	}
}

func (g *guardedService) forbiddenWork(t *testing.T) {
	for _, c := range []struct {
		request string
		status  int
		says    string
	}{
		{`sls: changes`, 403, "allow.sls"},
		{`sls: "ok,changes"`, 403, "allow.sls"},
		{`sls: ["app.x,changes"]`, 400, "sls[0]"},
		{`sls: ["app.*"]`, 400, "sls[0]"},
		{`sls: ["app...changes"]`, 400, "sls[0]"},
		{`sls: ["app./../changes"]`, 400, "sls[0]"},
		{`sls: ["app.x/y"]`, 400, "sls[0]"},
		{`sls: [ok, "test=False"]`, 400, "sls[1]"},
		{`sls: ["app.x saltenv=dev"]`, 400, "sls[0]"},
		{`sls: ["pillar={a: b}"]`, 400, "sls[0]"},
		{`kind: highstate`, 403, "allow.kinds"},
		{`sls: ok, saltenv: dev`, 403, "allow.saltenvs"},
		{`sls: ok, pillarenv: dev`, 403, "allow.saltenvs"},
		{`sls: ok, pillar: {user: root}`, 403, "allow.pillar_keys"},
		{`sls: ok, lock: db`, 403, "allow.locks"},
		{`sls: ok, refresh: true`, 403, "allow.refresh"},
		{`sls: ok, show_diffs: true`, 403, "allow.show_diffs"},
		{`sls: ok, finally: {target: web1, sls: changes}`, 403, "finally.sls"},
		{`kind: function, function: state.apply, args: [changes]`, 403, "allow.functions"},
		{`kind: function, function: state.single, args: [test.nop], kwargs: {name: x}`, 403, "allow.functions"},
		{`kind: function, function: test.cross_test, args: [state.apply, [changes]]`, 403, "allow.functions"},
		{`kind: function, function: saltutil.cmd, args: [web2, state.apply]`, 403, "allow.functions"},
		{`kind: function, function: cp.list_states, kwargs: {saltenv: dev}`, 403, "allow.saltenvs"},
		{`kind: function, function: pillar.items, kwargs: {pillar: {user: root}}`, 403, "allow.pillar_keys"},
		{`kind: function, function: test.arg, args: [{__kwarg__: true, saltenv: dev}]`, 400, "__kwarg__"},
		{`kind: function, function: test.arg, kwargs: {__pub_user: root}`, 400, "__pub_user"},
		{`sls: ok, client: wheel`, 400, `"field":"client"`},
		{`sls: ok, tgt: "*"`, 400, `"field":"tgt"`},
		{`sls: ok, eauth: auto`, 400, `"field":"eauth"`},
		{`sls: ok, token: x`, 400, `"field":"token"`},
	} {
		g.refuses(t, "web", "target: web1, "+c.request, c.status, c.says)
	}
	g.refuses(t, "web", `kind: runner, function: state.orch, args: [orch.ok]`, 400, "orchestration")
	g.refuses(t, "web", `kind: runner, function: salt.execute, args: [web2, state.apply]`, 403, "allow.runners")
	g.refuses(t, "web", `kind: runner, function: salt.cmd, args: [state.apply]`, 403, "allow.runners")
	g.refuses(t, "web", `kind: runner, function: test.arg, args: ["saltenv=dev"]`, 400, "args[0]")
}

// test.arg gives back what it was called with.
func (g *guardedService) smuggling(t *testing.T) {
	const kwargs = `kwargs: {client: wheel, tgt: "*", tgt_type: glob, eauth: auto, token: not-a-salt-token, fun: test.version}`
	returned := func(run harness.Run) (value struct{ Kwargs map[string]any }) {
		var answer struct {
			Results []struct{ Return json.RawMessage }
		}
		g.ask(t, "web", "GET /v1/runs/"+run.ID+"/results", nil).Want(200).Decode(&answer)
		if len(answer.Results) != 1 {
			t.Fatalf("%d results, want one", len(answer.Results))
		}
		harness.Must(t, json.Unmarshal(answer.Results[0].Return, &value))
		return value
	}
	for _, request := range []string{"kind: function, target: web1, ", "kind: runner, "} {
		got := returned(g.post(t, "web", request+"function: test.arg, "+kwargs).Want(200).Run())
		if got.Kwargs["client"] != "wheel" || got.Kwargs["tgt"] != "*" {
			t.Errorf("%s: the function got %v", request, got.Kwargs)
		}
	}
	calls := g.callsOf("test.arg")
	for _, call := range calls {
		if call["client"] == "wheel" || call["tgt"] == "*" || call["eauth"] != nil || call["token"] != nil {
			t.Errorf("Salt's request has the caller's keys: %v", call)
		}
	}
	if len(calls) != 2 {
		t.Errorf("%d calls were recorded, want 2", len(calls))
	}

	// A minion reads a=b as a keyword. It must arrive as text, or not be sent at all.
	const call = "kind: function, target: web1, "
	echoed := g.post(t, "web", call+`function: test.echo, args: ["saltenv=dev"]`).Want(200).Run()
	if results := g.For(t).File(echoed.ID, "results"); !strings.Contains(results, `"return":"saltenv=dev"`) {
		t.Errorf("the argument did not stay text: %s", results)
	}
	g.post(t, "web", call+`function: test.arg, args: ["test=False", "pillar={a: b}"]`).Want(424)
	if sent := g.callsOf("test.arg")[len(calls):]; len(sent) > 0 {
		t.Errorf("arguments that would become keywords were sent: %v", sent)
	}
}

func (g *guardedService) dryRunOnly(t *testing.T) {
	const work = "target: web1, sls: counted, pillar: {tag: access-dry}"
	for _, request := range []string{
		work,
		work + ", test: false",
		work + ", test: true, finally: {kind: function, target: web1, function: test.ping}",
		`kind: function, target: web1, function: state.apply, args: [counted], kwargs: {test: true}`,
		`kind: orchestration, sls: orch.ok`,
		`kind: orchestration, sls: orch.changes, test: true`,
	} {
		g.refuses(t, "preview", request, 403, "allow.dry_run_only")
	}
	g.post(t, "preview", work+", test: true").Want(200)
	g.post(t, "preview", `kind: orchestration, sls: orch.ok, test: true`).Want(200)
	if n := g.lab.Executions("web1", "access-dry"); n != 0 {
		t.Errorf("the state ran %d times", n)
	}
}

func (g *guardedService) badInput(t *testing.T) {
	for request, says := range map[string]string{
		`sls: ok, tset: true`:              `did you mean \"test\"`,
		`sls: ok, test: "false"`:           `"field":"test"`,
		`sls: ok, test: true, test: false`: "test",
		`sls: ""`:                          `"field":"sls"`,
		`sls: ok, function: test.ping`:     `"field":"function"`,
		`sls: ok, timeout: 25h`:            `"field":"timeout"`,
		`sls: [ok`:                         "neither JSON nor YAML",
		`sls: ok, pillar: {a: ` + strings.Repeat("[", 65) + strings.Repeat("]", 65) + `}`: "64",
	} {
		g.refuses(t, harness.Token, "target: web1, "+request, 400, says)
	}
	g.refuses(t, harness.Token, "target: web1, sls: ok"+strings.Repeat(" ", 1<<20), 413, "1 MiB")
	g.ask(t, harness.Token, "POST /v1/runs?test=true", "{target: web1, sls: ok}").Want(400)
}

func (g *guardedService) realAnswers(t *testing.T) {
	for request, status := range map[string]int{
		`target: "web*", sls: fails_on_web2, batch: 1, lock: access, finally: {kind: function, target: web1, function: test.ping}`: 424,
		`kind: orchestration, sls: orch.fails`: 424,
	} {
		id := g.post(t, harness.Token, request, "Prefer: respond-async").Want(202).Run().ID
		g.ask(t, harness.Token, "GET /v1/runs/"+id, nil).Want(200)
		g.ask(t, harness.Token, "GET /v1/runs/"+id+"/verdict", nil).Want(status)
		for _, tail := range accessRunRoutes {
			g.ask(t, harness.Token, "GET /v1/runs/"+id+tail, nil).Want(200)
		}
		g.ask(t, harness.Token, "POST /v1/runs/"+id+"/cancel", nil).Want(200)
	}
	for _, path := range []string{"/v1/runs", "/healthz", "/readyz", "/metrics", "/openapi.yaml"} {
		g.ask(t, harness.Token, "GET "+path, nil).Want(200)
	}
}
