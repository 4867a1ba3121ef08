package notify

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const secret = "Zq8wSECRETx3"

// standIn is a webhook that fails the test if a message is malformed or too large for its format.
type standIn struct {
	URL string

	mu       sync.Mutex
	script   []http.HandlerFunc // answers the next requests, one each
	arrivals []time.Time
	accepted []string // the text of each message
}

// read checks a request, and gives the text that tests search.
func newStandIn(t *testing.T, read func(http.Header, []byte) (string, error), script ...http.HandlerFunc) *standIn {
	s := &standIn{script: script}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		text, err := read(r.Header, body)
		if err != nil || r.Method != http.MethodPost || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
			t.Errorf("this %s would be refused: %v\n%s", r.Method, err, body)
			http.Error(w, "invalid_blocks", http.StatusBadRequest)
			return
		}
		s.next(text)(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL + "/services/T01/B01/" + secret
	return s
}

func (s *standIn) next(text string) http.HandlerFunc {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arrivals = append(s.arrivals, time.Now())
	if len(s.arrivals) <= len(s.script) {
		return s.script[len(s.arrivals)-1]
	}
	s.accepted = append(s.accepted, text)
	return answer(http.StatusOK, "ok")
}

func (s *standIn) requests() []time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.arrivals)
}

func (s *standIn) messages() []string {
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
