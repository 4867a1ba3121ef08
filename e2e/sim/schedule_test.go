package sim_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

func TestTheWatcherSeesScheduledRunsOnTheStreamAndInTheJobCache(t *testing.T) {
	t.Parallel()
	salt := sim.Start(t, sim.Options{Minions: 4, Dead: 1, States: 30, ErrorLines: 2})
	service := harness.Serve(t, harness.Options{SaltURL: salt.URL, Env: map[string]string{"SALTPROOF_WATCH": "true"}})
	schedule := func(wave sim.Wave) {
		before := salt.Stats().Scheduled
		salt.Schedule(wave)
		harness.Eventually(t, "the wave has returned", func() bool { return salt.Stats().Scheduled == before+3 })
	}
	want := func(status ci.Status, failures int) {
		t.Helper()
		var fleet struct{ Minions []ci.FleetMinion }
		service.Get("/v1/fleet").Want(http.StatusOK).Decode(&fleet)
		if len(fleet.Minions) != 4 || fleet.Minions[0].Status != ci.Stale {
			t.Fatalf("want four keys, of which the dead one is stale: %+v", fleet.Minions)
		}
		for _, m := range fleet.Minions[1:] {
			if m.Status != status || len(m.Failures) != failures {
				t.Errorf("want %s with %d failures: %+v", status, failures, m)
			}
		}
	}
	want(ci.Stale, 0)
	schedule(sim.Wave{Failing: true})
	want(ci.Failed, sim.FailingSLS)

	service.Term()
	schedule(sim.Wave{})
	service.Start()
	want(ci.Passed, 0)

	var history ci.History
	service.Get("/v1/fleet/web2").Want(http.StatusOK).Decode(&history)
	if e := history.Entries; len(e) != 2 || e[0].Origin != ci.OriginJobCache || e[1].Origin != ci.OriginSchedule ||
		!strings.Contains(e[1].Reason.Message, "the server refused "+ci.Masked) {
		t.Errorf("the history is %+v", e)
	}
	if stats := salt.Stats(); stats.Probes > 0 || len(stats.Jobs) > 0 {
		t.Errorf("listing the keys reached minions: %+v", stats)
	}
}
