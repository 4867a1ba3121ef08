package verdict_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/recorded"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// rest_tornado drops events without breaking the stream, so there is no gap in these tests.

// Another step can cause a listing, which then also has the jobs whose events this one lost.
func TestADroppedEventPassesNothingThatFailed(t *testing.T) {
	for _, s := range orchestrations() {
		cache, truth := cacheOf(s.events), statusesOf(s.judge(s.trace(s.events)))
		for i, dropped := range s.events {
			if dropped.Kind != wire.JobNew && dropped.Kind != wire.StepStart {
				continue
			}
			seen := slices.Delete(slices.Clone(s.events), i, i+1)
			for _, functions := range [][]string{s.functionsToList(s.trace(seen)), {"test.ping", "state.sls", "cmd.run"}} {
				trace := s.trace(seen)
				trace.Listed(s.listing(t, cache, functions, time.Second))
				s.gather(t, trace, cache, time.Second)
				got := s.judge(trace)
				if got.Passed && !s.Passed {
					t.Errorf("%s/%s passes without %s", s.Salt, s.Name, dropped.Tag)
				}
				for id, status := range statusesOf(got) {
					if (status == "passed" || status == "not_run") && status != truth[id] {
						t.Errorf("%s/%s without %s: %s is %s, not %s", s.Salt, s.Name, dropped.Tag, id, status, truth[id])
					}
				}
			}
		}
	}
}

func TestABatchIsJudgedFromTheJobCacheWhicheverTwoOfItsJobsEventsAreDropped(t *testing.T) {
	for _, s := range orchestrations() {
		if !strings.Contains(s.Name, "batch") {
			continue
		}
		cache, want := cacheOf(s.events), s.judge(s.trace(s.events))
		if s.Passed && s.trace(s.events).NeedsListing(s.ret) {
			t.Errorf("%s/%s asks for a listing with nothing dropped", s.Salt, s.Name)
		}
		ofJobs := slices.DeleteFunc(slices.Clone(s.events), func(e wire.Event) bool { return e.Kind != wire.JobNew && e.Kind != wire.JobReturn })
		for i, first := range ofJobs {
			for _, second := range ofJobs[i:] {
				trace := s.trace(slices.DeleteFunc(slices.Clone(s.events), func(e wire.Event) bool { return e.Tag == first.Tag || e.Tag == second.Tag }))
				s.gather(t, trace, cache, time.Second)
				if got := s.judge(trace); got.Status != want.Status || !cmp.Equal(statusesOf(want), statusesOf(got)) {
					t.Errorf("%s/%s without %s and %s: %s, %v", s.Salt, s.Name, first.Tag, second.Tag, got.Status, statusesOf(got))
				}
			}
		}
	}
}

// failingOnce gives, for each Salt series, a batch of cmd.run that fails only in its first wave.
func failingOnce() (stories []story) {
	for _, s := range orchestrations() {
		if s.Name != "orch-function-batch-fails" {
			continue
		}
		failure := s.index(wire.JobReturn, "cmd.run")
		for i, e := range s.events {
			if i > failure && e.Kind == wire.JobReturn {
				s.events[i] = changed(e, fields{"retcode": 0, "success": true})
			}
		}
		stories = append(stories, s)
	}
	return stories
}

func TestAJobWithOtherOutputDoesNotStandInForADroppedWave(t *testing.T) {
	for _, s := range failingOnce() {
		wave, failure := s.index(wire.JobNew, "cmd.run"), s.index(wire.JobReturn, "cmd.run")
		other := s.lookAlike("cmd.run", dataOf(s.events[wave]).Get("user").Str, s.events[failure].Minion)
		other[1] = changed(other[1], fields{"return": "other output"})
		for name, c := range map[string]struct {
			cached []wire.Event
			want   ci.Status
		}{
			"a whole cache":            {slices.Concat(s.events, other), ci.Failed},
			"a cache without the wave": {slices.Concat(s.events[:wave], other, s.events[failure+1:]), ci.Error},
			"an empty cache":           {nil, ci.Error},
		} {
			trace := s.trace(slices.Concat(s.events[:wave], other, s.events[wave+1:]))
			s.gather(t, trace, cacheOf(c.cached), time.Second)
			if got := s.judge(trace); got.Status != c.want {
				t.Errorf("%s, with %s: %s, want %s", s.Salt, name, got.Status, c.want)
			}
		}
	}
}

// Salt shows {} for a minion that it stopped waiting for, and passes the step.
func TestAJobThatReturnsNothingDoesNotHideALateFailure(t *testing.T) {
	for _, s := range failingOnce() {
		wave, failure := s.index(wire.JobNew, "cmd.run"), s.index(wire.JobReturn, "cmd.run")
		minion, shown := s.events[failure].Minion, s.ret.Value.Get("data.lab.*.changes.ret")
		silent := shown.Value().(fields)
		silent[minion] = fields{}
		raw, _ := json.Marshal(silent)
		s.ret = s.replaced(shown.Raw, string(raw)).ret
		other := s.lookAlike("cmd.run", dataOf(s.events[wave]).Get("user").Str, minion)
		other[1] = changed(other[1], fields{"return": fields{}})
		for name, seen := range map[string][]wire.Event{
			"every event":        slices.Concat(s.events, other),
			"its return dropped": slices.Concat(s.events[:failure], other, s.events[failure+1:]),
			"a gap":              append(slices.Clone(s.events[:wave]), gap),
		} {
			trace := s.trace(seen)
			s.gather(t, trace, cacheOf(slices.Concat(s.events, other)), time.Second)
			if got := s.judge(trace); got.Status != ci.Error {
				t.Errorf("%s, with %s: %s", s.Salt, name, got.Status)
			}
		}
	}
}

// lookAlike gives a job with the call of a batch's first wave, which passes on one minion.
func (s story) lookAlike(function, user, minion string) []wire.Event {
	wave := s.events[s.index(wire.JobNew, function)]
	passing := storyOf(recorded.Get("orch-batch"))
	ret := passing.events[passing.index(wire.JobReturn, "state.sls")]
	if function != "state.sls" {
		ret = s.events[s.index(wire.JobReturn, function)]
	}
	job := fields{"jid": jidNear(wave.JID), "tgt": []string{minion}, "minions": []string{minion}, "user": user}
	return []wire.Event{changed(wave, job), changed(ret, fields{"jid": job["jid"], "id": minion, "retcode": 0, "success": true})}
}

func TestAnotherUsersJobProvesNoMinionOfABatch(t *testing.T) {
	stopped, fails := storyOf(recorded.Get("orch-batch-failhard")), storyOf(recorded.Get("orch-function-batch-fails"))
	beforeWaves := fails.events[:fails.index(wire.JobNew, "cmd.run")]
	for name, c := range map[string]struct {
		story
		seen, others []wire.Event
	}{
		"its turn never came":  {stopped, stopped.events, stopped.lookAlike("state.sls", "other", "web1")},
		"its wave was dropped": {fails, beforeWaves, fails.lookAlike("cmd.run", "other", "web1")},
	} {
		for _, seen := range [][]wire.Event{c.seen, slices.Concat(c.seen, c.others)} {
			trace := c.trace(seen)
			c.gather(t, trace, cacheOf(slices.Concat(c.events, c.others)), time.Second)
			if got := c.judge(trace); got.Passed || statusesOf(got)["web1"] == "passed" {
				t.Errorf("%s, with %d events: %s, %v", name, len(seen), got.Status, statusesOf(got))
			}
		}
	}
}

func TestAFailedBatchIsCheckedForMinionsWhoseEventsWereDropped(t *testing.T) {
	sharedJID := storyOf(recorded.Get("orch-batch-fails-on-one"))
	first := sharedJID.index(wire.JobNew, "state.sls")
	ofWeb1 := func(e wire.Event) bool { return e.Minion == "web1" || dataOf(e).Get("tgt.0").Str == "web1" }
	ownJIDs := sharedJID // as before Salt 3008
	ownJIDs.events = slices.Clone(sharedJID.events)
	for i, e := range ownJIDs.events {
		if i > first && ofWeb1(e) {
			ownJIDs.events[i] = changed(e, fields{"jid": jidNear(e.JID)})
		}
	}
	for name, s := range map[string]story{"one jid": sharedJID, "a jid for each wave": ownJIDs} {
		for from := range s.events {
			seen := slices.Concat(s.events[:from], slices.DeleteFunc(slices.Clone(s.events[from:]), ofWeb1))
			trace := s.trace(seen)
			s.gather(t, trace, cacheOf(s.events), time.Second)
			if diff := cmp.Diff(map[string]string{"web1": "passed", "web2": "failed"}, statusesOf(s.judge(trace))); diff != "" {
				t.Errorf("%s, without web1's events from %d on (-want +got):\n%s", name, from, diff)
			}
		}
	}
}

func TestAMinionThatABatchNeverReachedStaysNotRun(t *testing.T) {
	s := storyOf(recorded.Get("orch-batch-failhard"))
	for name, cache := range map[string]map[string]wire.Job{"a whole cache": cacheOf(s.events), "an empty cache": nil} {
		trace := s.trace(s.events)
		s.gather(t, trace, cache, time.Second)
		if got := s.judge(trace).Summary; got.NotRun != 1 || got.Failed != 1 {
			t.Errorf("with %s: %+v", name, got)
		}
	}
}
