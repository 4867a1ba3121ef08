package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/saltproof/saltproof/ci"
)

func TestFollowDoesWithoutStatesWhereTheServiceRefusesThem(t *testing.T) {
	released := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "" {
			w.Header().Set("Content-Type", "application/problem+json")
			w.WriteHeader(http.StatusBadRequest)
			_, _ = io.WriteString(w, `{"code": "invalid"}`)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "data: {\"seq\": 1, \"name\": \"web1\"}\n\nevent: end\n")
	}))
	defer released.Close()
	c, err := New(Config{URL: released.URL, Token: "token"})
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	if err := c.Follow(t.Context(), "1", func(e ci.Event) { names = append(names, e.Name) }); err != nil || !slices.Equal(names, []string{"web1"}) {
		t.Errorf("got %q, %v", names, err)
	}
}
