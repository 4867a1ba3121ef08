package runner

import (
	"strings"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient"
)

// What a new owner must know of a run.

func TestAShutdownStoresWhatHasBeenHeard(t *testing.T) {
	s := minions(simMinion{ID: "web1"}, simMinion{ID: "web2", Work: 1100 * time.Millisecond}, simMinion{ID: "web3", Work: time.Minute})
	s.Refuse = refuse("jobs.list_job", -1, saltclient.Denied)
	within(t, s, func(t *testing.T, p *process) {
		p.in(1250*time.Millisecond, func() { p.stop(); p.startProcess() })
		wantEnd(t, p.finish(object{"target": "web*", "sls": "app"}), ci.Passed, "", "")
	})
}

func TestARefreshIsRepeatedByALateOwner(t *testing.T) {
	within(t, minions(simMinion{ID: "web1", RefreshTakes: 3 * time.Second}), func(t *testing.T, p *process) {
		p.in(time.Second, func() { p.dead = true; p.stop() })
		p.in(time.Minute, func() { p.startProcess() })
		wantEnd(t, p.finish(object{"target": "web1", "sls": "app", "refresh": true}), ci.Passed, "", "")
	})
}

func TestSecretsThatWereLearnedOutlastATakeover(t *testing.T) {
	wantMasked := func(t *testing.T, p *process, request object) {
		t.Helper()
		wantEnd(t, p.finish(request), ci.Passed, "", "")
		if stored := locked(p.world, func() string { return valueOf(p.rows[0].results).Raw }); strings.Contains(stored, simSecret) || !strings.Contains(stored, "used ") {
			t.Errorf("stored: %s", stored)
		}
	}
	t.Run("a step's, in finally", func(t *testing.T) {
		s := minions(simMinion{ID: "web1", Work: 20 * time.Second})
		s.Steps = []simStep{{}}
		within(t, s, func(t *testing.T, p *process) {
			p.crashAfter(30 * time.Second)
			wantMasked(t, p, object{"kind": "orchestration", "sls": "app", "finally": object{"target": "web1", "sls": "app", "pillar": object{"tag": "finally"}}})
		})
	})
	t.Run("those of someone else's job", func(t *testing.T) {
		s := minions(simMinion{ID: "web1", Work: 3 * time.Second}, simMinion{ID: "web2", Work: 12 * time.Second})
		s.CacheLosesArguments = true
		within(t, s, func(t *testing.T, p *process) {
			p.crashAfter(10 * time.Second)
			wantMasked(t, p, p.publishAsSomeoneElse("web*", "glob"))
		})
	})
}

func TestSomeoneElsesJobKeepsItsMinionsWhenANewOwnerMustEnd(t *testing.T) {
	for name, end := range map[string]func(p *process){
		"canceled":            func(p *process) { p.rows[0].cancel = &ci.Cancel{By: "ci"} },
		"the job cache fails": func(p *process) { p.Refuse = refuse("jobs.list_job", -1, saltclient.Unknown) },
	} {
		within(t, minions(simMinion{ID: "web1"}, simMinion{ID: "web2", Work: time.Hour}), func(t *testing.T, p *process) {
			p.crashAfter(10 * time.Second)
			p.in(11*time.Second, func() { end(p) })
			if run := p.finish(p.publishAsSomeoneElse("web*", "glob")); run.Summary.Passed != 1 || run.Summary.NoReturn != 1 {
				t.Errorf("%s: got %+v", name, run.Outcome)
			}
		})
	}
}

func TestWhatALaterReleaseStoredIsNotResumed(t *testing.T) {
	for _, c := range []struct{ old, later string }{
		{`"Request":{`, `"Request":{"later_field":{"sls":"check"},`},
		{`"finally":{"kind"`, `"finally":{"later_field":{"sls":"check"},"kind"`},
		{`"name":"wave 2","kind":""`, `"name":"wave 2","kind":"later_field"`},
	} {
		within(t, minions(simMinion{ID: "web1"}, simMinion{ID: "web2"}), func(t *testing.T, p *process) {
			p.in(9*time.Second, func() {
				row := p.rows[0]
				for _, sealed := range []*[]byte{&row.sealed, &row.checkpoint} {
					plain, _ := unsealAndDecode(p.runner.sealer, row.run.ID, *sealed, func(b []byte) (string, error) { return string(b), nil })
					*sealed = p.runner.sealer.seal(row.run.ID, []byte(strings.Replace(plain, c.old, c.later, 1)))
				}
			})
			p.crashAfter(10 * time.Second)
			run := p.finish(object{"target": "web*", "sls": "app", "batch": 1, "batch_wait": "1m", "finally": object{"target": "web1", "sls": "app"}})
			wantEnd(t, run, ci.Error, ci.CodeOutcomeUnknown, "later_field")
		})
	}
}

func TestAStopBelowASyndicCountsAfterATakeover(t *testing.T) {
	s := minions(simMinion{ID: "web1"}, simMinion{ID: "web2", BelowSyndic: true, Work: time.Minute})
	s.Steps = []simStep{{}}
	within(t, s, func(t *testing.T, p *process) {
		p.in(10*time.Second, func() {
			for jid := range p.Minions[1].running {
				_, _ = p.salt.publish(saltclient.Command{JID: p.salt.newJID(), List: []string{"web2"}, Function: "state.soft_kill", Args: []any{jid}})
			}
		})
		p.crashAfter(10*time.Second + syndicHop/2)
		wantEnd(t, p.finish(object{"kind": "orchestration", "sls": "app"}), ci.Failed, ci.CodeStepFailed, "to stop")
	})
}

func TestAPartOfTheJobCacheProvesNothing(t *testing.T) {
	s := minions(simMinion{ID: "web1", Work: 2 * time.Second}, simMinion{ID: "web2", Work: 2 * time.Second, Unlisted: true, Fails: true})
	s.LargeReturns, s.PagesBreak = true, true
	within(t, s, func(t *testing.T, p *process) {
		p.in(time.Second, func() { p.breakStreams(5 * time.Second) })
		wantEnd(t, p.finish(object{"target": "role:web", "target_type": "grain", "sls": "app"}), ci.Error, ci.CodeOutcomeUnknown, "only a part")
	})
}

func TestAnOrchestrationWarnsOfAStopThatItCouldNotLookFor(t *testing.T) {
	s := minions(simMinion{ID: "web1", Work: 30 * time.Second})
	s.Steps = []simStep{{}}
	within(t, s, func(t *testing.T, p *process) {
		listings := 0
		p.Refuse = func(call string) error {
			if call == "jobs.list_jobs" {
				if listings++; listings > 1 { // the first looks for a stop of the orchestration itself
					return &saltclient.Error{Kind: saltclient.Unknown}
				}
			}
			return nil
		}
		p.crashAfter(10 * time.Second)
		run := p.finish(object{"kind": "orchestration", "sls": "app"})
		if !strings.Contains(strings.Join(run.Warnings, ""), "jobs.list_jobs gave no answer") || listings != 4 {
			t.Errorf("after %d listings it warns of %q", listings, run.Warnings)
		}
	})
}

func TestAStepDoesNotPassWithoutTheReturnOfAnUnlistedMinion(t *testing.T) {
	s := minions(simMinion{ID: "web1", Work: 3 * time.Second}, simMinion{ID: "web2", Work: 2 * time.Second, Unlisted: true, Fails: true})
	s.Steps, s.Unheard, s.Refuse = []simStep{{Function: true}}, "web2", refuse("jobs.list_job2", -1, saltclient.Unknown)
	s.Requests = []object{{"target": "role:web", "target_type": "grain", "pillar": object{}}}
	within(t, s, func(t *testing.T, p *process) {
		wantEnd(t, p.finish(object{"kind": "orchestration", "sls": "app"}), ci.Error, ci.CodeOutcomeUnknown, "did not give all")
	})
}
