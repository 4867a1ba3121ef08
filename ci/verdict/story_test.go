package verdict_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/e2e/recorded"
	"github.com/saltproof/saltproof/saltclient/wire"
)

type fields = map[string]any

// story is a recorded orchestration whose events a test may change.
type story struct {
	recorded.Recording
	events []wire.Event // without the return
	ret    wire.Return
}

func storyOf(r recorded.Recording) story {
	events := r.Events()
	last := len(events) - 1
	for events[last].Kind != wire.RunReturn {
		last--
	}
	ret, _ := events[last].Return()
	return story{r, events[:last], ret}
}

func (s story) trace(events []wire.Event) *verdict.Trace {
	trace := verdict.NewTrace(s.Parsed(), s.JID)
	for _, event := range events {
		trace.Observe(event)
	}
	return trace
}

func (s story) judge(trace *verdict.Trace) ci.Outcome {
	o, _ := verdict.Orchestration(s.Parsed(), s.ret, trace)
	return o
}

// index finds the first event of a kind and a function.
func (s story) index(kind wire.Kind, function string) int {
	return slices.IndexFunc(s.events, func(e wire.Event) bool { return e.Kind == kind && dataOf(e).Get("fun").Str == function })
}

// replaced gives the story with text replaced in all its events.
func (s story) replaced(oldNew ...string) story {
	s.Stream = []byte(strings.NewReplacer(oldNew...).Replace(string(s.Stream)))
	return storyOf(s.Recording)
}

func dataOf(e wire.Event) wire.Value {
	data, _ := e.Data()
	return data
}

func eventOf(tag string, data fields) wire.Event {
	raw, _ := json.Marshal(fields{"data": data})
	return wire.NewEvent(tag, raw)
}

// changed gives an event with other fields. Its tag follows a new jid or minion.
func changed(e wire.Event, changes fields) wire.Event {
	data, tag := dataOf(e).Value().(fields), e.Tag
	for name, value := range changes {
		if data[name] = value; name == "jid" {
			tag = strings.Replace(tag, e.JID, value.(string), 1)
		} else if name == "id" {
			tag = strings.TrimSuffix(tag, e.Minion) + value.(string)
		}
	}
	return eventOf(tag, data)
}

// jidNear gives another jid of the same millisecond.
func jidNear(jid string) string {
	if strings.HasSuffix(jid, "000") {
		return jid[:17] + "001"
	}
	return jid[:17] + "000"
}

// cacheOf gives what the job cache holds after these events.
func cacheOf(events []wire.Event) map[string]wire.Job {
	cache := map[string]wire.Job{}
	for _, event := range events {
		job := cache[event.JID]
		if ret, ok := event.Return(); ok && event.Kind == wire.JobReturn {
			job.Returns = append(job.Returns, ret)
		} else if event.Kind == wire.JobNew {
			earlier := job
			job = wire.NewJobOf(dataOf(event))
			job.Minions, job.Returns = append(job.Minions, earlier.Minions...), earlier.Returns
		} else {
			continue
		}
		cache[event.JID] = job
	}
	return cache
}

// listing gives what jobs.list_jobs answers some time after the return.
func (s story) listing(t *testing.T, cache map[string]wire.Job, functions []string, after time.Duration) wire.Listing {
	t.Helper()
	rows := fields{}
	for jid, job := range cache {
		if slices.Contains(functions, job.Function) {
			rows[jid] = fields{"Function": job.Function, "Arguments": job.Args.Value(), "Target": job.Target, "Target-type": job.TargetType, "User": job.User}
		}
	}
	ended, _ := time.Parse("2006-01-02T15:04:05.999999", strings.TrimSuffix(dataOf(s.Events()[len(s.events)]).Get("_stamp").Str, "+00:00"))
	raw, _ := json.Marshal(rows)
	listing, ok := wire.ListingOf(returnOf(t, fmt.Sprintf(`{"jid": "%s999999", "return": %s}`, ended.Add(after).Format("20060102150405"), raw)))
	if !ok {
		t.Fatalf("not a listing: %s", raw)
	}
	return listing
}

func (s story) functionsToList(trace *verdict.Trace) []string {
	return strings.Split(trace.ListingKwargs(s.ret)["search_function"].(string), ",")
}

// gather completes a trace from a job cache, as the engine does some time after the return, and
// gives the jids that it looked up.
func (s story) gather(t *testing.T, trace *verdict.Trace, cache map[string]wire.Job, after time.Duration) (lookedUp []string) {
	t.Helper()
	if trace.NeedsListing(s.ret) {
		trace.Listed(s.listing(t, cache, s.functionsToList(trace), after))
	}
	for wanted := trace.Wanted(s.ret); len(wanted) > 0; wanted = trace.Wanted(s.ret) {
		for _, jid := range wanted {
			if slices.Contains(lookedUp, jid) {
				t.Fatalf("job %s is wanted twice", jid)
			}
			trace.Add(jid, cache[jid])
			lookedUp = append(lookedUp, jid)
		}
	}
	return lookedUp
}

func statusesOf(o ci.Outcome) map[string]string {
	statuses := map[string]string{}
	for _, m := range o.Minions {
		statuses[m.ID] = string(m.Status)
	}
	return statuses
}

func warns(o ci.Outcome, text string) bool {
	return slices.ContainsFunc(o.Warnings, func(warning string) bool { return strings.Contains(warning, text) })
}

var gap = wire.Event{Kind: wire.Gap}
