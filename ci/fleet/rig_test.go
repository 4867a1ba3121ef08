package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type object = map[string]any

// master stands in for Salt where a test needs returns in an order, or of a shape, that is slow to get
// from the real one. The tests in e2e run the real one.
type master struct {
	mu        sync.Mutex
	keys      []string
	cache     map[string][]object // returns by jid
	queue     []wire.Event
	ready     chan struct{}
	listError error
	noMarker  bool // jobs.list_jobs lists nothing, as without dateutil
	stalled   bool // no event comes
}

func (m *master) Connected(context.Context) error { return nil }
func (m *master) Ready() <-chan struct{}          { return m.ready }
func (m *master) Close()                          {}

func (m *master) Take() (events []wire.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	events, m.queue = m.queue, nil
	return events
}

func (m *master) fire(event wire.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stalled {
		return
	}
	m.queue = append(m.queue, event)
	select {
	case m.ready <- struct{}{}:
	default:
	}
}

func (m *master) Publish(_ context.Context, c saltclient.Command) ([]string, error) {
	m.fire(event("salt/job/"+c.JID+"/new", object{"fun": c.Function, "tgt": c.Target, "tgt_type": c.TargetType}))
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.noMarker {
		m.cache[c.JID] = []object{{"fun": c.Function}}
	}
	return m.keys, nil
}

func (m *master) Run(_ context.Context, _ string, kwargs map[string]any) (wire.Return, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	since, _ := time.Parse(time.DateTime, kwargs["start_time"].(string))
	jobs := object{}
	for jid, returns := range m.cache {
		if at, _ := wire.TimeOfJID(jid); !at.Before(since) {
			jobs[jid] = object{"Function": returns[0]["fun"], "Arguments": []any{}, "Target": cmp.Or(returns[0]["tgt"], returns[0]["id"]), "Target-type": "glob"}
		}
	}
	return wire.Return{Value: valueOf(jobs)}, m.listError
}

func (m *master) JobInPages(_ context.Context, jid string, _ func([]wire.Return) error) (job wire.Job, found bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, data := range m.cache[jid] {
		job.Minions = append(job.Minions, wire.Strings(valueOf(data["id"]))...)
		if _, returned := data["return"]; returned {
			job.Returns = append(job.Returns, wire.ReturnOf(valueOf(data)))
		}
	}
	return job, job.Returns != nil, nil
}

func valueOf(v any) wire.Value {
	text, _ := json.Marshal(v)
	return gjson.ParseBytes(text)
}

func event(tag string, data object) wire.Event {
	return wire.NewEvent(tag, []byte(valueOf(object{"tag": tag, "data": data}).Raw))
}

// rig is a watcher over a real SQLite store, to which a test hands the events itself.
type rig struct {
	t       *testing.T
	path    string
	store   *store.Store
	master  *master
	fleet   *Fleet
	watcher *watcher
	clock   time.Time // the master's, which is a little in the past
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, path: filepath.Join(t.TempDir(), "runs.db"), clock: time.Now().UTC().Add(-time.Hour)}
	r.master = &master{keys: []string{"web1"}, cache: map[string][]object{}, ready: make(chan struct{}, 1)}
	var err error
	r.store, err = store.Open(t.Context(), store.Config{Database: r.path, Lease: time.Hour})
	r.must(err)
	t.Cleanup(func() { r.must(r.store.Close()) })
	r.fleet = New(Config{Store: r.store, Key: []byte("key"), Notify: []string{"ops"}})
	r.fleet.salt, r.fleet.subscribe, r.fleet.syncs.syncError = r.master, func() subscription { return r.master }, nil
	r.watcher = newWatcher(r.fleet)
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// states makes a return from words such as "app/install" (passed), "app/migrate!" (failed),
// "app/restart-" (blocked), "app/conf+" (changed) and "app/conf?" (only planned).
func states(words string) object {
	all := object{}
	for i, word := range strings.Fields(words) {
		sls, id, _ := strings.Cut(strings.TrimRight(word, "!-+?"), "/")
		s := object{"result": true, "comment": "Fine.", "changes": object{}, "__sls__": sls, "__id__": id, "name": id, "__run_num__": i}
		maps.Copy(s, map[byte]object{
			'!': {"result": false, "comment": "It broke."}, '-': {"result": false, "comment": "One or more requisite failed: x"},
			'+': {"changes": object{"new": "x"}}, '?': {"result": nil},
		}[word[len(word)-1]])
		function := "check"
		if id == "listener_y" {
			function = "mod_watch"
		}
		all["test_|-"+id+"_|-"+id+"_|-"+function] = s
	}
	return all
}

// result makes the data of a scheduled job's return on web1. A string is read by states.
func (r *rig) result(returned any, function string, args ...any) object {
	if words, ok := returned.(string); ok && strings.Contains(words, "/") {
		returned = states(words)
	}
	r.clock = r.clock.Add(time.Minute)
	return object{
		"id": "web1", "jid": strings.Replace(r.clock.Format("20060102150405.000000"), ".", "", 1), "fun": function, "fun_args": append([]any{}, args...),
		"return": returned, "retcode": 0, "success": true, "schedule": "hourly", "_stamp": r.clock.Format("2006-01-02T15:04:05.000000"),
	}
}

// setClockToNow makes the next result later than all that has happened. The store keeps whole
// milliseconds, and a result of the millisecond in which others were missed counts as stale.
func (r *rig) setClockToNow() {
	time.Sleep(time.Until(time.Now().Truncate(time.Millisecond).Add(time.Millisecond)))
	r.clock = time.Now().UTC()
}

// published makes it the return of a published job.
func published(data object) object {
	delete(data, "schedule")
	return data
}

func returnEvent(data object) wire.Event {
	return event(fmt.Sprintf("salt/job/%s/ret/%s", data["jid"], data["id"]), data)
}

// see has results come as events, and then reach the job cache.
func (r *rig) see(results ...object) {
	for _, data := range results {
		r.take(returnEvent(data))
		r.miss(data)
	}
}

func (r *rig) take(events ...wire.Event) { r.watcher.takeAll(r.t.Context(), events) }

func (r *rig) minions(q Query) (all []ci.FleetMinion) {
	r.t.Helper()
	r.must(r.fleet.each(r.t.Context(), q, func(m ci.FleetMinion) bool {
		all = append(all, m)
		return true
	}))
	return all
}

// standing describes web1, as "failed app:state_failed", "stale no_result" or "passed".
func (r *rig) standing() string {
	r.t.Helper()
	all := r.minions(Query{Wants: func(id string) bool { return id == "web1" }})
	if len(all) == 0 {
		return "absent"
	}
	return describe(all[0])
}

func describe(m ci.FleetMinion) string {
	var words []string
	for _, f := range m.Failures {
		words = append(words, f.SLS+":"+string(f.Reason.Code))
	}
	if slices.Sort(words); m.Status == ci.Stale {
		words = append(words, string(m.Reason.Code))
	}
	return strings.Join(append([]string{string(m.Status)}, words...), " ")
}

func (r *rig) want(standing string) {
	r.t.Helper()
	if got := r.standing(); got != standing {
		r.t.Fatalf("web1 is %q, want %q", got, standing)
	}
}

func (r *rig) history() []ci.HistoryEntry {
	r.t.Helper()
	entries, _, err := r.store.Fleet().History(r.t.Context(), store.HistoryQuery{Minion: "web1", Limit: 100})
	r.must(err)
	return entries
}

// everything is all that can be read of the fleet, and the bytes of the database.
func (r *rig) everything() string {
	all := valueOf([]any{r.history(), r.minions(Query{})}).Raw
	for _, suffix := range []string{"", "-wal"} {
		data, err := os.ReadFile(r.path + suffix)
		r.must(err)
		all += string(data)
	}
	return all
}
