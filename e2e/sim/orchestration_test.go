package sim_test

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
	"github.com/saltproof/saltproof/e2e/sim"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

func TestAnOrchestrationsVerdictMatchesTheTrueOutcome(t *testing.T) {
	for name, c := range map[string]struct {
		opts         sim.Options
		web1, others string
	}{
		"healthy":            {sim.Options{}, "passed", "passed"},
		"failing":            {sim.Options{Faults: sim.Faults{Failing: 1}}, "failed", "failed"},
		"a dead minion":      {sim.Options{Dead: 1}, "no_return", "passed"},
		"the stream cut":     {sim.Options{CutAtReturn: 30}, "passed", "passed"},
		"long output, fails": {sim.Options{Faults: sim.Faults{Failing: 1}, ErrorLines: 200, MaxEventSize: 100_000}, "failed", "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.opts.Minions, c.opts.States, c.opts.Steps = 20, 10, 3
			salt := sim.Start(t, c.opts)
			run := harness.Serve(t, harness.Options{SaltURL: salt.URL}).Submit(`{"kind": "orchestration", "sls": "deploy", "pillar": {"tag": "mine"}}`).Run()
			stats := salt.Stats()
			if stats.Orchestrations != 1 || stats.Publishes("mine") != 3 || stats.Jobs[0].Passed != run.Passed || len(run.Minions) != 20 {
				t.Fatalf("the simulator saw %+v, saltproof says %+v", stats, run)
			}
			if wasCut := c.opts.CutAtReturn > 0; wasCut && stats.CacheRows == 0 {
				t.Error("the job cache was not read")
			}
			for id, status := range run.Statuses() {
				if want := map[bool]string{true: c.web1, false: c.others}[id == "web1"]; status != want {
					t.Errorf("%s is %s, want %s", id, status, want)
				}
			}
		})
	}
}

func TestOnlyLongValuesAreTrimmedOverMaxEventSize(t *testing.T) {
	for limit, wantTrimmed := range map[int]bool{20_000: true, 0: false} {
		server := httptest.NewServer(sim.New(t.Context(), sim.Options{Minions: 500, MaxEventSize: limit}))
		t.Cleanup(server.Close)
		client, err := saltclient.New(saltclient.Config{URL: server.URL, Username: lab.Username, Password: lab.Password, Eauth: lab.Eauth})
		harness.Must(t, err)
		t.Cleanup(func() { client.Close() })
		jid, err := client.Start(t.Context(), "state.orchestrate", nil, map[string]any{"mods": "deploy"})
		harness.Must(t, err)
		var step wire.Value
		harness.Eventually(t, "the job cache has the orchestration", func() bool {
			ret, err := client.Run(t.Context(), "jobs.list_job", map[string]any{"jid": jid})
			harness.Must(t, err)
			step = ret.Value.Get("Result.lab.return.return.data.lab.*")
			return step.Exists()
		})
		if comment := step.Get("comment").Str; (comment == "VALUE_TRIMMED") != wantTrimmed || !wantTrimmed && !strings.HasSuffix(comment, "web500.") {
			t.Errorf("with max_event_size %d the comment is %.80s", limit, comment)
		}
		if shown := step.Get("changes.ret"); len(shown.Map()) != 500 || wire.IsTrimmed(shown) {
			t.Errorf("with max_event_size %d the step shows %.200s", limit, shown.Raw)
		}
	}
}
