package verdict_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/e2e/recorded"
	"github.com/saltproof/saltproof/saltclient/wire"
)

func TestRecordedCases(t *testing.T) {
	perRelease := map[string]int{}
	for _, r := range recorded.All() {
		perRelease[r.Salt]++
		t.Run(r.Salt+"/"+r.Name, func(t *testing.T) {
			got, _ := r.Replay(r.Events())
			if got.Passed != r.Passed || r.Code != "" && codeOf(got.Reason) != ci.Code(r.Code) {
				t.Errorf("got %s, %+v", got.Status, got.Reason)
			}
			statuses := map[string]string{}
			for _, m := range got.Minions {
				statuses[m.ID] = string(m.Status)
			}
			if diff := cmp.Diff(r.Minions, statuses); r.Minions != nil && diff != "" {
				t.Error(diff)
			}
		})
	}
	for _, release := range []string{"3006", "3007", "3008"} {
		if perRelease[release] < 55 {
			t.Errorf("only %d recordings of Salt %s", perRelease[release], release)
		}
	}
}

// spoilers each break one thing in a return's event. One gives false if the event has no such thing.
var spoilers = map[string]func(data map[string]any, rng *rand.Rand) bool{
	"retcode": func(data map[string]any, rng *rand.Rand) bool {
		data["retcode"] = pick(rng, []any{1, 2, -1, 255, "0", []any{}})
		return true
	},
	"success": func(data map[string]any, rng *rand.Rand) bool {
		data["success"] = pick(rng, []any{false, "true", 0})
		return true
	},
	"no return": func(data map[string]any, _ *rand.Rand) bool {
		delete(data, "return")
		return true
	},
	"false or a placeholder": func(data map[string]any, rng *rand.Rand) bool {
		data["return"] = pick(rng, []any{false, "VALUE_TRIMMED"})
		return true
	},
	"shape": func(data map[string]any, rng *rand.Rand) bool {
		had := statesIn(data) != nil
		data["return"] = pick(rng, []any{nil, true, 0, "", "ok", []any{}, []any{data["return"]}, map[string]any{}, map[string]any{"result": true}})
		return had
	},
	"one result": func(data map[string]any, rng *rand.Rand) bool {
		states := statesIn(data)
		if states != nil {
			states[pick(rng, slices.Sorted(maps.Keys(states)))].(map[string]any)["result"] = pick(rng, []any{false, "true", 1, map[string]any{}})
		}
		return states != nil
	},
	"one state's shape": func(data map[string]any, rng *rand.Rand) bool {
		states := statesIn(data)
		if states != nil {
			states[pick(rng, slices.Sorted(maps.Keys(states)))] = pick(rng, []any{true, nil, "VALUE_TRIMMED", map[string]any{}})
		}
		return states != nil
	},
}

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

// statesIn finds a minion's states, or an orchestration's steps.
func statesIn(data map[string]any) map[string]any {
	states, _ := data["return"].(map[string]any)
	if masters, ok := states["data"].(map[string]any); ok {
		states, _ = masters["lab"].(map[string]any)
	}
	for key := range states {
		if strings.Contains(key, "_|-") {
			return states
		}
	}
	return nil
}

// proofs gives the returns on which a passing run stands: not a batch's ping, nor a nested runner's
// event, which is read again from its parent's.
func proofs(events []wire.Event, o ci.Outcome, jid string) (indexes []int) {
	jids, outermost := []string{jid}, -1
	for _, step := range o.Steps {
		jids = append(jids, step.JIDs...)
	}
	for i, event := range events {
		if event.Kind == wire.JobReturn && slices.Contains(jids, event.JID) {
			indexes = append(indexes, i)
		} else if event.Kind == wire.RunReturn && len(o.Steps) > 0 {
			outermost = i
		}
	}
	if outermost >= 0 {
		indexes = append(indexes, outermost)
	}
	return indexes
}

func TestSpoilingAnyOneThingEndsAPass(t *testing.T) {
	rng, tried := rand.New(rand.NewPCG(2026, 1)), 0
	for _, r := range recorded.All() {
		events := r.Events()
		whole, _ := r.Replay(events)
		// In the named case two jobs on one minion return what Salt shows for both steps, so either proves both.
		if r.Name == "orch-parallel-batches-same-minions" || !r.Passed || whole.Summary.Tolerated > 0 || bytes.Contains(r.Request, []byte(`"allow"`)) {
			continue
		}
		for _, i := range proofs(events, whole, r.JID) {
			original, _ := events[i].Data()
			for _, name := range slices.Sorted(maps.Keys(spoilers)) {
				for range 3 {
					data := original.Value().(map[string]any)
					if !spoilers[name](data, rng) {
						continue
					}
					raw, _ := json.Marshal(map[string]any{"data": data})
					spoiled := slices.Clone(events)
					spoiled[i] = wire.NewEvent(events[i].Tag, raw)
					if tried++; passes(r, spoiled) {
						t.Errorf("%s/%s still passes with %s spoiled in %s: %s", r.Salt, r.Name, name, events[i].Tag, raw)
					}
				}
			}
		}
	}
	if tried < 1000 {
		t.Errorf("only %d runs were spoiled", tried)
	}
}

func passes(r recorded.Recording, events []wire.Event) bool {
	o, _ := r.Replay(events)
	return o.Passed
}

// rest_tornado loses events without a sign. Whichever are lost, a bad orchestration stays bad.
func TestLostEventsNeverMakeAPass(t *testing.T) {
	rng := rand.New(rand.NewPCG(2026, 2))
	for _, r := range recorded.All() {
		if r.Passed || r.Parsed().Kind != ci.KindOrchestration {
			continue
		}
		events := r.Events()
		for round := range 60 {
			var lost []string
			left := slices.DeleteFunc(slices.Clone(events), func(e wire.Event) bool {
				lose := e.Kind != wire.RunNew && e.Kind != wire.RunReturn && rng.IntN(6) <= round%6
				if lose {
					lost = append(lost, e.Tag)
				}
				return lose
			})
			if passes(r, left) {
				t.Errorf("%s/%s passes without %v", r.Salt, r.Name, lost)
				break
			}
		}
	}
}

// twin is the same events from someone else's run at the same moment, in which every minion passed.
func twin(event wire.Event) (wire.Event, bool) {
	data, _ := event.Data()
	other := "9" + event.JID[1:]
	raw := strings.NewReplacer(event.JID, other, `"retcode": 4`, `"retcode": 0`, `"retcode": 1`, `"retcode": 0`, `"success": false`, `"success": true`).Replace(data.Raw)
	return wire.NewEvent(strings.Replace(event.Tag, event.JID, other, 1), fmt.Appendf(nil, `{"data": %s}`, raw)),
		event.Kind == wire.JobNew || event.Kind == wire.JobReturn
}

func TestAnotherRunsReturnsAreNeverBorrowed(t *testing.T) {
	for name, want := range map[string]ci.Status{
		"orch-function-fails":       ci.Failed, // the step names its job
		"orch-function-batch-fails": ci.Error,  // the step does not, and the two differ only in their exit codes
	} {
		r := recorded.Get(name)
		var events []wire.Event
		for _, event := range r.Events() {
			if other, ok := twin(event); ok {
				events = append(events, other)
			}
			events = append(events, event)
		}
		if got, _ := r.Replay(events); got.Status != want {
			t.Errorf("%s: got %s, %+v; want %s", name, got.Status, got.Reason, want)
		}
	}
}

func TestAGapLeavesABatchUnverified(t *testing.T) {
	r := recorded.Get("orch-batch")
	events := r.Events()
	events = slices.Insert(events, len(events)/2, wire.Event{Kind: wire.Gap})
	if got, _ := r.Replay(events); got.Status != ci.Error || got.Steps[0].Status != ci.Unverified {
		t.Errorf("got %s, %+v", got.Status, got.Steps)
	}
	r.Request = []byte(`{"kind": "orchestration", "sls": "orch.batch", "allow": {"unverified": true}}`)
	if got, _ := r.Replay(events); !got.Passed || !got.Steps[0].Tolerated {
		t.Errorf("with allow.unverified: got %s, %+v", got.Status, got.Steps)
	}
}

func TestTheJobCacheStandsInForEvents(t *testing.T) {
	r := recorded.Get("orch-function-minion-down")
	events := r.Events()
	ret, _ := events[len(events)-1].Return()
	trace := verdict.NewTrace(r.Parsed(), r.JID)
	wanted := trace.Wanted(ret)
	if got, _ := verdict.Orchestration(r.Parsed(), ret, trace); got.Status != ci.Error || len(wanted) != 1 {
		t.Fatalf("with no evidence: got %s, and wanted %v", got.Status, wanted)
	}
	trace.Add(wanted[0], wire.Job{Minions: []string{"ghost", "web1"}, Returns: []wire.Return{returnOf(t, `{"id": "web1", "return": "", "retcode": 0}`)}})
	got, _ := verdict.Orchestration(r.Parsed(), ret, trace)
	if got.Status != ci.Failed || got.Summary.NoReturn != 1 || got.Steps[0].Overruled == "" || len(trace.Wanted(ret)) > 0 {
		t.Errorf("with the cache: got %+v", got)
	}
}

func TestTimeline(t *testing.T) {
	type line struct {
		ID           string
		Status       ci.Status
		Parent       int
		BlockedBy    []int
		AfterFailure int
	}
	for name, want := range map[string][]line{
		"orch-rolling-update": {{ID: "pause timer", Status: ci.Passed}, {ID: "update web1", Status: ci.Passed},
			{ID: "update web2", Status: ci.Failed}, {ID: "resume timer", Status: ci.NotRun, BlockedBy: []int{3}}},
		"orch-onfail": {{ID: "deploy", Status: ci.Failed}, {ID: "roll back", Status: ci.Passed, AfterFailure: 1}},
		"orch-nested": {{ID: "inner", Status: ci.Failed}, {ID: "deploy", Status: ci.Failed, Parent: 1}},
	} {
		run, _ := recorded.Get(name).Run()
		var got []line
		for _, s := range run.Steps {
			got = append(got, line{s.ID, s.Status, s.Parent, s.BlockedBy, s.AfterFailure})
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAStepThatCouldNotBeSweptIsUnverified(t *testing.T) {
	r := recorded.Get("orch-ok")
	trace := verdict.NewTrace(r.Parsed(), r.JID)
	var ret wire.Return
	for _, event := range r.Events() {
		trace.Observe(event)
		ret, _ = event.Return()
	}
	jid := trace.Passing(ret)[0].JID
	for _, c := range []struct {
		working map[string]bool
		want    ci.Status
	}{{nil, ci.Error}, {map[string]bool{"web1": true, "web3": false}, ci.Passed}, {map[string]bool{"web3": true}, ci.Error}} {
		trace.Swept(jid, c.working)
		if got, _ := verdict.Orchestration(r.Parsed(), ret, trace); got.Status != c.want {
			t.Errorf("with %v working: got %s, %+v", c.working, got.Status, got.Reason)
		}
	}
}
