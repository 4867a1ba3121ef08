//go:build salt

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/e2e/harness"
)

const signingSecret = "whsec_c2FsdHByb29mIHRlc3RzIHNpZ24gd2l0aCB0aGlzIQ=="

// receivers stands in for a webhook of each format, at /slack, /teams and /json.
type receivers struct {
	url    string
	mu     sync.Mutex
	bodies map[string][]string
}

func newReceivers(t *testing.T) *receivers {
	verifier, err := standardwebhooks.NewWebhook(signingSecret)
	harness.Must(t, err)
	r := &receivers{bodies: map[string][]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		format := request.URL.Path[1:]
		if err := verifier.Verify(body, request.Header); format == "json" && err != nil {
			t.Errorf("%v: %s", err, body)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.bodies[format] = append(r.bodies[format], string(body))
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

// await waits for exactly these messages, in this order. Each is given as a run's id and some words.
func (r *receivers) await(t *testing.T, format string, want ...[]string) (bodies []string) {
	t.Helper()
	harness.Eventually(t, format+" has the messages", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		bodies = slices.Clone(r.bodies[format])
		return len(bodies) >= len(want)
	})
	if !slices.EqualFunc(bodies, want, func(body string, parts []string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(body, part) })
	}) {
		t.Fatalf("want %s messages with %q, got:\n%s", format, want, strings.Join(bodies, "\n\n"))
	}
	return bodies
}

func TestNotifications(t *testing.T) {
	t.Parallel()
	inbox := newReceivers(t)
	service := harness.Serve(t, harness.Options{Lab: harness.Borrow(t), Config: fmt.Sprintf(`
callers:
  - {name: lead, token_sha256: %[3]s, allow: {approve: true}}
notifications:
  - {name: chat, url: "%[1]s/slack?key=%[4]s", dry_runs: false}
  - {name: leads, url: "%[1]s/teams?key=%[4]s", format: teams, events: [approval, failed]}
  - {name: audit, url: "%[1]s/json?key=%[4]s", format: json, secret: "%[2]s", events: [failed, recovered, passed, approval]}
`, inbox.url, signingSecret, sha256Of("lead"), slackSecret)})
	deploy := func(work string, status int) string {
		return service.Submit(`{name: deploy, target: "web*", ` + work + `}`).Want(status).Run().ID
	}
	want := map[string][][]string{}
	expect := func(format string, parts ...string) string {
		t.Helper()
		want[format] = append(want[format], parts)
		return inbox.await(t, format, want[format]...)[len(want[format])-1]
	}

	dry := deploy("sls: bad_jinja, test: true", http.StatusFailedDependency)
	expect("teams", dry, "FAILED dry run of deploy")
	expect("json", dry, `"run.failed"`, `"dry_run":true`)

	failure := deploy("sls: fails_on_web2", http.StatusFailedDependency)
	expect("slack", failure, "*Failed on 1* `web2`")
	expect("teams", failure, "Failed on 1", "web2")
	expect("json", failure, `"run.failed"`, `"minions":["web2"]`)

	recovery := deploy("sls: ok", http.StatusOK)
	expect("slack", recovery, "Recovered")
	expect("json", recovery, `"run.recovered"`)

	// A message is sent again unless the service has noted that it went, and each process counts from zero.
	sentEarlier := 0
	restart := func() {
		t.Helper()
		sent := len(want["slack"]) + len(want["teams"]) + len(want["json"])
		harness.Eventually(t, "the messages are noted as sent", func() bool {
			return sentEarlier+service.Metric("saltproof_notifications_total", `outcome="sent"`) >= sent
		})
		sentEarlier = sent
		service.Term()
		service.Start()
	}

	// A restart has the next owner save the waiting run again.
	approve := func(point string, slackSays ...string) {
		t.Helper()
		id := service.SubmitAsync(`{name: deploy, target: "web*", sls: ok, canary: 1, check_idempotent: true, approval: ` + point + `}`)
		expect("slack", append(slackSays, "saltproof approve "+id+" --point "+point)...)
		expect("teams", "saltproof approve "+id+" --point "+point)
		page := gjson.Get(expect("json", id, `"run.approval"`, `"point":"`+point+`"`), "data.url").Str
		if page != service.URL+"/runs/"+id {
			t.Errorf("the link is %s, not the page without a signature", page)
		}
		restart()
		service.As("lead").Do(http.MethodPost, "/v1/runs/"+id+"/approve?point="+point, nil).Want(http.StatusOK, http.StatusAccepted)
		expect("json", id, `"run.passed"`)
	}
	approve("start", "APPROVAL NEEDED deploy (state ok on web*): to start")
	approve("canary", "to go on after the canary", "*Passed on 1* `web1`", "*Still to run on ")

	// Messages keep their order, so this one shows that there was none too many.
	last := deploy("sls: fails", http.StatusFailedDependency)
	for format := range want {
		expect(format, last, "FAILED deploy")
	}
	shown := service.Log() + string(service.Get("/metrics").Want(http.StatusOK).Body)
	if strings.Contains(shown, slackSecret) || strings.Contains(shown, signingSecret[len("whsec_"):]) {
		t.Error("a URL or the secret is in the log or the metrics")
	}
	if !strings.Contains(shown, `saltproof_notifications_total{destination="leads",format="teams",outcome="dropped"} 0`) {
		t.Error("the metrics do not count the destinations")
	}
}
