//go:build all

package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
	"github.com/saltproof/saltproof/e2e/pgtest"
)

func TestReplicasWatchAFleetWithASyndicAndTellOnce(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var messages []string
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		messages = append(messages, string(body))
	}))
	t.Cleanup(slack.Close)
	awaitMessage := func(n int, text string) {
		t.Helper()
		var all []string
		harness.Eventually(t, "Slack is told", func() bool {
			mu.Lock()
			defer mu.Unlock()
			all = slices.Clone(messages)
			return len(all) >= n
		})
		if len(all) != n || !strings.Contains(all[n-1], text) {
			t.Fatalf("want %d messages, the last with %q: %q", n, text, all)
		}
	}

	l := lab.New(t, lab.Options{Minions: 1, Syndic: lab.SyndicSalt})
	harness.Must(t, l.WriteState("disk", breakableState))
	options := harness.Options{Lab: l, Database: pgtest.Start(t).NewDatabase(t), Env: map[string]string{"SALTPROOF_WATCH": "true", "SALTPROOF_SLACK_WEBHOOK_URL": slack.URL}}
	first, second := harness.Serve(t, options), harness.Serve(t, options)
	// A syndic passes its events up at its own pace.
	awaitFleet := func(service *harness.Service, want ...string) {
		t.Helper()
		slices.Sort(want)
		harness.Eventually(t, "the fleet is "+strings.Join(want, ", "), func() bool {
			return slices.Equal(slices.Sorted(slices.Values(standings(service.Get("/v1/fleet")))), want)
		})
	}
	for _, service := range []*harness.Service{first, second} {
		awaitFleet(service, lab.FarGhost+" stale", lab.FarMinion+" stale", "ghost stale", "web1 stale")
	}

	setBroken(t, l, lab.FarMinion, true)
	runSalt(t, l.Call(lab.FarMinion, "state.apply", "disk", "pillar={db_password: far words}"))
	awaitMessage(1, "the password is [masked]")
	// A replica that is killed before it has noted that the message went leaves it to be sent again.
	harness.Eventually(t, "the message is noted as sent", func() bool {
		const name, sent = "saltproof_notifications_total", `outcome="sent"`
		return first.Metric(name, sent)+second.Metric(name, sent) > 0
	})
	first.Kill()
	first.Start()
	runSalt(t, l.Call(lab.FarMinion, "state.apply", "disk"))
	setBroken(t, l, lab.FarMinion, false)
	runSalt(t, l.Call(lab.FarMinion, "state.apply", "disk", "test=True"))
	harness.Eventually(t, "the dry run is seen", func() bool { return historyOf(first, lab.FarMinion).Entries[0].DryRun })
	awaitFleet(second, lab.FarGhost+" stale", lab.FarMinion+" failed disk", "ghost stale", "web1 stale")

	runSalt(t, l.Call(lab.FarMinion, "state.apply", "disk"))
	awaitMessage(2, "Recovered on 1")
	if h := historyOf(second, lab.FarMinion); len(h.Entries) != 4 {
		t.Errorf("four state runs give the history %q", originsOf(h))
	}
	harness.Must(t, l.Stop(lab.Syndic))
	awaitFleet(first, lab.FarGhost+" stale", lab.FarMinion+" passed", "ghost stale", "web1 stale")
}
