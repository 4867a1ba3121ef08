package saltclient

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// api stands in for salt-api. Only the token of its latest login is good.
type api struct {
	call          func(w http.ResponseWriter, r *http.Request, low lowstate)
	events        http.HandlerFunc
	logins, calls atomic.Int32
	token         atomic.Value
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	switch {
	case r.URL.Path == "/login" && strings.Contains(string(body), `"password":"right"`):
		token := fmt.Sprint("token", a.logins.Add(1))
		a.token.Store(token)
		fmt.Fprintf(w, `{"return": [{"token": %q}]}`, token)
	case r.Header.Get("X-Auth-Token") != a.token.Load():
		http.Error(w, "<p>No permission</p>", http.StatusUnauthorized)
	case r.URL.Path == "/events":
		a.events(w, r)
	default:
		a.calls.Add(1)
		lows := make([]lowstate, 1)
		_ = json.Unmarshal(body, &lows)
		a.call(w, r, lows[0])
	}
}

func accept(w http.ResponseWriter, _ *http.Request, low lowstate) {
	fmt.Fprintf(w, `{"return": [{"jid": %q, "minions": ["web1"]}]}`, low.JID)
}

func answer(status int, body string) func(http.ResponseWriter, *http.Request, lowstate) {
	return func(w http.ResponseWriter, _ *http.Request, _ lowstate) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func newClient(t *testing.T, config Config) *Client {
	t.Helper()
	if config.Password == "" {
		config.Username, config.Password = "ci", "right"
	}
	c, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func (a *api) serve(t *testing.T) string {
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	return server.URL
}

var apply = Command{Target: "web*", Function: "state.apply"}

func wantError(t *testing.T, err error, kind Kind, says string) {
	t.Helper()
	if err == nil || KindOf(err) != kind || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v (kind %d), want kind %d and %q", err, KindOf(err), kind, says)
	}
}

func TestOneLoginServesAllWhenTheTokenExpires(t *testing.T) {
	salt := &api{call: accept}
	c := newClient(t, Config{URL: salt.serve(t)})
	for round := int32(1); round <= 2; round++ {
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() {
				if minions, err := c.Publish(t.Context(), apply); err != nil || !slices.Equal(minions, []string{"web1"}) {
					t.Errorf("got %v, %v", minions, err)
				}
			})
		}
		callers.Wait()
		if logins, calls := salt.logins.Load(), salt.calls.Load(); logins != round || calls != 10*round {
			t.Errorf("round %d: %d logins and %d publishes", round, logins, calls)
		}
		salt.token.Store("expired")
	}
}

func TestACallIsSentAgainOnlyAfterARefusal(t *testing.T) {
	for name, tc := range map[string]struct {
		call  func(http.ResponseWriter, *http.Request, lowstate)
		kind  Kind
		says  string
		calls int32
	}{
		"hung up":         {func(http.ResponseWriter, *http.Request, lowstate) { panic(http.ErrAbortHandler) }, Unknown, "broke", 1},
		"500":             {answer(500, "<p>An unexpected error occurred</p>"), Unknown, "An unexpected error", 1},
		"a proxy's 503":   {answer(503, "<h1>Unavailable</h1>"), Unknown, "503", 1},
		"a proxy's page":  {answer(200, "<html></html>"), Unknown, "proxy", 1},
		"cut short":       {answer(200, `{"return": [{"jid": "2`), Unknown, "not salt-api's", 1},
		"redirect":        {answer(307, ""), Unknown, "307", 1},
		"no job":          {answer(200, `{"return": [{"minions": ["web1"]}]}`), Unknown, "job", 1},
		"tornado's crash": {answer(200, `{"return": ["Unexpected exception\nTraceback"]}`), Unknown, "Unexpected exception", 1},
		"no master":       {answer(503, "<p>Salt Master is not available.</p>"), Unreachable, "start salt-master", 1},
		"client disabled": {answer(400, "<p>Client disabled: &#x27;x&#x27;</p>"), Disabled, "netapi_enable_clients", 1},
		"denied":          {answer(401, "<p>No permission</p>"), Denied, "external_auth", 2},
		"tornado's no":    {answer(200, `{"return": ["Failed to authenticate"]}`), Denied, "external_auth", 2},
	} {
		t.Run(name, func(t *testing.T) {
			salt := &api{call: tc.call}
			c := newClient(t, Config{URL: salt.serve(t)})
			_, err := c.Publish(t.Context(), apply)
			wantError(t, err, tc.kind, tc.says)
			_, err = c.Start(t.Context(), "state.orchestrate", nil, nil)
			wantError(t, err, tc.kind, tc.says)
			if calls := salt.calls.Load(); calls != 2*tc.calls {
				t.Errorf("two calls were sent %d times, want %d", calls, 2*tc.calls)
			}
		})
	}
}

func TestFailuresBeforeTheCallAreNeverUnknown(t *testing.T) {
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }))
	defer page.Close()
	_, err := newClient(t, Config{URL: page.URL}).Publish(t.Context(), apply)
	wantError(t, err, Unreachable, "proxy")

	_, err = newClient(t, Config{URL: new(api).serve(t), Username: "ci", Password: "hunter2"}).Publish(t.Context(), apply)
	if wantError(t, err, BadLogin, "SALTPROOF_SALT_PASSWORD"); strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error shows the password: %v", err)
	}

	server := httptest.NewServer(&api{call: answer(200, `{"return": [{}]}`)})
	c := newClient(t, Config{URL: server.URL})
	if _, err = c.Publish(t.Context(), apply); !errors.Is(err, ErrNoMatch) {
		t.Errorf("got %v, want ErrNoMatch", err)
	}
	server.Close()
	_, err = c.Publish(t.Context(), apply)
	wantError(t, err, Unreachable, "SALTPROOF_SALT_URL")
}

func TestJobFallsBackToYAML(t *testing.T) {
	salt := &api{call: func(w http.ResponseWriter, r *http.Request, _ lowstate) {
		if r.Header.Get("Accept") != asYAML {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, "return:\n- return:\n    jid: '7'\n    Function: cmd.run\n    Result:\n      web1: {return: !!binary Y2Fm6Q==, retcode: 0}\n")
	}}
	c := newClient(t, Config{URL: salt.serve(t)})
	job, found, err := c.Job(t.Context(), "7")
	if err != nil || !found || len(job.Returns) != 1 || job.Returns[0].Value.Str != "caf\ufffd" {
		t.Errorf("got %+v, %v, %v", job, found, err)
	}
	_, _, err = c.Job(t.Context(), "8")
	wantError(t, err, Unknown, "could not read job 8")
}

func TestJIDsAreTwentyDigitsAndNeverRepeat(t *testing.T) {
	last := ""
	for range 10000 {
		jid := NewJID()
		if len(jid) != 20 || strings.Trim(jid, "0123456789") != "" || jid <= last {
			t.Fatalf("%q follows %q", jid, last)
		}
		last = jid
	}
}
