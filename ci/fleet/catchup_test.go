package fleet

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

var gap = wire.Event{Kind: wire.Gap}

// miss puts results in the job cache alone.
func (r *rig) miss(results ...object) {
	r.master.mu.Lock()
	defer r.master.mu.Unlock()
	for _, data := range results {
		r.master.cache[data["jid"].(string)] = append(r.master.cache[data["jid"].(string)], data)
	}
}

func TestAGapIsFilledFromTheJobCacheInOrder(t *testing.T) {
	r := newRig(t)
	seen := r.result("app/a db/x", "state.highstate")
	r.see(seen)
	r.miss(seen, r.result("app/a!", "state.apply", "app"), r.result("db/x!", "state.apply", "db"), r.result("db/x", "state.apply", "db"))
	r.take(gap)
	if r.want(appFailed); len(r.history()) != 4 || r.history()[0].Origin != ci.OriginJobCache {
		t.Errorf("%+v", r.history())
	}
}

func TestAJobFromBeforeAGapMayReturnInIt(t *testing.T) {
	r := newRig(t)
	slow := published(r.result("app/a!", "state.apply", "app"))
	r.take(event("salt/job/"+slow["jid"].(string)+"/new", object{"fun": "state.apply", "minions": []string{"web1"}, "_stamp": slow["_stamp"]}))
	other := r.result("db/x", "state.highstate")
	other["id"] = "web2"
	r.see(other)
	r.miss(slow)
	r.take(gap)
	r.want(appFailed)
}

func TestAJobMayStartInOneGapAndReturnInTheNext(t *testing.T) {
	r := newRig(t)
	r.see(r.result("app/a", "state.highstate"))
	slow := published(r.result("app/a!", "state.apply", "app"))
	running := maps.Clone(slow)
	delete(running, "return")
	r.miss(running)
	r.take(gap)
	r.see(r.result(true, "test.ping"))
	running["return"] = slow["return"]
	r.take(gap)
	r.want(appFailed)
}

func TestAQueuedJobInAGapMayHaveRunLast(t *testing.T) {
	r := newRig(t)
	r.see(r.result("app/a", "state.highstate"))
	queued := published(r.result("app/a!", "state.apply", "app", object{"queue": true}))
	r.miss(queued, r.result("app/a", "state.highstate")) // a schedule gets its jid when it ends
	r.take(gap)
	r.want(appFailed)
}

// overwritten is a result as it is listed by a job cache that has no job to go with it.
func overwritten(data object) object {
	data = maps.Clone(data)
	data["tgt"], data["fun_args"] = "unknown-target", []any{}
	return data
}

func TestACacheThatLostAJobsArgumentsProvesAndShowsNothing(t *testing.T) {
	r := newRig(t)
	r.see(r.result("app/a!", "state.highstate"))
	r.miss(overwritten(r.result("app/a", "state.highstate", object{"test": true})))
	r.take(gap)
	r.want(appFailed)

	whole := r.result(leaking("db"), "state.apply", "db", object{"pillar": object{"password": secret}})
	r.miss(overwritten(whole))
	whole["return"] = "VALUE_TRIMMED"
	r.see(whole)
	if r.want(appFailed + " db:state_failed"); strings.Contains(r.everything(), secret) {
		t.Errorf("%+v", r.history())
	}
}

func TestAScheduleWithAReturnerMayStartBeforeAGap(t *testing.T) {
	r := newRig(t)
	seen, slow := r.result("app/a", "state.highstate"), r.result("app/a!", "state.highstate")
	r.miss(overwritten(seen))
	r.see(seen, r.result(true, "test.ping"))
	r.take(gap)
	r.want("passed")
	r.miss(overwritten(slow))
	r.take(gap)
	r.want("stale not_watched")
	r.clock = time.Now().UTC().Add(-time.Minute)
	r.miss(r.result("db/x!", "state.apply", "db"))
	r.take(gap)
	r.want("failed db:state_failed")
}

func TestAGapThatCannotBeFilledLeavesNoPass(t *testing.T) {
	for name, spoil := range map[string]func(*rig){
		"the runner is denied": func(r *rig) { r.master.listError = &saltclient.Error{Kind: saltclient.Denied} },
		"it lists nothing":     func(r *rig) { r.master.noMarker = true },
		"the gap is too long":  func(r *rig) { r.watcher.progress.Until = time.Now().Add(-longestGap - time.Minute) },
		"it has too many jobs": func(r *rig) {
			for range mostJobs + 1 {
				r.clock = r.clock.Add(time.Second - time.Minute)
				r.miss(r.result("app/a", "state.highstate"))
			}
		},
		"the master caches no result": func(r *rig) { clear(r.master.cache) },
		"a schedule is never cached": func(r *rig) {
			uncached := r.result("app/a", "state.highstate")
			uncached["jid"] = "nocache"
			r.take(returnEvent(uncached))
		},
		"a job has several functions": func(r *rig) { r.miss(r.result(object{"state.apply": states("app/a!")}, "")) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			failing := r.result("app/a!", "state.highstate")
			failing["id"] = "web2"
			r.see(failing, r.result("app/a", "state.highstate"))
			spoil(r)
			r.take(gap)
			if r.want("stale not_watched"); r.minions(Query{})[1].Status != ci.Failed {
				t.Errorf("%+v", r.minions(Query{}))
			}
			r.setClockToNow()
			r.see(r.result("app/a", "state.highstate"))
			r.want("passed")
		})
	}
}

func TestATrimmedReturnIsLookedUp(t *testing.T) {
	r := newRig(t)
	whole := r.result("app/a", "state.highstate")
	trimmed := maps.Clone(whole)
	trimmed["return"] = "VALUE_TRIMMED"
	r.miss(whole)
	r.see(trimmed)
	r.want("passed")
	r.see(r.result("VALUE_TRIMMED", "state.highstate"))
	r.want("failed highstate:bad_return")
}

func TestAnEventThatCannotBeReadLeavesNoPass(t *testing.T) {
	r := newRig(t)
	r.see(r.result("app/a", "state.highstate"))
	r.take(wire.NewEvent("salt/job/20260101000000000000/ret/web1", []byte(`{"data": {"return": `)))
	r.want("stale not_watched")
}

// serve runs the whole fleet until the test calls stop.
func (r *rig) serve() (stop func()) {
	r.fleet.syncs.syncError = errNotYet
	r.master.fire(gap)
	ctx, cancel := context.WithCancel(r.t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { r.fleet.Serve(ctx) })
	return func() {
		cancel()
		serving.Wait()
	}
}

func (r *rig) read(want ...string) {
	r.t.Helper()
	var got []string
	r.must(r.fleet.Minions(r.t.Context(), Query{}, func(m ci.FleetMinion) bool {
		got = append(got, m.ID+" "+describe(m))
		return true
	}))
	if !slices.Equal(got, want) {
		r.t.Fatalf("the fleet is %q, want %q", got, want)
	}
}

func TestAReaderSeesAllThatHappenedBeforeItAsked(t *testing.T) {
	r := newRig(t)
	r.master.keys = []string{"web10", "web2", "web1", "syndic"}
	stop := r.serve()
	r.master.fire(event("syndic/syndic/salt/job/1/new", object{"tgt": "*", "tgt_type": listType, "minions": []string{"far1"}}))
	r.master.fire(returnEvent(r.result("app/a", "state.highstate")))
	r.read("far1 stale no_result", "web1 passed", "web2 stale no_result", "web10 stale no_result")
	stop()

	r.clock, r.master.keys = time.Now().UTC().Add(-time.Minute), []string{"web1"}
	r.miss(r.result("app/a!", "state.highstate"))
	defer r.serve()()
	r.read("web1 " + appFailed)
}

func TestNoMinionPassesWhileNoEventComes(t *testing.T) {
	r := newRig(t)
	r.see(r.result("app/a", "state.highstate"))
	r.master.stalled = true
	defer r.serve()()
	r.fleet.syncs.mu.Lock()
	first := r.fleet.syncs.next
	r.fleet.syncs.mu.Unlock()
	r.want("stale not_watched")
	<-first.done
	r.want("stale not_watched")
}
