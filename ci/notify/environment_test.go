package notify

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/forge"
)

func TestEveryMessageShowsTheEnvironmentAsText(t *testing.T) {
	for name, what := range exampleNotices(t) {
		t.Run(name, func(t *testing.T) {
			what.run.Environment, what.environment = "production <!here>", "production <!here>"
			contains(t, string(bodyOf(t, JSON, what)), `"environment":"production <!here>"`, "[production <!here>]")
			contains(t, string(bodyOf(t, Teams, what)), "production")
			slack := strings.NewReplacer(`\u0026`, "&", `\u003c`, "<").Replace(string(bodyOf(t, Slack, what)))
			if contains(t, slack, "[production &lt;"); strings.Contains(slack, "<!here") {
				t.Errorf("the label is a mention:\n%s", slack)
			}
		})
	}
}

func TestAFleetMessageHasTheServicesEnvironment(t *testing.T) {
	slack := newSlack(t)
	s := newServiceWith(t, "", Config{Webhooks: []Webhook{{Name: "slack", URL: slack.URL}}, Environment: "production"})
	s.changeFleet(ci.FleetChange{Failing: fleetCauses("nginx", 1)})
	s.serve()
	heard(t, slack, "FLEET [production]: 1 cause")
}

func TestEachEnvironmentHasItsOwnCommitStatus(t *testing.T) {
	names := make(chan string, 10)
	gitea := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var status map[string]string
		_ = json.NewDecoder(r.Body).Decode(&status)
		names <- status["context"]
		answer(http.StatusCreated, "{}")(w, r)
	}))
	t.Cleanup(gitea.Close)
	project, err := forge.Open(forge.Config{Kind: forge.Gitea, URL: gitea.URL, Project: "shop/states", Token: secret})
	check(t, err)
	s := newServiceWith(t, "", Config{Statuses: []CommitStatuses{{"states", "main", project}}})
	s.finish("deploy", 0, func(run *ci.Run) {
		run.Push, run.Environment = &ci.Push{Hook: "states", After: strings.Repeat("1", 40)}, "production"
	})
	s.serve()
	s.counted(0, 0, 1)
	equal(t, <-names, "saltproof/hook/states [production]")
}
