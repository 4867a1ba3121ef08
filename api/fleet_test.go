package api

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/fleet"
	"github.com/saltproof/saltproof/ci/store"
)

// fixedFleet stands in for a watched fleet. The real one is tried in e2e.
type fixedFleet struct {
	store   Store
	minions []ci.FleetMinion

	mu    sync.Mutex
	asked []string
}

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func failedMinion(id string) ci.FleetMinion {
	reason := ci.CodeStateFailed.Because("app: migrate (cmd.run) failed: <b>others' output</b>")
	return ci.FleetMinion{ID: id, Status: ci.Failed, Reason: reason, Since: noon, LastSeen: noon, Failures: []ci.Failure{
		{SLS: "app", State: "migrate", Reason: *reason, Since: noon, At: noon, JID: "20260304120000000000", Run: "run-of-another"},
	}}
}

func newFixedFleet() *fixedFleet {
	return &fixedFleet{minions: []ci.FleetMinion{
		failedMinion("db1"), failedMinion("web1"), {ID: "web2 50%", Status: ci.Passed, Since: noon, LastSeen: noon},
		{ID: "web10", Status: ci.Stale, Reason: ci.CodeNoResult.Because("No state run has been seen on it."), Since: noon},
	}}
}

func (f *fixedFleet) use(config *Config, _ *store.Config) { config.Fleet = f }

func (f *fixedFleet) note(ctx context.Context, asked ...any) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.asked = append(f.asked, fmt.Sprintf("%q", asked)); f.store != nil {
		return f.store.Ping(ctx)
	}
	return nil
}

func (f *fixedFleet) wantAsked(t *testing.T, want string) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if got := f.asked[len(f.asked)-1]; got != want {
		t.Errorf("the fleet was asked %s, want %s", got, want)
	}
}

func (f *fixedFleet) Minions(ctx context.Context, q fleet.Query, take func(ci.FleetMinion) bool) error {
	for _, m := range f.minions {
		if q.Wants(m.ID) && ci.CompareIDs(m.ID, q.After) > 0 && (q.Status == "" || q.Status == m.Status) && !take(m) {
			break
		}
	}
	return f.note(ctx, q.StaleAfter)
}

func (f *fixedFleet) History(ctx context.Context, q store.HistoryQuery, _ time.Duration) (ci.History, error) {
	i := slices.IndexFunc(f.minions, func(m ci.FleetMinion) bool { return m.ID == q.Minion })
	if i < 0 {
		return ci.History{}, fleet.ErrNoMinion
	}
	return ci.History{FleetMinion: f.minions[i], Next: "1-1", Entries: []ci.HistoryEntry{
		{At: noon, Status: ci.Passed, Origin: ci.OriginRun, By: "web", Work: "own work", Run: "own-run"},
		{At: noon, Status: ci.Failed, Reason: failedMinion("").Reason, Origin: ci.OriginSchedule, By: "others' schedule", Work: "others' work", JID: "1",
			States: []ci.State{{ID: "others' state", Function: "cmd.run", Status: ci.Failed}}},
	}}, f.note(ctx, q.Minion, q.Caller)
}

func (f *fixedFleet) Dismiss(ctx context.Context, minion, sls, caller string) error {
	if sls != "app" {
		return fleet.ErrNoFailure
	}
	return f.note(ctx, minion, sls, caller)
}

func (a answer) fleet() (ids []string, next string) {
	var page fleetList
	if err := json.Unmarshal([]byte(a.want(200).body), &page); err != nil {
		a.t.Fatal(err)
	}
	for _, m := range page.Minions {
		ids = append(ids, m.ID)
	}
	return ids, page.Next
}

func TestWhoSeesWhatOfTheFleet(t *testing.T) {
	f := newFixedFleet()
	r := newRig(t, f.use)
	for caller, want := range map[string]int{"web": 3, "web-ops": 3, "db": 4, "auditor": 4, "admin": 4} {
		if ids, _ := r.try(caller, "GET /v1/fleet", "").fleet(); len(ids) != want {
			t.Errorf("%s sees %v", caller, ids)
		}
	}
	for _, line := range []string{"GET /v1/fleet", "GET /v1/fleet/web1"} {
		r.try("web", line, "").want(200, "state_failed", "allow.see_fleet").without("others'", "migrate", "run-of-another")
		r.try("web-ops", line, "").want(200, "others' output")
		r.try("nobody", line, "").want(403, "allow.see_fleet")
	}
	r.try("web", "GET /v1/fleet/web1", "").want(200, "own work")
	f.wantAsked(t, `["web1" "web"]`)
	r.try("auditor", "GET /v1/fleet/web2%2050%25", "").want(200, "others' state")
	f.wantAsked(t, `["web2 50%" ""]`)
	if beyond, unknown := r.try("web", "GET /v1/fleet/db1", "").want(404), r.try("web", "GET /v1/fleet/web9", ""); beyond.body != unknown.body {
		t.Errorf("another team's minion gives %s, and an unknown one %s", beyond.body, unknown.body)
	}

	r.tokens["run"] = r.try("db", "POST /v1/runs", named("slow"), "Prefer: respond-async").want(202).header.Get("Saltproof-Run-Token")
	r.try("run", "GET /v1/fleet", "").want(403, "run token")

	r.try("auditor", "POST /v1/fleet/web1/dismiss?sls=app", "").want(403, "allow.dismiss")
	r.try("web-ops", "POST /v1/fleet/db1/dismiss?sls=app", "").want(404)
	r.try("web-ops", "POST /v1/fleet/web1/dismiss?sls=app", "").want(200)
	f.wantAsked(t, `["web1" "app" "web-ops"]`)
}

func TestTheFleetsFilters(t *testing.T) {
	f := newFixedFleet()
	r := newRig(t, f.use)
	for query, want := range map[string]string{
		"status=failed": "[db1 web1] ", "target=web1?,%20db*": "[db1 web10] ", "target=none": "[] ", "status=&target=&limit=2": "[db1 web1] web1",
		"cursor=web1&limit=2": "[web2 50% web10] ",
	} {
		if ids, next := r.try("admin", "GET /v1/fleet?"+query, "").fleet(); fmt.Sprint(ids, " ", next) != want {
			t.Errorf("%s gives %v and %q, want %s", query, ids, next, want)
		}
	}
	for text, want := range map[string]string{"": "24h0m0s", "90m": "1h30m0s", "7d": "168h0m0s"} {
		r.try("admin", "GET /v1/fleet?stale_after="+text, "").want(200)
		f.wantAsked(t, `["`+want+`"]`)
	}
	for query, field := range map[string]string{
		"status=fialed": "status", "target=web[1": "target", "target=a,,b": "target", "stale_after=0": "stale_after", "stale_after=soon": "stale_after", "limit=0": "limit",
	} {
		r.try("admin", "GET /v1/fleet?"+query, "").want(400, `"field":"`+field+`"`)
	}
}

func TestTheFleetWithoutWatch(t *testing.T) {
	r := newRig(t)
	for _, line := range []string{"GET /v1/fleet", "GET /v1/fleet/web1", "POST /v1/fleet/web1/dismiss?sls=app"} {
		r.try("admin", line, "").want(404, "SALTPROOF_WATCH")
	}
}
