package api

import (
	"net/url"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/e2e/contract"
)

// Each row is a parameter of which the contract once allowed what the route refuses, or the other way round.
func TestTheContractAndTheRoutesAgreeOnQueries(t *testing.T) {
	r := newRig(t, newFixedFleet().use)
	fill := strings.NewReplacer("{id}", r.try("admin", "POST /v1/runs", named("passed")).want(200).run().ID, "{minion}", "web1")
	moments, notMoments := []string{"", "7d", "1h30m", "2026-03-04", "2026-03-04T12:00:00.5+01:00"}, []string{"yesterday", "7", "-1h", "2026-03-04 12:00"}
	ages, notAges := []string{"", "7d", "90", "0.25h", "1.5h", "1h30m0s"}, []string{"V", "0", "0s", "0d", "-1h", "1w", "99999999999h"}
	for _, c := range []struct {
		path, name     string
		taken, refused []string
	}{
		{"/v1/runs", "since", moments, notMoments},
		{"/v1/runs", "until", moments, notMoments},
		{"/v1/runs", "cursor", []string{"", "12"}, []string{"x", "0", "99999999999999999999"}},
		{"/v1/runs", "status", []string{"", "failed"}, []string{"stale"}},
		{"/v1/runs", "minion_status", []string{"", "failed"}, []string{"stale"}},
		{"/v1/runs", "limit", []string{""}, []string{"x"}},
		{"/v1/runs", "name", []string{"", "a b"}, []string{"a\x00"}},
		{"/v1/runs", "minion", []string{"", "web1"}, []string{"\x00"}},
		{"/v1/runs", "caller", []string{"", "web"}, []string{"\x00"}},
		{"/v1/runs/{id}", "wait", []string{"0", "30", "1.5", "30s", "1h0m0s"}, []string{"", "soon", "-1s", "1d", "99999999999h"}},
		{"/v1/runs/{id}/results", "minion", []string{"web1"}, []string{"\x00"}},
		{"/v1/minions", "target", []string{"web*"}, []string{"", " "}},
		{"/v1/fleet", "status", []string{"", "stale"}, []string{"error"}},
		{"/v1/fleet", "limit", []string{""}, []string{"x"}},
		{"/v1/fleet", "stale_after", ages, notAges},
		{"/v1/fleet/{minion}", "stale_after", ages, notAges},
	} {
		for status, values := range map[int][]string{200: c.taken, 400: c.refused} {
			for _, value := range values {
				r.try("admin", "GET "+fill.Replace(c.path)+"?"+c.name+"="+url.QueryEscape(value), "").want(status)
				if err := r.contract.AllowsParameter(c.path, "query", c.name, value); (err == nil) != (status == 200) {
					t.Errorf("%s answers %d to %s=%q, and the contract says: %v", c.path, status, c.name, value, err)
				}
			}
		}
	}
}

func TestTheContractAndTheParserAgreeOnQuantities(t *testing.T) {
	doc := contract.Load(t)
	for field, accepted := range map[string]bool{
		`"timeout": "90s"`: true, `"timeout": "90"`: true, `"timeout": 1.5`: true, `"timeout": "1h30m0s"`: true, `"timeout": ""`: false, `"timeout": "2d"`: false,
		`"batch": "100%"`: true, `"batch": "200"`: true, `"batch": "101%"`: false,
	} {
		body := `{"target": "web*", "sls": "app", ` + field + `}`
		_, byParser := ci.ParseRequest([]byte(body))
		if byContract := doc.AllowsBody("/v1/runs", body); (byParser == nil) != accepted || (byContract == nil) != accepted {
			t.Errorf("%s: the parser says %v, and the contract %v", field, byParser, byContract)
		}
	}
}

func TestTheContractAndTheRouteAgreeOnACancel(t *testing.T) {
	r := newRig(t)
	cancel := "POST /v1/runs/" + r.try("admin", "POST /v1/runs", named("passed")).want(200).run().ID + "/cancel"
	for body, status := range map[string]int{`null`: 200, `{}`: 200, `{"force": true}`: 200, `[]`: 400, `{"force": null}`: 400} {
		r.try("admin", cancel, body).want(status)
		if err := r.contract.AllowsBody("/v1/runs/{id}/cancel", body); (err == nil) != (status == 200) {
			t.Errorf("%s is answered with %d, and the contract says: %v", body, status, err)
		}
	}
	r.try("admin", cancel+"?force=false", `{"force": false}`).want(400, "both in the query and in the body")
}

func TestTheContractAndTheRouteAgreeOnTheLastEventID(t *testing.T) {
	r := newRig(t)
	events := "GET /v1/runs/" + r.try("admin", "POST /v1/runs", named("passed")).want(200).run().ID + "/events"
	for id, status := range map[string]int{"": 200, "0": 200, "12": 200, "-1": 400, "99999999999999999999": 400} {
		r.try("admin", events, "", "Last-Event-ID: "+id).want(status)
		if err := r.contract.AllowsParameter("/v1/runs/{id}/events", "header", "Last-Event-ID", id); (err == nil) != (status == 200) {
			t.Errorf("%q is answered with %d, and the contract says: %v", id, status, err)
		}
	}
}

// The rig's fleet reads no cursor, so this asks the store.
func TestTheContractAndTheStoreAgreeOnAHistorysCursor(t *testing.T) {
	r := newRig(t)
	for cursor, accepted := range map[string]bool{"": true, "12-9223372036854775807": true, "12": false, "nK": false} {
		_, _, byStore := r.store.Fleet().History(t.Context(), store.HistoryQuery{Minion: "web1", Cursor: cursor, Limit: 1})
		if byContract := r.contract.AllowsParameter("/v1/fleet/{minion}", "query", "cursor", cursor); (byStore == nil) != accepted || (byContract == nil) != accepted {
			t.Errorf("%q: the store says %v, and the contract %v", cursor, byStore, byContract)
		}
	}
}
