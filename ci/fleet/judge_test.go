package fleet

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/store"
)

const secret = "plain words here"

// leaking is a failed command that shows the secret everywhere, and a changed file with a diff.
func leaking(sls any) object {
	return object{
		"cmd_|-use " + secret + "_|-echo " + secret + "_|-run": object{
			"result": false, "comment": "Ran " + secret, "__sls__": sls, "changes": object{"retcode": 1, "stderr": "bad login " + secret},
		},
		"file_|-conf_|-/etc/x_|-managed": object{"result": true, "__sls__": sls, "changes": object{"diff": "---\n+++\n@@ -1 +1 @@\n-old\n+from the diff\n"}},
	}
}

func TestSecretsAreLearnedFromEachJobsArguments(t *testing.T) {
	for name, argument := range map[string]any{
		"a schedule":               object{"pillar": object{"db": object{"password": secret}}},
		"salt-call with JSON":      `pillar={"db": {"api_keys": ["` + secret + `"]}}`,
		"salt-call with YAML":      `pillar={db: {password: ` + secret + `}}`,
		"salt-call with a keyword": "password=" + secret,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.see(r.result(leaking("app"), "state.apply", "app", argument), r.result(leaking(nil), "state.single", "cmd.run", "echo "+secret, argument))
			if all := r.everything(); strings.Contains(all, secret) || strings.Contains(all, "from the diff") || !strings.Contains(all, "bad login [masked]") {
				t.Errorf("%+v\n%+v", r.minions(Query{}), r.history())
			}
		})
	}
}

func TestMaskPatternsApply(t *testing.T) {
	r := newRig(t)
	r.watcher.judge.patterns = []*regexp.Regexp{regexp.MustCompile(`plain \w+ here`)}
	if r.see(r.result(leaking("app"), "state.highstate")); strings.Contains(r.everything(), secret) {
		t.Errorf("%+v", r.history())
	}
}

func TestTextIsWithheldWhereArgumentsCannotBeRead(t *testing.T) {
	r := newRig(t)
	lost := r.result(leaking("db"), "state.apply")
	delete(lost, "fun_args")
	r.see(lost, r.result(leaking("app"), "state.apply", "app", `pillar={password: x, password: `+secret+`}`))
	if r.want(appFailed + " db:state_failed"); strings.Contains(r.everything(), secret) {
		t.Errorf("%+v", r.history())
	}
}

func TestOnlyFailuresAndChangesKeepDetail(t *testing.T) {
	r := newRig(t)
	r.see(r.result("app/unchanged", "state.highstate"), r.result("app/unchanged app/a+ app/b! app/c-", "state.highstate"))
	var kept []string
	for _, e := range r.history() {
		for _, s := range e.States {
			kept = append(kept, s.ID)
		}
	}
	if e := r.history()[0]; strings.Join(kept, " ") != "a b c" || e.Counts.States != 4 || e.Origin != ci.OriginSchedule || e.By != "hourly" {
		t.Errorf("kept %v of %+v", kept, e)
	}
}

// start stores a run that has started these jobs.
func (r *rig) start(req ci.Request, jids ...string) (ci.Run, store.Lease) {
	run, lease, _, err := r.store.Create(r.t.Context(), store.New{Run: ci.Run{
		ID: uuid.NewString(), Caller: "web", CreatedAt: time.Now(), Request: mask.New(nil, req).Request(req), Outcome: ci.Outcome{Status: ci.Running},
	}})
	r.must(err)
	r.must(r.store.Save(r.t.Context(), lease, store.Update{JIDs: jids}))
	return run, lease
}

func TestARunsOwnSecretsStayWithIt(t *testing.T) {
	pillar := object{"password": secret}
	for name, req := range map[string]ci.Request{
		"declared":           {Kind: ci.KindState, Secrets: []string{secret}},
		"in another request": {Kind: ci.KindState, Finally: &ci.Request{Kind: ci.KindState, Pillar: pillar}},
		"an orchestration's": {Kind: ci.KindOrchestration, Pillar: pillar},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			data := published(r.result(leaking("app"), "state.apply", "app"))
			run, _ := r.start(req, data["jid"].(string))
			r.see(data)
			if f := r.minions(Query{})[0].Failures[0]; strings.Contains(r.everything(), secret) || f.Run != run.ID || !strings.Contains(f.Reason.Message, run.ID) {
				t.Errorf("%+v", f)
			}
			r.see(r.result("app/a", "state.highstate"))
			r.want("passed")
		})
	}
}

func TestAJobThatMayBeAStepOfOursKeepsNoText(t *testing.T) {
	r := newRig(t)
	run, lease := r.start(ci.Request{Kind: ci.KindOrchestration, Secrets: []string{secret}})
	step := published(r.result(leaking("app"), "state.apply", "app"))
	r.see(published(r.result(leaking("app"), "state.apply", "app")))
	run.End(ci.Failed, ci.CodeTimeout.Because("Too slow."))
	r.must(r.store.Save(t.Context(), lease, store.Update{Run: &run}))
	if r.see(step); strings.Contains(r.everything(), secret) {
		t.Errorf("%+v", r.history())
	}

	r.clock = time.Now().UTC().Add(clockSkew)
	if r.see(published(r.result("db/a!", "state.apply", "db"))); !strings.Contains(r.history()[0].Reason.Message, "It broke") {
		t.Errorf("a later job has %+v", r.history()[0].Reason)
	}
}

func TestARunThatMayBeEmptyFailsNoMinion(t *testing.T) {
	r := newRig(t)
	data := published(r.result(object{}, "state.apply", "app"))
	r.start(ci.Request{Kind: ci.KindState, Allow: ci.Allow{Empty: true}}, data["jid"].(string))
	r.see(data)
	r.want("absent")
}

func TestAPillarInThePlaceOfTheSLSIsMasked(t *testing.T) {
	for name, argument := range map[string]any{
		"without its keyword":   `{"password": "aB3/xYz77q, w9Qq41"}`,
		"in the same quotes":    `app pillar={"password": "aB3/xYz77q"}`,
		"in the list of states": []any{"app", object{"pillar": object{"password": "aB3/xYz77q"}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.see(r.result(noRender, "state.apply", argument))
			if all := r.everything(); strings.Contains(all, "xYz77q") || strings.Contains(all, "w9Qq41") || len(r.minions(Query{})[0].Failures) != 1 {
				t.Errorf("%+v\n%+v", r.minions(Query{}), r.history())
			}
		})
	}
}
