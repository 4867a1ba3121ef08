package verdict_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/e2e/recorded"
	"github.com/saltproof/saltproof/saltclient/wire"
)

func TestParallelStepsMayAnnounceInAnyOrder(t *testing.T) {
	for _, s := range orchestrations() {
		if !strings.HasPrefix(s.Name, "orch-parallel-batches-") {
			continue
		}
		want := s.judge(s.trace(s.events))
		// All are moved to the moment of the last one, when every step has begun, and the jobs after it.
		last := len(s.events) - 1
		for s.events[last].Kind != wire.StepStart {
			last--
		}
		var starts, jobs []wire.Event
		for i, event := range s.events {
			if i < last {
				event = changed(event, fields{"_stamp": dataOf(s.events[last]).Get("_stamp").Str})
			}
			if event.Kind == wire.StepStart {
				starts = append(starts, event)
			} else {
				jobs = append(jobs, event)
			}
		}
		for range 2 { // the rotations of both directions are all the orders of three
			for i := range starts {
				if diff := cmp.Diff(want.Steps, s.judge(s.trace(slices.Concat(starts[i:], starts[:i], jobs))).Steps); diff != "" {
					t.Errorf("%s/%s: %s", s.Salt, s.Name, diff)
				}
			}
			slices.Reverse(starts)
		}
	}
}

func TestMinionIDsThatHoldAComma(t *testing.T) {
	for _, name := range []string{"orch-ok", "orch-batch", "orch-subset-whole"} {
		for _, id := range []string{"rack 1, slot 2", "web1, web3"} {
			s := storyOf(recorded.Get(name)).replaced("web2", id)
			got := s.judge(s.trace(s.events))
			if want := map[string]string{"web1": "passed", id: "passed"}; !got.Passed || !cmp.Equal(want, statusesOf(got)) {
				t.Errorf("%s: %s on %q", name, got.Status, statusesOf(got))
			}
		}
	}
}

func TestStepWarnings(t *testing.T) {
	texts := []string{"reached no minion", "asked for a subset", "which excused"}
	want := map[string]string{
		"orch-reaches-no-minion": texts[0], "orch-subset-too-small": texts[1], "orch-excused-minion-began": texts[2],
		"orch-subset-whole": "", "orch-excused": "", "orch-every-kind": "",
	}
	for _, s := range orchestrations() {
		if warning, ok := want[s.Name]; ok {
			for _, text := range texts {
				if got := s.judge(s.trace(s.events)); !got.Passed || warns(got, text) != (text == warning) {
					t.Errorf("%s/%s: %s with %q", s.Salt, s.Name, got.Status, got.Warnings)
				}
			}
		}
	}
}

func TestAStepAfterABlockedOneNamesWhatBlockedIt(t *testing.T) {
	s := storyOf(recorded.Get("orch-onfail-of-blocked"))
	if steps := s.judge(s.trace(s.events)).Steps; steps[3].ID != "roll back" || steps[steps[3].AfterFailure-1].ID != "migrate" {
		t.Errorf("got %+v", steps)
	}
}

func TestAStoppedJobProvesNothing(t *testing.T) {
	s := storyOf(recorded.Get("orch-ok"))
	i := s.index(wire.JobNew, "state.sls")
	job, last := s.events[i], s.events[len(s.events)-1]
	stop := func(after wire.Event, function string, arg any, minions ...string) wire.Event {
		return changed(job, fields{
			"jid": jidNear(job.JID), "fun": function, "arg": []any{arg}, "minions": minions, "_stamp": dataOf(after).Get("_stamp").Str,
		})
	}
	late := changed(stop(job, "state.soft_kill", job.JID, "web2"), fields{"_stamp": "2999-01-01T00:00:00"})
	for name, c := range map[string]struct {
		stop    wire.Event
		stopped []string
	}{
		"soft_kill":        {stop(job, "state.soft_kill", job.JID, "web2"), []string{"web2"}},
		"as a keyword":     {stop(job, "saltutil.signal_job", fields{"__kwarg__": true, "jid": job.JID}, "web1", "web2"), []string{"web1", "web2"}},
		"a guessed target": {changed(stop(job, "saltutil.term_job", "jid="+job.JID, "db1"), fields{"tgt_type": "grain"}), []string{"web1", "web2"}},
		"below a syndic":   {eventOf("syndic/hub/salt/job/"+jidNear(job.JID)+"/new", dataOf(stop(job, "state.soft_kill", job.JID, "web2")).Value().(fields)), []string{"web2"}},
		"on other minions": {stop(job, "saltutil.kill_job", job.JID, "db1"), nil},
		"of another job":   {stop(job, "state.soft_kill", last.JID[:19]+"x", "web2"), nil},
		"a probe":          {stop(job, "saltutil.find_job", job.JID, "web2"), nil},
		"after the return": {late, nil},
	} {
		trace := s.trace(slices.Insert(slices.Clone(s.events), i+1, c.stop))
		for _, got := range []ci.Outcome{s.judge(trace), trace.SoFar()} {
			var stopped []string
			for _, m := range got.Minions {
				if m.Status == ci.Failed && codeOf(m.Reason) == ci.CodeStopped {
					stopped = append(stopped, m.ID)
				}
			}
			if !slices.Equal(stopped, c.stopped) || (got.Steps[0].Status == ci.Passed) != (c.stopped == nil) {
				t.Errorf("%s: the step is %s, and %v were stopped", name, got.Steps[0].Status, stopped)
			}
		}
	}

	trace := s.trace(append(slices.Clone(s.events[:i+1]), gap))
	s.gather(t, trace, cacheOf(append(slices.Clone(s.events), stop(job, "state.soft_kill", job.JID, "web2"))), time.Second)
	if got := s.judge(trace); got.Status != ci.Failed || codeOf(got.Minions[1].Reason) != ci.CodeStopped {
		t.Errorf("with the stop in a gap: %s, %+v", got.Status, got.Minions)
	}
}

func TestAStepAwaitsEachSyndicsList(t *testing.T) {
	s := storyOf(recorded.Get("orch-ok"))
	i := s.index(wire.JobNew, "state.sls")
	s.events[i] = changed(s.events[i], fields{"minions": []string{"web1", "hub"}})
	for _, c := range []struct {
		below []string // nil if the syndic is down
		want  map[string]string
	}{
		{[]string{"web2"}, map[string]string{"web1": "passed", "web2": "passed"}},
		{[]string{"web2", "web3"}, map[string]string{"web1": "passed", "web2": "passed", "web3": "no_return"}},
		{[]string{"web2", "hub"}, map[string]string{"web1": "passed", "web2": "passed", "hub": "no_return"}},
		{nil, map[string]string{"web1": "passed", "web2": "passed", "hub": "no_return"}},
	} {
		trace := s.trace(s.events)
		if c.below != nil {
			trace.Observe(eventOf("syndic/hub/"+s.events[i].Tag, fields{"jid": s.events[i].JID, "minions": c.below}))
		}
		if got := s.judge(trace); !cmp.Equal(c.want, statusesOf(got)) || got.Passed != (len(c.want) == 2) {
			t.Errorf("with %v below: %s on %v", c.below, got.Status, statusesOf(got))
		}
	}
}

func TestRepeatedReturnsOfAStep(t *testing.T) {
	s := storyOf(recorded.Get("orch-ok"))
	i := s.index(wire.JobReturn, "state.sls")
	whole := s.events[i]
	if got := s.judge(s.trace(append(slices.Clone(s.events), changed(whole, fields{"retcode": 2}), whole))); got.Status != ci.Failed {
		t.Errorf("with a second machine that failed: %s", got.Status)
	}

	cache, trimmed := cacheOf(s.events), changed(whole, fields{"return": "VALUE_TRIMMED"})
	trace := s.trace(s.events)
	if trace.Add(whole.JID, cacheOf([]wire.Event{trimmed})[whole.JID]); !s.judge(trace).Passed {
		t.Error("the cache's trimmed copy failed a whole return")
	}

	s.events[i] = trimmed
	trace = s.trace(s.events)
	if s.judge(trace).Passed {
		t.Error("a trimmed return passed")
	}
	s.gather(t, trace, cache, time.Second)
	if got := s.judge(trace); !got.Passed {
		t.Errorf("with the whole return from the cache: %s, %+v", got.Status, got.Reason)
	}
	ret, _ := trimmed.Return()
	if _, ok := trace.Detail(ret); ok {
		t.Error("the trimmed return gives the detail")
	}
}

func TestMinionsThatATargetDoesNotMatch(t *testing.T) {
	guessed := func(name string) story {
		return storyOf(recorded.Get(name)).replaced(`"tgt_type": "list", "tgt": "web1,ghost"`, `"tgt_type": "grain", "tgt": "web1,ghost"`)
	}
	for _, name := range []string{"orch-function-minion-down", "orch-function-batch-minion-down"} {
		s := guessed(name)
		trace := s.trace(s.events)
		asked := trace.Unconfirmed(s.ret)
		if len(asked) != 1 || !slices.Equal(asked[0].Minions, []string{"ghost"}) || asked[0].TargetType != "grain" || s.judge(trace).Passed {
			t.Fatalf("%s asks %+v", name, asked)
		}
		trace.Unmatched(asked[0].JID, "ghost")
		if got := s.judge(trace); !got.Passed || len(got.Minions) != 1 || !warns(got, "does not match them: ghost") {
			t.Errorf("%s: %s on %v, with %q", name, got.Status, statusesOf(got), got.Warnings)
		}
		trace.Observe(eventOf("salt/job/"+asked[0].JID+"/start/ghost", nil))
		if s.judge(trace).Passed {
			t.Errorf("%s passed without a minion that had begun the job", name)
		}
	}
	if s := storyOf(recorded.Get("orch-function-minion-down")); len(s.trace(s.events).Unconfirmed(s.ret)) > 0 {
		t.Error("a listed minion is asked whether it matches")
	}
}

func TestARunningStepShowsItsCause(t *testing.T) {
	s := storyOf(recorded.Get("orch-every-minion-tolerated"))
	got, results := s.trace(s.events[:s.index(wire.JobReturn, "state.sls")+1]).Progress()
	failed := slices.IndexFunc(results, func(r ci.Result) bool { return r.Status == ci.Failed })
	if step := got.Steps[0]; step.Status != ci.Failed || step.Summary.Pending != 1 || !strings.Contains(step.Reason.Message, "column sku is locked") ||
		failed < 0 || len(results[failed].States) != 1 {
		t.Errorf("got %+v with %+v", step, results)
	}
}

// At every moment, and wherever it comes among our events, another team's call is neither shown nor killed.
func TestAnotherTeamsCallIsNeverOurs(t *testing.T) {
	for _, s := range orchestrations() {
		if s.Name != "orch-batch" && s.Name != "orch-subset-whole" {
			continue
		}
		job := s.events[s.index(wire.JobNew, "state.sls")]
		other := jidNear(job.JID)
		for i := 2; i < len(s.events); i++ {
			theirs := changed(job, fields{"jid": other, "tgt": []string{"db1"}, "minions": []string{"db1"}, "_stamp": dataOf(s.events[i]).Get("_stamp").Str})
			trace, killed := verdict.NewTrace(s.Parsed(), s.JID), false
			for _, event := range slices.Insert(slices.Clone(s.events), i, theirs) {
				trace.Observe(event)
				shown, _ := trace.Unfinished()
				_, found := shown.Minion("db1")
				jid, _ := trace.Current()
				if killed = killed || jid == job.JID; found || jid == other {
					t.Fatalf("%s/%s, after %s: %v are shown, and %s is current", s.Salt, s.Name, event.Tag, statusesOf(shown), jid)
				}
			}
			if !killed || trace.SoFar().Summary.Passed != 2 {
				t.Errorf("%s/%s: our own job was not followed: %v", s.Salt, s.Name, statusesOf(trace.SoFar()))
			}
		}
	}
}

func TestACallOnTheRestOfASubsetsTargetIsNeverOurs(t *testing.T) {
	s := storyOf(recorded.Get("orch-subset-whole"))
	answer, job := s.index(wire.JobReturn, "sys.list_functions"), s.events[s.index(wire.JobNew, "state.sls")]
	theirs := changed(job, fields{"jid": jidNear(job.JID), "tgt": []string{"web2"}, "minions": []string{"web2"}, "_stamp": dataOf(s.events[answer]).Get("_stamp").Str})
	trace := s.trace(nil)
	for _, event := range slices.Insert(slices.Clone(s.events), answer, theirs) {
		trace.Observe(event)
		if jid, _ := trace.Current(); jid == theirs.JID {
			t.Fatalf("after %s, their job is current", event.Tag)
		}
	}
}

func TestABlockingStepsIDMayHoldAComma(t *testing.T) {
	s := storyOf(recorded.Get("orch-rolling-update")).replaced("update web2", "drain, then update web2")
	if steps := s.judge(s.trace(s.events)).Steps; !slices.Equal(steps[3].BlockedBy, []int{3}) {
		t.Errorf("got %+v", steps)
	}
}

// Times of day are compared within a quarter of an hour, and a step may begin just before one ends.
func TestAStepIsAnnouncedInTheNextQuarterOfAnHour(t *testing.T) {
	s := storyOf(recorded.Get("orch-ok"))
	announced, _ := wire.TimeOf(dataOf(s.events[s.index(wire.StepStart, "")]).Get("_stamp").Str)
	began := s.ret.Value.Get("data.lab.*.start_time").Str
	s = s.replaced(began, announced.Truncate(15*time.Minute).Add(-time.Second).Format("15:04:05.000000"),
		`"duration": `+s.ret.Value.Get("data.lab.*.duration").Raw, `"duration": 899999`)
	if step := s.judge(s.trace(s.events)).Steps[0]; step.Target != "web*" {
		t.Errorf("got %+v", step)
	}
}
