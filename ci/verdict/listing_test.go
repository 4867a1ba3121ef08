package verdict_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/e2e/recorded"
	"github.com/saltproof/saltproof/saltclient/wire"
)

func orchestrations() (stories []story) {
	for _, r := range recorded.All() {
		if r.Parsed().Kind == ci.KindOrchestration {
			stories = append(stories, storyOf(r))
		}
	}
	return stories
}

func TestTheJobCacheFillsAnyGap(t *testing.T) {
	// Only a step's announcement shows expect_minions: False, and tells parallel batches on one minion apart.
	needAnnouncement := []string{
		"orch-excused", "orch-excused-minion-began", "orch-no-match-allowed", "orch-reaches-no-minion", "orch-parallel-batches-same-minions",
	}
	for _, s := range orchestrations() {
		cache, n := cacheOf(s.events), len(s.events)
		for from := 0; from < n; from += 1 + n/8 {
			for to := n; to > from; to -= 1 + n/4 {
				trace := s.trace(slices.Concat(s.events[:from], []wire.Event{gap}, s.events[to:]))
				s.gather(t, trace, cache, time.Second)
				if got := s.judge(trace); got.Passed != s.Passed && (got.Passed || !slices.Contains(needAnnouncement, s.Name)) {
					t.Errorf("%s/%s without events %d to %d of %d: %s, %+v", s.Salt, s.Name, from, to, n, got.Status, got.Reason)
				}
			}
		}
	}
}

func TestABatchIsNotProvedWithoutAllItsJobs(t *testing.T) {
	for _, s := range orchestrations() {
		if s.Name != "orch-batch" && s.Name != "orch-parallel-batches-same-function" {
			continue
		}
		for lost, job := range cacheOf(s.events) {
			for _, seen := range []int{0, 2} { // without and with the announcement
				cache := cacheOf(s.events)
				delete(cache, lost)
				trace := s.trace(append(slices.Clone(s.events[:seen]), gap))
				s.gather(t, trace, cache, time.Second)
				if got := s.judge(trace); got.Status != ci.Error && job.Function != "saltutil.find_job" {
					t.Errorf("%s/%s without its %s: %s, %+v", s.Salt, s.Name, job.Function, got.Status, got.Reason)
				}
			}
		}
	}
}

func TestOtherJobsInTheCacheNeverProveABatch(t *testing.T) {
	down, fails := storyOf(recorded.Get("orch-function-batch-minion-down")), storyOf(recorded.Get("orch-function-batch-fails"))
	ping, wave := down.index(wire.JobNew, "test.ping"), fails.index(wire.JobNew, "cmd.run")
	other := jidNear(down.events[ping].JID)
	narrowPing := []wire.Event{
		changed(down.events[ping], fields{"jid": other, "tgt": "web1", "minions": []string{"web1"}}),
		changed(down.events[down.index(wire.JobReturn, "test.ping")], fields{"jid": other}),
	}
	// The same batch, with exit code 0, at the same time and a time zone later.
	healthy := func(shift time.Duration) (events []wire.Event) {
		for _, e := range fails.events {
			if at, _ := wire.TimeOfJID(e.JID); e.Kind == wire.JobNew || e.Kind == wire.JobReturn {
				events = append(events, changed(e, fields{"jid": jidNear(at.Add(shift).Format("20060102150405") + e.JID[14:]), "retcode": 0, "success": true}))
			}
		}
		return events
	}
	elsewhere := []wire.Event{changed(fails.events[wave], fields{"jid": jidNear(fails.events[wave].JID), "tgt": []string{"db1"}, "minions": []string{"db1"}})}
	for name, c := range map[string]struct {
		story
		others []wire.Event
		after  time.Duration
		want   ci.Status
	}{
		"nothing else":                   {down, nil, time.Second, ci.Failed},
		"a ping without the dead minion": {down, narrowPing, time.Second, ci.Error},
		"a healthy twin":                 {fails, healthy(0), time.Second, ci.Error},
		"a twin in another zone":         {fails, healthy(15 * time.Minute), time.Hour, ci.Error},
		"a twin in between":              {fails, healthy(5 * time.Minute), time.Hour, ci.Failed},
		"a twin on other minions":        {fails, elsewhere, time.Second, ci.Failed},
	} {
		trace := c.trace(nil)
		lookedUp := c.gather(t, trace, cacheOf(slices.Concat(c.events, c.others)), c.after)
		if got := c.judge(trace); got.Status != c.want {
			t.Errorf("%s: %s, %+v; want %s", name, got.Status, got.Reason, c.want)
		}
		if name == "a twin on other minions" && slices.Contains(lookedUp, elsewhere[0].JID) {
			t.Errorf("%s was looked up", name)
		}
	}
}

func TestABatchIsProvedInAnyTimeZone(t *testing.T) {
	s := storyOf(recorded.Get("orch-ping-in-batches"))
	began := s.ret.Value.Get("data.lab.*.start_time").Str
	at, err := time.Parse("15:04:05.999999", began)
	if err != nil {
		t.Fatal(err)
	}
	s = s.replaced(began, at.Add(5*time.Hour+45*time.Minute).Format("15:04:05.000000"))
	trace := s.trace(nil)
	s.gather(t, trace, cacheOf(s.events), 3*time.Hour)
	if got := s.judge(trace); !got.Passed {
		t.Errorf("got %s, %+v", got.Status, got.Reason)
	}
}

func TestAHealthyRunAsksForNothing(t *testing.T) {
	s := storyOf(recorded.Get("orch-every-kind"))
	if trace := s.trace(s.events); trace.NeedsListing(s.ret) || len(trace.Wanted(s.ret)) > 0 || len(trace.Unconfirmed(s.ret)) > 0 {
		t.Errorf("it needs a listing, or wants %v, or asks %v", trace.Wanted(s.ret), trace.Unconfirmed(s.ret))
	}
}

// The engine keeps only the events that Observe reports, and reads the details from them.
func TestTheReportedEventsBuildTheSameTrace(t *testing.T) {
	for _, s := range orchestrations() {
		for _, events := range [][]wire.Event{s.events, slices.Insert(slices.Clone(s.events), len(s.events)/2, gap)} {
			first, second := s.trace(nil), s.trace(nil)
			second.DropDetails()
			journal := slices.DeleteFunc(slices.Clone(events), func(e wire.Event) bool { return !first.Observe(e) })
			for _, event := range journal {
				second.Observe(event)
			}
			want, wantResults := verdict.Orchestration(s.Parsed(), s.ret, first)
			got, results := verdict.Orchestration(s.Parsed(), s.ret, second)
			for i, r := range results {
				if r.ID != "" && r.JID != "" && (r.States != nil || r.Return != nil) {
					t.Errorf("%s/%s: the detail of %s was kept", s.Salt, s.Name, r.ID)
				}
				for _, event := range journal {
					if ret, ok := event.Return(); ok && ret.JID == r.JID && ret.Minion == r.ID {
						results[i].Detail, _ = second.Detail(ret)
					}
				}
			}
			if diff := cmp.Diff(want, got) + cmp.Diff(wantResults, results); diff != "" {
				t.Errorf("%s/%s: %s", s.Salt, s.Name, diff)
			}
		}
	}
}

func TestACachedJobMayComeInPages(t *testing.T) {
	for _, s := range orchestrations() {
		cache := cacheOf(s.events)
		whole, paged := s.trace([]wire.Event{gap}), s.trace([]wire.Event{gap})
		for jid, job := range cache {
			whole.Add(jid, job)
			for page := range slices.Chunk(job.Returns, 1) {
				paged.Add(jid, wire.Job{Returns: page})
			}
			job.Returns = nil
			paged.Add(jid, job)
		}
		s.gather(t, whole, cache, time.Second)
		s.gather(t, paged, cache, time.Second)
		if diff := cmp.Diff(s.judge(whole), s.judge(paged)); diff != "" {
			t.Errorf("%s/%s: %s", s.Salt, s.Name, diff)
		}
	}
}
