package machine

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// firstPublish gives the first state.apply of a request, on a master that lists so many minions, and how long it was held up.
// The first of the minions give the answers in argspecs, and the others none.
func firstPublish(t *testing.T, config Config, request string, minions int, wasSlow bool, argspecs ...string) (*exchange.Call, time.Duration) {
	t.Helper()
	req, err := ci.ParseRequest([]byte(request))
	if err != nil {
		t.Fatal(err)
	}
	var fleet []string
	for i := range minions {
		fleet = append(fleet, fmt.Sprint("web", i))
	}
	order, now := checkpoint.Order{Request: req}, time.Unix(1, 0)
	if req.Batch != (ci.Amount{}) {
		order.Fleet = fleet
	}
	m, err := New(config, ci.Run{Outcome: ci.Outcome{Status: ci.Queued}, Request: req}, order, checkpoint.Run{}, now)
	if err != nil {
		t.Fatal(err)
	}
	var events []wire.Event
	for range 10 {
		r := &exchange.Round{Now: now, NewJID: func() string { return "1" }, ExperienceOf: func(string) exchange.Experience { return exchange.Experience{SkipsProgress: !wasSlow} }}
		m.Step(r, events, nil)
		if events = nil; len(r.Calls) == 0 {
			now = r.Wake
		}
		for _, call := range r.Calls {
			if call.Work {
				return call, r.Now.Sub(time.Unix(1, 0))
			}
			if call.Answer = (&exchange.Answer{NoMatch: true}); call.Target.Type == "compound_pillar_exact" {
				call.Answer = &exchange.Answer{Minions: fleet}
			} else if call.Function == "sys.argspec" {
				call.Answer = &exchange.Answer{Minions: fleet}
				if call.Target.List != nil {
					call.Answer.Minions = call.Target.List
				}
				for i, argspec := range argspecs {
					events = append(events, wire.NewEvent("salt/job/1/ret/"+fleet[i], fmt.Appendf(nil, `{"data": {"id": %q, "return": %s}}`, fleet[i], argspec)))
				}
			}
		}
	}
	t.Fatal("nothing was published")
	return nil, 0
}

const hasEvents = `{"event.fire_master": {"args": ["data", "tag", "preload"]}}`

func TestMinionsMustBeAbleToSendStateEvents(t *testing.T) {
	for name, c := range map[string]struct {
		argspecs []string
		asks     bool
	}{
		"both can":           {[]string{hasEvents, hasEvents}, true},
		"one is silent":      {[]string{hasEvents}, false},
		"one cannot":         {[]string{hasEvents, `{}`}, false},
		"one would not say":  {[]string{hasEvents, `"'sys.argspec' is not available."`}, false},
		"neither has spoken": {nil, false},
	} {
		call, _ := firstPublish(t, Config{}, `{"target": "web*", "sls": "app"}`, 2, true, c.argspecs...)
		if _, asks := call.Kwargs["state_events"]; asks != c.asks {
			t.Errorf("%s: asks is %t", name, asks)
		}
	}
}

func TestHowLongASilentMinionHoldsUpTheWork(t *testing.T) {
	for limits, want := range map[string]time.Duration{
		`"timeout": "1h"`: 10 * time.Second,
		`"silence": "6s"`: 2 * time.Second,
		`"timeout": "9s"`: 900 * time.Millisecond,
	} {
		if _, got := firstPublish(t, Config{}, `{"target": "web*", "sls": "app", `+limits+`}`, 2, true, hasEvents); got != want {
			t.Errorf("%s: %s, want %s", limits, got, want)
		}
	}
}

func TestWorkWaitsForASaltThatWentDownDuringTheCheck(t *testing.T) {
	req, err := ci.ParseRequest([]byte(`{"target": ["web1"], "sls": "app"}`))
	if err != nil {
		t.Fatal(err)
	}
	now := time.Unix(1, 0)
	m, err := New(Config{UncertainWait: time.Minute}, ci.Run{Outcome: ci.Outcome{Status: ci.Queued}, Request: req}, checkpoint.Order{Request: req}, checkpoint.Run{}, now)
	if err != nil {
		t.Fatal(err)
	}
	var up time.Time // when Salt can be reached again
	for range 100 {
		r := &exchange.Round{Now: now, NewJID: func() string { return "1" }, ExperienceOf: func(string) exchange.Experience { return exchange.Experience{} }}
		if m.Step(r, nil, nil); len(r.Calls) == 0 {
			now = r.Wake
		}
		for _, call := range r.Calls {
			switch {
			case call.Work:
				if up.IsZero() || r.Now.Before(up) {
					t.Errorf("published at %s, and Salt was down until %s", r.Now, up)
				}
				return
			case r.Now.Before(up):
				call.Answer = &exchange.Answer{Failure: ci.CodeSaltUnreachable.Because("down")}
			case call.Function == "sys.argspec":
				call.Answer, up = &exchange.Answer{Minions: []string{"web1"}}, r.Now.Add(15*time.Second)
			default:
				call.Answer = &exchange.Answer{NoMatch: true}
			}
		}
	}
	t.Fatal("nothing was published")
}

func TestWhichJobsAskForStateEvents(t *testing.T) {
	const app = `{"target": "web*", "sls": "app"}`
	for name, c := range map[string]struct {
		config        Config
		request       string
		minions       int
		wasSlow, asks bool
	}{
		"50 minions":             {Config{}, app, 50, true, true},
		"51 minions":             {Config{}, app, 51, true, false},
		"a wave of 50 in 10,000": {Config{}, `{"target": "web*", "sls": "app", "batch": 50}`, 10_000, true, true},
		"a wave of 51":           {Config{}, `{"target": "web*", "sls": "app", "batch": 51}`, 10_000, true, false},
		"syndics":                {Config{Syndics: true}, app, 2, true, false},
		"quick last time":        {Config{}, app, 2, false, false},
		"switched off":           {Config{StateProgress: new(false)}, app, 2, true, false},
		"switched on":            {Config{StateProgress: new(true)}, app, 2, false, true},
		"switched on, with 51":   {Config{StateProgress: new(true)}, app, 51, false, false},
		"a highstate":            {Config{}, `{"target": "web*", "kind": "highstate"}`, 2, true, true},
		"a function":             {Config{}, `{"target": "web*", "kind": "function", "function": "state.apply"}`, 2, true, false},
	} {
		call, _ := firstPublish(t, c.config, c.request, c.minions, c.wasSlow, slices.Repeat([]string{hasEvents}, c.minions)...)
		if _, asks := call.Kwargs["state_events"]; asks != c.asks {
			t.Errorf("%s: asks is %t", name, asks)
		}
	}
}

func TestWhichWorkWantsProgress(t *testing.T) {
	for _, c := range []struct {
		states     int
		ms         float64
		gap, wants bool
	}{{7, 45_000, false, true}, {7, 45_000, true, false}, {1, 4000, false, false}, {200, 45_000, false, false}, {200, 75_000, false, true}} {
		s, r := stateEvents{work: "app", shownIDs: map[string]bool{}}, &exchange.Round{}
		if c.gap {
			s.noteEvent(wire.Event{Kind: wire.Gap})
		}
		s.noteResult(ci.Result{DurationMS: c.ms, Detail: ci.Detail{States: make([]ci.State, c.states)}})
		if s.handOver(r); r.Experiences["app"].SkipsProgress == c.wants {
			t.Errorf("%+v: got %+v", c, r.Experiences)
		}
	}
}

func stateEnded(minion string, number int) wire.Event {
	return wire.NewEvent(fmt.Sprintf("salt/job/1/prog/%s/%d", minion, number),
		fmt.Appendf(nil, `{"data": {"ret": {"__id__": "migrate", "__run_num__": %d}, "len": 99999}}`, number))
}

func TestProgressIsCoalescedAndEndsWithAResult(t *testing.T) {
	c, r := newRecorder(ci.Run{}, mask.New(nil, ci.Request{})), &exchange.Round{Now: time.Unix(1, 0)}
	awaited := map[string]bool{"web1": true, "web2": true}
	c.progress.begin(r, "1", nil, func(id string) bool { return awaited[id] })
	for _, event := range []wire.Event{stateEnded("web1", 0), stateEnded("web1", 2), stateEnded("web1", 1), stateEnded("web2", 0), stateEnded("db1", 0)} {
		c.progress.observe(event)
		c.advanceProgress(r)
	}
	delete(awaited, "web2")
	r.Now = r.Wake
	c.advanceProgress(r)
	if want := []ci.Progress{{Minion: "web1", Done: 3, Total: 99999, ID: "migrate"}}; !slices.Equal(c.run.Progress, want) || len(c.unsaved.Events) != 1 {
		t.Errorf("got %+v and %+v", c.run.Progress, c.unsaved.Events)
	}
	delete(awaited, "web1")
	if c.advanceProgress(r); len(c.run.Progress) > 0 {
		t.Errorf("after the result: %+v", c.run.Progress)
	}
}

func TestStoredProgressIsBounded(t *testing.T) {
	c := newRecorder(ci.Run{}, mask.New(nil, ci.Request{}))
	c.progress.begin(&exchange.Round{}, "1", nil, func(string) bool { return true })
	for number := range 300 {
		for minion := range 60 {
			c.progress.observe(stateEnded(fmt.Sprint("web", minion), number))
		}
		if c.advanceProgress(&exchange.Round{Now: time.Unix(int64(60*number), 0)}); len(c.run.Progress) > maxProgressMinions {
			t.Fatalf("%d minions are shown", len(c.run.Progress))
		}
	}
	if len(c.unsaved.Events) != maxProgressEvents {
		t.Errorf("%d events", len(c.unsaved.Events))
	}
}
