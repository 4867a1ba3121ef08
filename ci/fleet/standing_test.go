package fleet

import (
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
)

type step struct {
	returned any
	call     []any // the function, then its arguments
	want     string
}

func call(all ...any) []any { return all }

var (
	high     = call("state.highstate")
	applyApp = call("state.apply", "app")
	noRender = []string{"Rendering SLS 'base:app' failed: Jinja error"}
)

const appFailed = "failed app:state_failed"

func TestWhatEndsAFailure(t *testing.T) {
	for name, steps := range map[string][]step{
		"its SLS passes, however it is applied": {
			{"base/a app/b!", high, appFailed}, {"app/b", applyApp, "passed"},
			{"app/b!", call("state.sls", "app"), appFailed}, {"base/a app/b", high, "passed"},
		},
		"other states do not": {
			{"app/b!", applyApp, appFailed}, {"base/a", call("state.apply", "base"), appFailed}, {"base/a", high, appFailed},
			{"other/b", call("state.apply", "other"), appFailed}, {"None/b", call("state.single", "test.check", "b"), appFailed},
		},
		"nor does a part of its SLS": {
			{"app/a app/b!", applyApp, appFailed},
			{"app/a", call("state.sls_id", "a", "app"), appFailed},
			{"app/a", call("state.apply", "app", object{"exclude": []any{object{"id": "b"}}}), appFailed},
			{"app/a", call("state.apply", "app", "exclude=[{id: b}]"), appFailed},
			{"app/a", call("state.sls", "app", nil, []any{object{"id": "b"}}), appFailed},
			{"app/b", call("state.sls_id", "b", "app"), "passed"},
		},
		"nor a run that failhard cut short": {
			{"app/a app/b!", applyApp, appFailed},
			{"app/a base/x! base/listener_y", high, appFailed + " base:state_failed"},
			{"base/x", call("state.apply", "base"), appFailed},
			{"app/a base/listener_port!", high, appFailed + " base:state_failed"}, // an ordinary state with such an id
		},
		"one SLS recovers while another fails": {
			{"app/a! db/x!", high, appFailed + " db:state_failed"}, {"app/a db/x!", high, "failed db:state_failed"},
			{"app/a! db/renamed base/z", high, appFailed},
		},
		"a part that fails adds to what is open": {
			{"app/a app/b!", applyApp, appFailed}, {"app/a!", call("state.sls_id", "a", "app"), appFailed},
			{"app/a", call("state.sls_id", "a", "app"), appFailed}, {"app/a app/b", applyApp, "passed"},
		},
		"a blocked SLS must run too": {
			{"db/x! app/b-", high, "failed app:blocked db:state_failed"}, {"db/x", call("state.apply", "db"), "failed app:blocked"},
			{"app/b", applyApp, "passed"},
		},
		"the state is gone from its SLS": {{"app/old!", high, appFailed}, {"app/new", applyApp, "passed"}},
		"the SLS is gone from the same work": {
			{"base/a app/b!", high, appFailed}, {"base/a", call("state.highstate", object{"saltenv": "dev"}), appFailed},
			{"base/a", call("state.apply", object{"queue": true}), "passed"},
		},
		"another pillar is other work": {
			{"app/b!", call("state.apply", "roles", object{"pillar": object{"role": "app"}}), appFailed},
			{"db/x", call("state.apply", "roles", object{"pillar": object{"role": "db"}}), appFailed},
		},
		"an SLS has several spellings": {
			{noRender, call("state.apply", "app/web.init"), "failed app.web:render_error"}, {"app.web/a", high, "passed"},
		},
		"each named SLS must run after an error": {
			{noRender, call("state.apply", "app,db"), "failed app:render_error db:render_error"}, {"db/x", call("state.apply", []any{"db"}), "failed app:render_error"},
			{"app.included/a", applyApp, "passed"},
		},
		"a highstate that did not render": {
			{noRender, high, "failed highstate:render_error"}, {"app/a", applyApp, "failed highstate:render_error"},
			{"app/a!", high, appFailed}, {"app/a", high, "passed"},
		},
		"a highstate that always excludes": {
			{noRender, call("state.highstate", object{"exclude": "x"}), "failed highstate:render_error"},
			{"app/a", call("state.highstate", object{"exclude": "x"}), "passed"},
		},
		"returns that are no states": {
			{"Unhandled exception running state.highstate", high, "failed highstate:bad_return"}, {"app/a", high, "passed"},
			{object{}, high, "failed highstate:no_states"}, {false, high, "failed highstate:bad_return"},
		},
		"single states are apart": {
			{"None/a!", call("state.single", "test.check", "a"), "failed state.single test.check a:state_failed"},
			{"None/b", call("state.single", "test.check", "b"), "failed state.single test.check a:state_failed"},
			{"None/a", call("state.single", "test.check", object{"name": "a", "more": 1}), "passed"},
		},
		"test mode that nobody asked for": {
			{"app/a!", applyApp, appFailed}, {"app/a db/x?", high, appFailed + " db:not_applied"},
		},
		"a refusal is no result": {
			{[]string{`The function "state.apply" is running as PID 1 and was started at 2026, Jan 01 with jid 1`}, high, "absent"},
			{"app/a!", high, appFailed},
			{[]string{`The function "state.apply" is running as PID 1 and was started at 2026, Jan 01 with jid 1`}, high, appFailed},
		},
		"other functions are none either": {{true, call("test.ping"), "absent"}, {"app/a!", call("state.show_sls", "app"), "absent"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			for i, s := range steps {
				if r.see(r.result(s.returned, s.call[0].(string), s.call[1:]...)); r.standing() != s.want {
					t.Fatalf("after result %d, web1 is %q, want %q", i+1, r.standing(), s.want)
				}
			}
		})
	}
}

func TestADryRunChangesNoStatus(t *testing.T) {
	r := newRig(t)
	dryRuns := [][]any{
		call("state.test", "app"), call("state.apply", "app", object{"test": true}), call("state.apply", "app", "test=True"),
		call("state.apply", "app", "test=yes"), call("state.apply", "app", object{"test": "False"}), call("state.apply", "app", "Test=true"),
		call("state.sls", "app", true), call("state.highstate", true), call("state.apply", "app", object{"mock": true}),
	}
	for _, before := range []step{{want: "absent"}, {"app/a!", applyApp, appFailed}, {"app/a", call("state.apply", "app", "test=False"), "passed"}} {
		if before.call != nil {
			r.see(r.result(before.returned, before.call[0].(string), before.call[1:]...))
		}
		seen := r.minions(Query{})
		for _, c := range dryRuns {
			r.clock = r.clock.Add(-110 * time.Second) // so that all fit in the hour
			r.see(r.result("app/a", c[0].(string), c[1:]...), r.result("app/a!", c[0].(string), c[1:]...))
			if got := r.standing(); got != before.want || !r.history()[0].DryRun {
				t.Fatalf("after %v, web1 is %q, want %q, and its history has %+v", c, got, before.want, r.history()[0])
			}
		}
		if seen != nil && !r.minions(Query{})[0].LastSeen.Equal(seen[0].LastSeen) {
			t.Error("a dry run counts as a recent result")
		}
	}
}

func TestOrderAndRepeats(t *testing.T) {
	r := newRig(t)
	earlyPass, failure := r.result("app/a", "state.highstate"), r.result("app/a!", "state.highstate")
	twin := maps.Clone(failure)
	twin["return"], twin["_stamp"] = states("app/a"), r.result(nil, "")["_stamp"]
	r.see(failure, failure, earlyPass, twin)
	r.want(appFailed)
	began := r.minions(Query{})[0].Since

	r.see(r.result("app/a!", "state.highstate"))
	if m := r.minions(Query{})[0]; !m.Since.Equal(began) || !m.Failures[0].Since.Equal(began) || !m.LastSeen.After(began) {
		t.Errorf("a failure that goes on began at %s, and is now %+v", began, m)
	}
	r.see(r.result("app/a", "state.highstate"), failure) // as from a replica that is behind
	r.want("passed")
	if n := len(r.history()); n != 5 {
		t.Errorf("the history has %d entries for 5 results", n)
	}
}

func TestEachRunOfAnUncachedScheduleCounts(t *testing.T) {
	r := newRig(t)
	for _, s := range []step{{returned: "app/a", want: "passed"}, {returned: "app/a!", want: appFailed}, {returned: "app/a", want: "passed"}} {
		data := r.result(s.returned, "state.highstate")
		data["jid"] = "nocache"
		r.see(data)
		r.want(s.want)
	}
}

func TestAJobOfSeveralFunctions(t *testing.T) {
	r := newRig(t)
	data := r.result(object{"test.ping": true, "state.apply": states("app/a!")}, "", []any{}, []any{"app"})
	data["fun"], data["retcode"] = []string{"test.ping", "state.apply"}, object{"test.ping": 0, "state.apply": 2}
	r.see(data)
	r.want(appFailed)
	data = r.result([]any{states("app/a"), true}, "", []any{"app"}, []any{})
	data["fun"], data["retcode"], data["success"] = []string{"state.apply", "test.ping"}, []int{0, 0}, []bool{true, true}
	r.see(data)
	r.want("passed")
}

func TestAStoppedJobProvesNothing(t *testing.T) {
	r := newRig(t)
	stop := func(jid any) {
		r.take(event("salt/job/1/new", object{"fun": "state.soft_kill", "arg": []any{jid}, "minions": []string{"web1"}}))
	}
	r.see(r.result("app/a app/b!", "state.highstate"))
	stop("20260101000000000000") // the jid that the schedule has on its minion
	r.see(r.result("app/a", "state.highstate"))
	r.want(appFailed)
	r.see(r.result("app/a app/b", "state.highstate"))
	r.want("passed")

	stopped := published(r.result("app/a", "state.apply", "app"))
	stop(stopped["jid"])
	r.see(stopped)
	r.want("failed app:stopped")
}

func TestStale(t *testing.T) {
	r := newRig(t)
	r.must(r.store.Fleet().PutKeys(t.Context(), "", []string{"web1"}))
	r.want("stale no_result")
	r.see(r.result("app/a", "state.highstate"))
	r.want("passed")
	if m := r.minions(Query{StaleAfter: 10 * time.Minute})[0]; m.Status != ci.Stale || !m.Since.Equal(m.LastSeen.Add(10*time.Minute)) || !strings.Contains(m.Reason.Message, "over 10m.") {
		t.Errorf("an old pass gives %+v", m)
	}
	r.take(event("salt/key", object{"act": "delete", "id": "web1"}))
	r.want("stale no_result") // another machine may have got the id

	r.clock = time.Now().UTC().Add(48 * time.Hour)
	r.see(r.result("app/a!", "state.highstate"))
	if m := r.minions(Query{StaleAfter: time.Nanosecond})[0]; m.Status != ci.Failed || m.LastSeen.After(time.Now()) {
		t.Errorf("an old failure from a master whose clock is ahead gives %+v", m)
	}
}

func TestDismissalsInAnyOrderProveNothing(t *testing.T) {
	r := newRig(t)
	r.see(r.result(noRender, "state.apply", "earlier"), r.result(noRender, "state.apply", "later"))
	r.must(r.fleet.Dismiss(t.Context(), "web1", "later", "ops"))
	r.must(r.fleet.Dismiss(t.Context(), "web1", "earlier", "ops"))
	r.want("stale no_result")
}

func TestDismiss(t *testing.T) {
	r := newRig(t)
	dismiss := func(sls string) error { return r.fleet.Dismiss(t.Context(), "web1", sls, "ops") }
	if err := dismiss("app"); !errors.Is(err, ErrNoMinion) {
		t.Errorf("an unknown minion gives %v", err)
	}
	r.see(r.result(noRender, "state.apply", "typo"), r.result("base/a", "state.highstate"))
	if err := dismiss("app"); !errors.Is(err, ErrNoFailure) {
		t.Errorf("an unknown failure gives %v", err)
	}
	r.must(dismiss("typo"))
	r.want("passed")

	r.see(r.result("app/a! db/b!", "state.highstate"))
	r.must(dismiss("app"))
	r.want("failed db:state_failed")
	r.must(dismiss("db"))
	r.want("stale no_result")
	if e := r.history()[0]; e.Origin != ci.OriginDismissal || e.By != "ops" || e.Work != "db" {
		t.Errorf("the history begins with %+v", e)
	}
}

func TestARealRunIsNotTakenForADryRun(t *testing.T) {
	r := newRig(t)
	for _, c := range [][]any{
		call("state.apply", "app", "test=no"), call("state.apply", "app", "test=Off"), call("state.apply", "app", "test=~"),
		call("state.sls", "app", "False"), call("state.highstate", "false"), call("state.apply", "app", "Test=0"),
		call("state.apply", "app", "mock=0"), call("state.apply", "app", "mock=no"), call("state.apply", "app", object{"mock": ""}),
		call("state.sls_id", "a", "app", "mock=True"), call("state.template", "/app.sls", "test=True"), call("state.run_request", object{"test": true}),
	} {
		r.see(r.result("app/a", "state.apply", "app"), r.result("app/a!", c[0].(string), c[1:]...))
		if got := r.standing(); got != appFailed {
			t.Errorf("after %v, web1 is %q", c, got)
		}
	}
}
