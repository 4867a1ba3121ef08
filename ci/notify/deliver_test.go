package notify

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci/store"
)

func TestRetriesKeepTheOrder(t *testing.T) {
	t.Parallel()
	notHTTP := func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprintf(conn, "%s\r\n\r\n", r.URL)
		conn.Close()
	}
	slack := newSlack(t, answer(429, "rate_limited", "Retry-After", "1"), answer(500, "rollup_error"), answer(503, "cannot reach /"+secret), notHTTP)
	s := newService(t, "", Webhook{Name: "ops", URL: slack.URL})
	failure, recovery := s.finish("deploy", 1), s.finish("deploy", 0)
	s.serve()
	heard(t, slack, failure, recovery)
	s.counted(0, 4, 2)
	arrivals := slack.requests()
	for i, least := range []time.Duration{time.Second, 2 * s.pace, 4 * s.pace, 8 * s.pace, s.pace} {
		// The database counts in milliseconds.
		if gap := arrivals[i+1].Sub(arrivals[i]); gap < least-time.Millisecond {
			t.Errorf("request %d came after %s, want at least %s", i+2, gap, least)
		}
	}
	contains(t, s.file("log"), "answered 429 rate_limited", "answered 500 rollup_error", "answered 503", "without an HTTP answer")
	equal(t, retryWait(time.Second, 1000), 256*time.Second)
}

func TestRefusalsAreNotRetried(t *testing.T) {
	slack := newSlack(t, answer(410, "channel_is_archived"), answer(404, "no page "+secret), answer(307, "", "Location", "/"+secret))
	s := newService(t, "", Webhook{Name: "ops", URL: slack.URL})
	s.serve()
	for range 3 {
		s.finish("deploy", 1)
	}
	heard(t, slack, s.finish("deploy", 1))
	s.counted(3, 0, 1)
	contains(t, s.file("log"), "gave up", "410 channel_is_archived", "answered 307")
}

func TestDeadWebhooksHoldUpNoOther(t *testing.T) {
	t.Parallel()
	silent, sound := newSlack(t, hang), newSlack(t)
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.StartTLS()
	defer untrusted.Close()
	s := newService(t, "", Webhook{Name: "silent", URL: silent.URL}, Webhook{Name: "untrusted", URL: untrusted.URL + "/" + secret}, Webhook{Name: "sound", URL: sound.URL})
	s.client.Timeout = 0
	stop := s.serve()
	first := s.finish("deploy", 1)
	eventually(t, "the silent webhook has a request", func() bool { return len(silent.requests()) == 1 })
	second := s.finish("deploy", 1)
	heard(t, sound, first, second)
	equal(t, len(silent.requests()), 1)
	eventually(t, "the certificate is refused", func() bool { return strings.Contains(s.file("log"), "its TLS certificate is not trusted") })

	// Shutdown cuts the request off and hands the message to the next process.
	stop()
	s.serve()
	heard(t, silent, first, second)
}

func TestNetworkTroubleIsNamed(t *testing.T) {
	slack := newSlack(t, hang)
	s := newService(t, "", Webhook{Name: "ops", URL: slack.URL})
	run, _ := deployment("deploy", 1, 0)
	send := func(url string) error {
		return s.newSender(Destination{URL: url}).send(t.Context(), notice{event: Failed, run: run})
	}
	s.client.Timeout = 50 * time.Millisecond
	contains(t, fmt.Sprint(send(slack.URL)), "did not answer in time")
	gone := httptest.NewServer(http.NotFoundHandler())
	gone.Close()
	s.client.Timeout = postTime
	equal(t, fmt.Sprint(send(gone.URL+"/"+secret)), "the webhook cannot be reached: connection refused")
}

func TestShutdownLetsAPostFinish(t *testing.T) {
	arrived := make(chan struct{})
	slack := newSlack(t, func(http.ResponseWriter, *http.Request) {
		close(arrived)
		time.Sleep(shutdownGrace / 50)
	})
	s := newService(t, "", Webhook{Name: "ops", URL: slack.URL})
	s.finish("deploy", 1)
	stop := s.serve()
	<-arrived
	stop()
	s.counted(0, 0, 1)
}

func TestADayOldMessageIsGivenUp(t *testing.T) {
	slack := newSlack(t, answer(500, ""))
	s := newService(t, "", Webhook{Name: "ops", URL: slack.URL})
	s.finish("deploy", 1)
	m, _, err := s.store.TakeMessage(t.Context(), "ops", claimTime)
	check(t, err)
	m.Age = store.MessageLife
	s.deliver(t.Context(), s.queues[0], m)
	s.serve()
	heard(t, slack, s.finish("deploy", 1))
	s.counted(1, 0, 1)
}

func TestUnreadableResultsStillGiveAMessage(t *testing.T) {
	slack := newSlack(t)
	s := newService(t, "", Webhook{Name: "ops", URL: slack.URL})
	id := s.finish("deploy", 2)
	s.execute(`UPDATE results SET detail = x'ff'`)
	s.serve()
	contains(t, heard(t, slack, id)[0], "damaged in the database")
	s.counted(0, 0, 1)
}
