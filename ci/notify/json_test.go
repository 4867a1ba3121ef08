package notify

import (
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"
)

const signingSecret = "whsec_c2FsdHByb29mIHRlc3RzIHNpZ24gd2l0aCB0aGlzIQ=="

// newReceiver verifies each request with the specification's own library.
func newReceiver(t *testing.T, script ...http.HandlerFunc) *standIn {
	verifier, err := standardwebhooks.NewWebhook(signingSecret)
	check(t, err)
	return newStandIn(t, func(header http.Header, body []byte) (string, error) {
		return string(body), verifier.Verify(body, header)
	}, script...)
}

func jsonDestination(name string, to *standIn, events ...Event) Destination {
	return Destination{Name: name, URL: to.URL, Format: JSON, Secret: signingSecret, Events: events}
}

func TestARetryKeepsItsIDAndGetsANewTimestamp(t *testing.T) {
	t.Parallel()
	headers := make(chan http.Header, 3)
	record := func(then http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			headers <- r.Header
			then(w, r)
		}
	}
	receiver := newReceiver(t, record(answer(503, "", "Retry-After", "2")), record(answer(204, "")), record(answer(200, "")))
	s := newServiceWith(t, "", Config{Destinations: []Destination{jsonDestination("audit", receiver)}})
	s.finish("deploy", 1)
	s.finish("deploy", 1)
	s.serve()
	s.counted(0, 1, 2)
	first, retry, next := <-headers, <-headers, <-headers
	equal(t, retry.Get("Webhook-Id"), first.Get("Webhook-Id"))
	equal(t, next.Get("Webhook-Id") == first.Get("Webhook-Id"), false)
	equal(t, regexp.MustCompile(`^msg_[0-9a-f]{32}$`).MatchString(first.Get("Webhook-Id")), true)
	before, _ := strconv.Atoi(first.Get("Webhook-Timestamp"))
	after, _ := strconv.Atoi(retry.Get("Webhook-Timestamp"))
	equal(t, after > before, true)
}

func TestWhatAReceiverAnswers(t *testing.T) {
	receiver := newReceiver(t, answer(404, ""), answer(401, signingSecret), answer(302, "", "Location", "/"+secret), answer(200, ""), answer(422, secret), answer(410, ""))
	s := newServiceWith(t, "", Config{Destinations: []Destination{jsonDestination("audit", receiver)}})
	for range 4 {
		s.finish("deploy", 1)
	}
	s.serve()
	s.counted(3, 3, 1)
	equal(t, len(receiver.requests()), 6) // none after the 410
	contains(t, s.file("log"), "answered 422", "answered 410, and is sent nothing more")
}

func TestJSONHasTheTimeOfTheEventAndNoSignedLink(t *testing.T) {
	receiver := newReceiver(t)
	s := newServiceWith(t, "", Config{Destinations: []Destination{jsonDestination("audit", receiver)}})
	id := s.finish("deploy <b>\"x\"", 1)
	happened := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
	s.execute(`UPDATE outbox SET created_at = $1`, happened.UnixMilli())
	s.serve()
	message := gjson.Parse(heard(t, receiver, id)[0])
	equal(t, message.Get("timestamp").Time(), happened)
	equal(t, []string{message.Get("data.url").Str, message.Get("data.name").Str}, []string{site + "/runs/" + id, "deploy <b>\"x\""})
}

func TestTheManualNamesEveryJSONField(t *testing.T) {
	content, err := os.ReadFile("../../docs/notifications.md")
	check(t, err)
	manual := string(content)
	var walk func(value any)
	walk = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				walk(item)
			}
		case map[string]any:
			for field, inner := range value {
				if !strings.Contains(manual, "`"+field+"`") {
					t.Errorf("docs/notifications.md does not name %s", field)
				}
				walk(inner)
			}
		}
	}
	for _, what := range exampleNotices(t) {
		var payload map[string]any
		check(t, json.Unmarshal(bodyOf(t, JSON, what), &payload))
		contains(t, manual, "`"+payload["type"].(string)+"`")
		walk(payload)
	}
}
