package runner

import (
	"context"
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

// crashAfter ends the process after a while, and starts another.
func (p *process) crashAfter(d time.Duration) {
	p.change(func() { p.after(d, func() { p.dead = true; p.stop(); p.startProcess() }) })
}

// in acts on the model after a while.
func (w *world) in(d time.Duration, act func()) { w.change(func() { w.after(d, act) }) }

// firstJob gives the first run's first job. The caller holds the lock.
func (w *world) firstJob() *simJob { return w.salt.jobs[w.rows[0].run.JIDs[0]] }

// publishAsSomeoneElse starts a state run with the secret in its pillar, and gives the request that judges it.
func (w *world) publishAsSomeoneElse(target, targetType string) object {
	return locked(w, func() object {
		jid := w.salt.newJID()
		_, _ = w.salt.publish(saltclient.Command{
			JID: jid, Target: target, TargetType: targetType, Function: "state.apply", Kwargs: object{"pillar": object{"tag": "theirs", "db_password": simSecret}},
		})
		return object{"kind": "job", "jid": jid}
	})
}

type panicsAtPublish struct{ *process }

func (p panicsAtPublish) Publish(ctx context.Context, command saltclient.Command) ([]string, error) {
	if command.Function != "state.apply" {
		return p.process.Publish(ctx, command)
	}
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

func TestAReturnThatBreaksTheStreamAtEveryLookPasses(t *testing.T) {
	within(t, minions(simMinion{ID: "web1", NotUTF8: true}), func(t *testing.T, p *process) {
		wantEnd(t, p.finish(object{"target": "web1", "sls": "app"}), ci.Passed, "", "")
	})
}

func TestAStopOutlastsARestartOfSaltAPI(t *testing.T) {
	s := minions(simMinion{ID: "web1", Work: time.Minute})
	s.Refuse = refuse("state.soft_kill", 3, saltclient.Unreachable)
	within(t, s, func(t *testing.T, p *process) {
		wantEnd(t, p.finish(object{"target": "web1", "sls": "app", "timeout": "10s", "on_timeout": "stop"}), ci.Error, ci.CodeTimeout, "Salt was told to stop")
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
