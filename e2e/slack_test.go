//go:build salt

package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
)

const slackSecret = "Zq8wSECRETx3"

// slackInbox stands in for an incoming webhook.
type slackInbox struct {
	url   string
	stall atomic.Bool  // accept nothing, and hold requests until their sender is gone
	held  atomic.Int32 // requests that were stalled
	mu    sync.Mutex
	texts []string
}

func newSlackInbox(t *testing.T) *slackInbox {
	inbox := &slackInbox{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
			return
		}
		if inbox.stall.Load() {
			inbox.held.Add(1)
			<-r.Context().Done()
			return
		}
		inbox.mu.Lock()
		defer inbox.mu.Unlock()
		inbox.texts = append(inbox.texts, message.Text)
	}))
	t.Cleanup(server.Close)
	inbox.url = server.URL + "/services/" + slackSecret
	return inbox
}

// await returns the messages once there is one for each run. Messages keep their order, so one
// too many for an earlier run shows here too.
func (inbox *slackInbox) await(t *testing.T, runIDs ...string) (texts []string) {
	t.Helper()
	harness.Eventually(t, "Slack has the messages", func() bool {
		inbox.mu.Lock()
		defer inbox.mu.Unlock()
		texts = slices.Clone(inbox.texts)
		return len(texts) >= len(runIDs)
	})
	if !slices.EqualFunc(texts, runIDs, strings.Contains) {
		t.Fatalf("want messages about %v, got:\n%s", runIDs, strings.Join(texts, "\n\n"))
	}
	return texts
}

func TestSlack(t *testing.T) {
	t.Parallel()
	inbox := newSlackInbox(t)
	service := harness.Serve(t, harness.Options{Lab: harness.Borrow(t), Env: map[string]string{"SALTPROOF_SLACK_WEBHOOK_URL": inbox.url}})
	deploy := func(sls string, status int) string {
		request := map[string]any{"name": "deploy", "target": "web*", "sls": sls, "source": map[string]string{"url": "https://ci.example.com/job/7"}}
		return service.Submit(request).Want(status).Run().ID
	}

	// The verdict comes although Slack hangs, and the message outlives a kill -9.
	inbox.stall.Store(true)
	failure := deploy("fails_on_web2", http.StatusFailedDependency)
	harness.Eventually(t, "the message is on its way", func() bool { return inbox.held.Load() > 0 })
	service.Kill()
	inbox.stall.Store(false)
	service.Start()
	text := inbox.await(t, failure)[0]
	for _, want := range []string{"FAILED deploy", "*Failed on 1* `web2`", "<https://ci.example.com/job/7|CI job>"} {
		if !strings.Contains(text, want) {
			t.Errorf("the message lacks %q:\n%s", want, text)
		}
	}
	link := regexp.MustCompile(`<` + regexp.QuoteMeta(service.URL) + `(\S+)\|Report>`).FindStringSubmatch(text)
	if link == nil {
		t.Fatalf("the message has no link to the report:\n%s", text)
	}
	service.As("").Get(strings.ReplaceAll(link[1], "&amp;", "&")).Want(http.StatusOK)

	recovery := deploy("ok", http.StatusOK)
	deploy("ok", http.StatusOK)
	relapse := deploy("fails", http.StatusFailedDependency)
	if text := inbox.await(t, failure, recovery, relapse)[1]; !strings.Contains(text, "Recovered") {
		t.Errorf("the pass is not told as a recovery:\n%s", text)
	}
	if strings.Contains(service.Log(), slackSecret) {
		t.Error("the webhook's URL is in the log")
	}
}
