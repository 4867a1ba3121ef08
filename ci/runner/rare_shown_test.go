package runner

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/report"
)

func TestARunningRolloutShowsWhatItTolerates(t *testing.T) {
	s := minions(simMinion{ID: "web1", Fails: true}, simMinion{ID: "web2"}, simMinion{ID: "web3", Work: time.Minute})
	within(t, s, func(t *testing.T, p *process) {
		var midway ci.Run
		p.in(30*time.Second, func() { midway = copyOf(p.rows[0].run) })
		wantEnd(t, p.finish(rollout(object{"batch": 1, "allow": object{"failures": 1, "missing": []string{"db*"}}})), ci.Passed, "", "")
		var text strings.Builder
		if err := report.Text(&text, midway, nil); err != nil || midway.Status != ci.Running || midway.Summary.Tolerated != 1 {
			t.Errorf("midway the run is %s with %+v: %v", midway.Status, midway.Summary, err)
		}
		for _, want := range []string{"allow.failures 1: tolerated 1 so far: web1", "allow.missing db*: nothing tolerated so far"} {
			if !strings.Contains(text.String(), want) {
				t.Errorf("%q is missing from:\n%s", want, text.String())
			}
		}
	})
}

func TestProgressSaysWhatAStepCallsAndWhatHoldsAMinion(t *testing.T) {
	wantTold := func(t *testing.T, p *process, pattern string) {
		t.Helper()
		if told := locked(p.world, func() string { return valueOf(p.rows[0].events).Raw }); !regexp.MustCompile(pattern).MatchString(told) {
			t.Errorf("%s is missing from %s", pattern, told)
		}
	}
	s := minions(simMinion{ID: "web1", Work: 10 * time.Second})
	s.Steps = []simStep{{Function: true}}
	within(t, s, func(t *testing.T, p *process) {
		wantEnd(t, p.finish(object{"kind": "orchestration", "sls": "app"}), ci.Passed, "", "")
		wantTold(t, p, `"name":"\(calls cmd.run on web\*\)","status":"running"`)
	})
	within(t, minions(simMinion{ID: "web1", BusyFor: 5 * time.Second}), func(t *testing.T, p *process) {
		wantEnd(t, p.finish(rollout(object{})), ci.Passed, "", "")
		wantTold(t, p, `another state run, jid \d+, holds the minion. Trying again within busy_wait.`)
	})
}

// The new owner has the work's reason from the checkpoint alone.
func TestALeadIsMaskedAndOutlastsATakeover(t *testing.T) {
	within(t, minions(simMinion{ID: "web1", Work: 20 * time.Second}), func(t *testing.T, p *process) {
		var stored string
		p.in(9*time.Second, func() { stored = string(p.rows[0].checkpoint) })
		p.crashAfter(10 * time.Second)
		run := p.finish(object{
			"kind": "runner", "function": "test.raises_an_error", "secrets": []string{simSecret, "raises_an_error"},
			"finally": tagged("finally", object{"target": "web1"}),
		})
		want := ci.CodeRunnerFailed.Because("test.%s failed", mask.Masked).Quoting("used " + mask.Masked)
		if owners := locked(p.world, func() int64 { return p.rows[0].fence }); *run.Reason != *want || owners != 2 {
			t.Errorf("after %d owners the reason is %+v, want %+v", owners, run.Reason, want)
		}
		if stored == "" || strings.Contains(stored, simSecret) || strings.Contains(stored, "raises_an_error") {
			t.Errorf("the checkpoint is %q", stored)
		}
	})
}
