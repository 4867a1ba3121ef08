package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
	"unicode/utf16"
)

const secret = "Zq8wSECRETx3"

// fakeSlack is an incoming webhook that refuses what Slack documents as too large or malformed.
type fakeSlack struct {
	URL string

	mu       sync.Mutex
	script   []http.HandlerFunc // answers the next requests, one each
	arrivals []time.Time
	accepted []string // the text of each message
}

func newSlack(t *testing.T, script ...http.HandlerFunc) *fakeSlack {
	s := &fakeSlack{script: script}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		message, err := parse(body)
		if err != nil || r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" {
			t.Errorf("Slack would refuse this %s: %v\n%s", r.Method, err, body)
			http.Error(w, "invalid_blocks", http.StatusBadRequest)
			return
		}
		s.next(message.Text)(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL + "/services/T01/B01/" + secret
	return s
}

func (s *fakeSlack) next(text string) http.HandlerFunc {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arrivals = append(s.arrivals, time.Now())
	if len(s.arrivals) <= len(s.script) {
		return s.script[len(s.arrivals)-1]
	}
	s.accepted = append(s.accepted, text)
	return answer(http.StatusOK, "ok")
}

func (s *fakeSlack) requests() []time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.arrivals)
}

func (s *fakeSlack) messages() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.accepted)
}

func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

type textObject struct {
	Type, Text string
	Verbatim   bool
}

type payload struct {
	Text   string
	Blocks []struct {
		Type     string
		Text     textObject
		Elements []textObject
	}
}

func (p payload) objects() (all []textObject) {
	for _, block := range p.Blocks {
		if all = append(all, block.Elements...); block.Type == "section" {
			all = append(all, block.Text)
		}
	}
	return all
}

func parse(body []byte) (p payload, err error) {
	length := func(text string) int { return len(utf16.Encode([]rune(text))) }
	if err := json.Unmarshal(body, &p); err != nil {
		return p, err
	}
	if p.Text == "" || length(p.Text) > 40000 || len(p.Blocks) > 50 {
		return p, errors.New("a message needs a text of up to 40,000 characters, and has up to 50 blocks")
	}
	for _, block := range p.Blocks {
		if block.Type != "section" && (block.Type != "context" || len(block.Elements) == 0 || len(block.Elements) > 10) {
			return p, fmt.Errorf("a %s block with %d elements", block.Type, len(block.Elements))
		}
	}
	for _, o := range p.objects() {
		if n := length(o.Text); n == 0 || n > 3000 || o.Type != "mrkdwn" && (o.Type != "plain_text" || o.Verbatim) {
			return p, fmt.Errorf("a %s text of %d characters", o.Type, n)
		}
	}
	return p, nil
}
