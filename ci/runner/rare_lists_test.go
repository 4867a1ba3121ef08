package runner

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient"
)

// Who takes part: guessed lists, syndics, and two machines with one id.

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

func TestASecondMachineThatIsBusyIsNotTriedAgain(t *testing.T) {
	s := minions(simMinion{ID: "web1"}, simMinion{ID: "web2", Work: 5 * time.Second})
	s.NoStartEvents = true
	within(t, s, func(t *testing.T, p *process) {
		p.in(500*time.Millisecond, func() { p.salt.answer(p.Minions[0], p.firstJob(), busyReturn, 1) })
		wantEnd(t, p.finish(object{"target": "web*", "sls": "app"}), ci.Failed, ci.CodeMinionsFailed, "Two machines answer")
	})
}

func TestAStepsUnlistedMinionIsHeardAfterAGap(t *testing.T) {
	s := minions(simMinion{ID: "web1"}, simMinion{ID: "WEB2", Unlisted: true, Fails: true, Work: 5 * time.Second}, simMinion{ID: "web3", ProbeDelay: 8 * time.Second})
	s.Steps = []simStep{{}}
	within(t, s, func(t *testing.T, p *process) {
		p.in(4900*time.Millisecond, func() { p.stream.breakFor(3 * time.Second) })
		wantEnd(t, p.finish(object{"kind": "orchestration", "sls": "app"}), ci.Failed, ci.CodeStepFailed, "WEB2")
	})
}

func TestASecondMachinesTrimmedFailureCounts(t *testing.T) {
	s := minions(simMinion{ID: "web1"}, simMinion{ID: "web2", Work: 20 * time.Second})
	s.NoStartEvents = true
	within(t, s, func(t *testing.T, p *process) {
		p.in(5*time.Second, func() {
			p.salt.answer(&simMinion{ID: "web1", Trimmed: true}, p.firstJob(), stateResults(true, false, true), 2)
		})
		wantEnd(t, p.finish(object{"target": "web*", "sls": "app"}), ci.Failed, ci.CodeMinionsFailed, "Two machines answer")
	})
}

func TestAMinionThatWasCalledSilentAndShowsTheJobCounts(t *testing.T) {
	request := object{"target": "web*", "sls": "app", "allow": object{"missing": []string{"web2"}}}
	slow := simMinion{ID: "web1", Work: 5 * time.Minute}
	t.Run("by its start event", func(t *testing.T) {
		within(t, minions(slow, simMinion{ID: "web2", Down: true, Fails: true, Work: 2 * time.Minute}), func(t *testing.T, p *process) {
			p.in(4*time.Minute, func() { p.Minions[1].Down = false; p.salt.take(p.Minions[1], p.firstJob(), true) })
			p.crashAfter(4*time.Minute + time.Second)
			wantEnd(t, p.finish(request), ci.Failed, ci.CodeMinionsFailed, "web2")
		})
	})
	t.Run("by a trimmed return", func(t *testing.T) {
		within(t, minions(slow, simMinion{ID: "web2", Fails: true, Trimmed: true, Work: 4 * time.Minute, ProbeDelay: time.Hour}), func(t *testing.T, p *process) {
			wantEnd(t, p.finish(request), ci.Failed, ci.CodeMinionsFailed, "web2")
		})
	})
}

func TestASlowSyndicsListIsNotLostInAGap(t *testing.T) {
	fleet := func(lag time.Duration) *scenario {
		s := minions(simMinion{ID: "web1"}, simMinion{ID: "web2", BelowSyndic: true, Down: true})
		s.SyndicLag = lag
		return s
	}
	t.Run("after an orchestration's end", func(t *testing.T) {
		s := fleet(7500 * time.Millisecond)
		s.Steps = []simStep{{}}
		within(t, s, func(t *testing.T, p *process) {
			p.in(7*time.Second, func() { p.stream.breakFor(4 * time.Second) })
			wantEnd(t, p.finish(object{"kind": "orchestration", "sls": "app"}), ci.Failed, ci.CodeStepFailed, "web2")
		})
	})
	t.Run("after a look at the job cache", func(t *testing.T) {
		within(t, fleet(3500*time.Millisecond), func(t *testing.T, p *process) {
			p.in(2*time.Second, func() { p.stream.breakFor(100 * time.Millisecond) })
			p.in(3500*time.Millisecond, func() { p.stream.breakFor(time.Second) })
			wantEnd(t, p.finish(object{"target": "web*", "sls": "app"}), ci.Failed, ci.CodeMinionsFailed, "web2")
		})
	})
}

func TestAStrangerIsDroppedFromALongJobThatWasNotHeardFromItsStart(t *testing.T) {
	for _, c := range []struct{ id, target, targetType string }{{"WEB2", "web*", "glob"}, {"db1", "role:web", "grain"}} {
		within(t, minions(simMinion{ID: "web1", Work: 5 * time.Minute}, simMinion{ID: c.id, Stranger: true}), func(t *testing.T, p *process) {
			wantEnd(t, p.finish(p.publishAsSomeoneElse(c.target, c.targetType)), ci.Passed, "", "")
		})
	}
}

func TestAStrangerInBlackoutIsDropped(t *testing.T) {
	s := minions(simMinion{ID: "web1", Blackout: true, Work: 10 * time.Minute, Fails: true}, simMinion{ID: "db1", Stranger: true, Blackout: true})
	s.NoStartEvents = true
	within(t, s, func(t *testing.T, p *process) {
		p.change(func() { p.Minions[1].running["another"] = true })
		run := p.finish(object{"target": "role:web", "target_type": "grain", "sls": "app"})
		if run.Summary.Total != 1 || run.Summary.Failed != 1 {
			t.Errorf("want web1's own failure, and no db1; got %+v", run.Outcome)
		}
	})
}

// The work changes web2's grain, and web2 then restarts.
func TestAMinionThatHadTheJobIsNoStranger(t *testing.T) {
	fleet := func(work time.Duration) *scenario {
		return minions(simMinion{ID: "web1"}, simMinion{ID: "web2", Restarts: true, Work: work})
	}
	t.Run("after a takeover", func(t *testing.T) {
		within(t, fleet(40*time.Second), func(t *testing.T, p *process) {
			p.in(5*time.Second, func() { p.Minions[1].Stranger = true })
			p.crashAfter(35 * time.Second)
			wantEnd(t, p.finish(object{"target": "role:new", "target_type": "grain", "sls": "app"}), ci.Failed, ci.CodeMinionsFailed, "web2")
		})
	})
	t.Run("in a step, after a gap", func(t *testing.T) {
		s := fleet(10 * time.Second)
		s.Steps, s.Requests = []simStep{{Function: true}}, []object{{"target_type": "grain"}}
		within(t, s, func(t *testing.T, p *process) {
			p.in(6*time.Second, func() { p.stream.breakFor(3 * time.Second) })
			p.in(10*time.Second, func() { p.Minions[1].Stranger, p.Requests = true, nil })
			wantEnd(t, p.finish(object{"kind": "orchestration", "sls": "app"}), ci.Error, ci.CodeUnverified, "web2")
		})
	})
}

func TestAGlobNeedsNoGrantButItsWork(t *testing.T) {
	s := minions(simMinion{ID: "web1"})
	s.Refuse = func(call string) error {
		if strings.HasPrefix(call, "state.apply") {
			return nil
		}
		return &saltclient.Error{Kind: saltclient.Denied, Message: "denied"}
	}
	within(t, s, func(t *testing.T, p *process) {
		if run := p.finish(object{"target": "web*", "sls": "app"}); !run.Passed || !strings.Contains(strings.Join(run.Warnings, ""), "No search was made") {
			t.Errorf("got %+v", run.Outcome)
		}
	})
}

func TestTheMasterIsAskedForOtherLetterCasesOnlyWhenItsKeysMayHaveChanged(t *testing.T) {
	for _, lag := range []time.Duration{0, time.Minute} {
		within(t, minions(simMinion{ID: "web1"}), func(t *testing.T, p *process) {
			request := object{"target": "web*", "sls": "app"}
			for i, pause := range []time.Duration{0, 0, noMatchLife} {
				time.Sleep(pause)
				request["pillar"] = object{"tag": i}
				wantEnd(t, p.finish(request), ci.Passed, "", "")
			}
			p.change(func() {
				if surveys := strings.Count(strings.Join(p.transcript, ""), "call test.ping") - 3; surveys != 2 { // each run has a headcount
					t.Errorf("%d surveys for three runs, two of them in a row", surveys)
				}
				p.Lag, p.LagFor, p.Minions = lag, time.Hour, append(p.Minions, &simMinion{ID: "WEB2", Down: true})
				p.salt.fire("salt/key", object{"id": "WEB2", "act": "accept"}, false)
			})
			wantEnd(t, p.finish(request), ci.Failed, ci.CodeMinionsFailed, "WEB2")
		})
	}
}
