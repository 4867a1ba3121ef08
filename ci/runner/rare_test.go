package runner

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient"
)

// These use the simulation's model for what its seeds do not draw.

// within gives a test one process, and a Salt with these minions.
func within(t *testing.T, s *scenario, test func(t *testing.T, p *process)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(1, s)
		p := locked(w, w.startProcess)
		defer w.end()
		test(t, p)
	})
}

func locked[T any](w *world, read func() T) T {
	w.mu.Lock()
	defer w.mu.Unlock()
	return read()
}

func (w *world) change(act func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	act()
}

func (p *process) finish(request object) ci.Run {
	for p.submit(request); !p.allFinished(); {
		<-p.finished
	}
	return locked(p.world, func() ci.Run { return p.rows[len(p.rows)-1].run })
}

func wantEnd(t *testing.T, run ci.Run, status ci.Status, code ci.Code, says string) {
	t.Helper()
	if run.Status != status || run.Reason != nil && (run.Reason.Code != code || !strings.Contains(run.Reason.Message, says)) {
		t.Errorf("got %s, %+v; want %s, %s, %q", run.Status, run.Reason, status, code, says)
	}
}

func minions(all ...simMinion) (s *scenario) {
	s = &scenario{}
	for _, m := range all {
		m.Work = max(m.Work, time.Second)
		s.Minions = append(s.Minions, &m)
	}
	return s
}

type panicsAtPublish struct{ *process }

func (panicsAtPublish) Publish(_ context.Context, command saltclient.Command) ([]string, error) {
	panic(valueOf(command.Kwargs).Raw)
}

func TestAPanicInACallEndsOnlyItsRun(t *testing.T) {
	within(t, minions(simMinion{ID: "web1"}), func(t *testing.T, p *process) {
		request := object{"target": "web1", "sls": "app", "pillar": object{"tag": "the value", "db_password": simSecret}}
		p.runner.master.api = panicsAtPublish{p}
		wantEnd(t, p.finish(request), ci.Error, ci.CodeInternal, "may still be running")
		logged := locked(p.world, func() string { return strings.Join(p.violations, "") })
		if !strings.Contains(logged, "the value") || strings.Contains(logged, simSecret) {
			t.Errorf("the log must have the panic's value, masked: %s", logged)
		}
		p.runner.master.api = p
		wantEnd(t, p.finish(request), ci.Passed, "", "")
	})
}

func TestResolveAndPing(t *testing.T) {
	fleet := minions(simMinion{ID: "web1"}, simMinion{ID: "web2", Down: true}, simMinion{ID: "WEB3", Unlisted: true}, simMinion{ID: "web4", Stranger: true})
	within(t, fleet, func(t *testing.T, p *process) {
		grain := ci.Request{Target: "role:web", TargetType: "grain"}
		for _, c := range []struct {
			req  ci.Request
			want string
		}{
			{grain, "WEB3 web1 web2"},
			{ci.Request{Target: "web*"}, "WEB3 web1 web2 web4"},
			{ci.Request{Target: "b,a", TargetType: "list"}, "a b"},
			{ci.Request{Target: "db*"}, ""},
		} {
			if got, err := p.runner.Resolve(t.Context(), c.req); err != nil || got == nil || strings.Join(got, " ") != c.want {
				t.Errorf("%s reaches %#v (%v), want %s", c.req.Target, got, err, c.want)
			}
		}
		if up, down, err := p.runner.Ping(t.Context(), grain); err != nil || !slices.Equal(up, []string{"WEB3", "web1"}) || !slices.Equal(down, []string{"web2"}) {
			t.Errorf("up %v, down %v (%v)", up, down, err)
		}
		p.change(func() { p.stream.breakFor(time.Hour) })
		if _, err := p.runner.Resolve(t.Context(), grain); err == nil || !strings.Contains(err.Error(), "event stream") || p.runner.Ready(t.Context()) == nil {
			t.Errorf("without events, got %v", err)
		}
	})
}

// refuse makes the next calls of a function fail.
func refuse(function string, times int, kind saltclient.Kind) func(string) error {
	return func(call string) error {
		if !strings.HasPrefix(call, function) || times == 0 {
			return nil
		}
		times--
		return &saltclient.Error{Kind: kind, Message: "refused"}
	}
}

func TestASyndicThatHasFallenSilentIsMissed(t *testing.T) {
	for name, c := range map[string]struct {
		orchestrated bool
		refuse       func(string) error
	}{
		"by a job":                        {},
		"by an orchestration":             {orchestrated: true},
		"after salt-api was away":         {refuse: refuse("saltutil.find_job", 5, saltclient.Unreachable)},
		"when the check ends in an error": {refuse: refuse("saltutil.find_job", 3, saltclient.Unknown)},
	} {
		t.Run(name, func(t *testing.T) {
			within(t, minions(simMinion{ID: "web1", Work: 5 * time.Second}, simMinion{ID: "web2", BelowSyndic: true}), func(t *testing.T, p *process) {
				if run := p.finish(object{"target": "web*", "sls": "app"}); run.Summary.Passed != 2 {
					t.Fatalf("got %+v", run.Outcome)
				}
				request := object{"target": "web*", "sls": "app", "pillar": object{"tag": "second"}}
				p.change(func() { p.SyndicDown, p.Refuse = true, c.refuse })
				if c.orchestrated {
					request = object{"kind": "orchestration", "sls": "app"}
					p.change(func() { p.Steps = []simStep{{}} })
				}
				wantEnd(t, p.finish(request), ci.Error, ci.CodeOutcomeUnknown, "The syndic east did not answer")
				request["allow"] = object{"missing": []string{simSyndic}}
				wantEnd(t, p.finish(request), ci.Passed, "", "")
			})
		})
	}
}

func TestWavesSendNothingToAMinionThatMayNotMatch(t *testing.T) {
	for name, c := range map[string]struct {
		minion  simMinion
		request object
	}{
		"it is guessed, and may not be asked":    {simMinion{ID: "db1", Stranger: true}, object{"target": "role:web", "target_type": "grain"}},
		"it is in another letter case, and down": {simMinion{ID: "WEB2", Stranger: true, Down: true}, object{"target": "web*"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := minions(simMinion{ID: "web1"}, c.minion)
			s.Refuse = refuse("match.", -1, saltclient.Denied)
			within(t, s, func(t *testing.T, p *process) {
				c.request["sls"], c.request["batch"] = "app", 1
				wantEnd(t, p.finish(c.request), ci.Error, ci.CodeOutcomeUnknown, "whether the target matches "+c.minion.ID)
				c.request["allow"] = object{"missing": []string{c.minion.ID}}
				if run := p.finish(c.request); !run.Passed || run.Summary.Total != 1 {
					t.Errorf("got %+v", run.Outcome)
				}
			})
		})
	}
}

func TestAReturnThatBreaksTheStreamAtEveryLookPasses(t *testing.T) {
	within(t, minions(simMinion{ID: "web1", NotUTF8: true}), func(t *testing.T, p *process) {
		wantEnd(t, p.finish(object{"target": "web1", "sls": "app"}), ci.Passed, "", "")
	})
}

func TestASecondMachineThatIsBusyIsNotTriedAgain(t *testing.T) {
	s := minions(simMinion{ID: "web1"}, simMinion{ID: "web2", Work: 5 * time.Second})
	s.NoStartEvents = true
	within(t, s, func(t *testing.T, p *process) {
		p.change(func() {
			p.after(500*time.Millisecond, func() { p.salt.answer(p.Minions[0], p.salt.jobs[p.rows[0].run.JIDs[0]], busyReturn, 1) })
		})
		wantEnd(t, p.finish(object{"target": "web*", "sls": "app"}), ci.Failed, ci.CodeMinionsFailed, "Two machines answer")
	})
}

func TestAStopOutlastsARestartOfSaltAPI(t *testing.T) {
	s := minions(simMinion{ID: "web1", Work: time.Minute})
	s.Refuse = refuse("state.soft_kill", 3, saltclient.Unreachable)
	within(t, s, func(t *testing.T, p *process) {
		wantEnd(t, p.finish(object{"target": "web1", "sls": "app", "timeout": "10s", "on_timeout": "stop"}), ci.Error, ci.CodeTimeout, "Salt was told to stop")
	})
}

func TestAShutdownStoresWhatHasBeenHeard(t *testing.T) {
	s := minions(simMinion{ID: "web1"}, simMinion{ID: "web2", Work: 1100 * time.Millisecond}, simMinion{ID: "web3", Work: time.Minute})
	s.Refuse = refuse("jobs.list_job", -1, saltclient.Denied)
	within(t, s, func(t *testing.T, p *process) {
		p.change(func() { p.after(1250*time.Millisecond, func() { p.stop(); p.startProcess() }) })
		wantEnd(t, p.finish(object{"target": "web*", "sls": "app"}), ci.Passed, "", "")
	})
}

func TestAnOrchestrationThatSaltStartsTwiceIsStopped(t *testing.T) {
	s := minions(simMinion{ID: "web1"})
	s.Steps, s.StartedTwice = []simStep{{}}, true
	within(t, s, func(t *testing.T, p *process) {
		wantEnd(t, p.finish(object{"kind": "orchestration", "sls": "app"}), ci.Error, ci.CodeRanTwice, "It was told to stop")
	})
}

func TestARunnerAndAnUnknownJob(t *testing.T) {
	within(t, minions(simMinion{ID: "web1"}), func(t *testing.T, p *process) {
		wantEnd(t, p.finish(object{"kind": "runner", "function": "test.true"}), ci.Passed, "", "")
		wantEnd(t, p.finish(object{"kind": "job", "jid": "20200101000000000000"}), ci.Error, ci.CodeUnknownJob, "knows no job")
	})
}

func TestSomeoneElsesQueuedJobIsAwaited(t *testing.T) {
	within(t, minions(simMinion{ID: "web1"}), func(t *testing.T, p *process) {
		const jid = "20000101000000000001"
		p.change(func() {
			m, job := p.Minions[0], &simJob{jid: jid, function: "state.apply", target: "web1", targetType: "list", minions: []string{"web1"}, returns: object{}}
			p.salt.jobs[jid], m.running["another"] = job, true
			p.after(10*time.Minute, func() {
				delete(m.running, "another")
				p.salt.runWork(m, job)
			})
		})
		wantEnd(t, p.finish(object{"kind": "job", "jid": jid}), ci.Passed, "", "")
	})
}

func TestARefreshThatSaltGaveUpOnFails(t *testing.T) {
	within(t, minions(simMinion{ID: "web1", RefreshTakes: 30 * time.Second}), func(t *testing.T, p *process) {
		request := object{"target": "web1", "sls": "app", "refresh": true}
		wantEnd(t, p.finish(request), ci.Failed, ci.CodeRefreshFailed, "refreshed within 30s")
		request["silence"] = "1m"
		wantEnd(t, p.finish(request), ci.Passed, "", "")
	})
}

func TestARefreshIsRepeatedByALateOwner(t *testing.T) {
	within(t, minions(simMinion{ID: "web1", RefreshTakes: 3 * time.Second}), func(t *testing.T, p *process) {
		p.change(func() {
			p.after(time.Second, func() { p.dead = true; p.stop() })
			p.after(time.Minute, func() { p.startProcess() })
		})
		wantEnd(t, p.finish(object{"target": "web1", "sls": "app", "refresh": true}), ci.Passed, "", "")
	})
}

func TestAStepsUnlistedMinionIsHeardAfterAGap(t *testing.T) {
	s := minions(simMinion{ID: "web1"}, simMinion{ID: "WEB2", Unlisted: true, Fails: true, Work: 5 * time.Second}, simMinion{ID: "web3", ProbeDelay: 8 * time.Second})
	s.Steps = []simStep{{}}
	within(t, s, func(t *testing.T, p *process) {
		p.change(func() { p.after(4900*time.Millisecond, func() { p.stream.breakFor(3 * time.Second) }) })
		wantEnd(t, p.finish(object{"kind": "orchestration", "sls": "app"}), ci.Failed, ci.CodeStepFailed, "WEB2")
	})
}
