package doctor

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// A stand-in for a busy master: web2 answers well after web1, and the job cache is written late.
func TestASlowMinionAndASlowJobCacheAreAwaited(t *testing.T) {
	t.Parallel()
	var looks atomic.Int32
	var probed atomic.Value
	published := make(chan string, 100)
	ready, said := examine(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/events" {
			streamReturns(w, r, published)
			return
		}
		calls := make([]struct {
			Client, Fun, JID string
			Tgt              any
			Kwarg            struct{ JID string }
		}, 1)
		_ = json.NewDecoder(r.Body).Decode(&calls) // a login is no list
		switch call := calls[0]; {
		case call.Client == "local_async" && call.Tgt == "*" && probed.CompareAndSwap(nil, call.JID):
			published <- call.JID
			fmt.Fprintf(w, `{"return": [{"jid": %q, "minions": ["web1", "web2"]}]}`, call.JID)
		case call.Client == "local_async":
			fmt.Fprint(w, `{"return": [{}]}`)
		case call.Fun == "jobs.list_job":
			result := "{}"
			if call.Kwarg.JID == probed.Load() && looks.Add(1) > 3 {
				result = `{"web1": {"return": {}}}`
			}
			fmt.Fprintf(w, `{"return": [{"jid": "1", "return": {"jid": %q, "Function": "saltutil.find_job", "Result": %s}}]}`, call.Kwarg.JID, result)
		default:
			fmt.Fprint(w, `{"return": [{"token": "t", "jid": "1", "return": {}}]}`)
		}
	})))
	if !ready || !strings.Contains(said, " 2 answered") || !strings.Contains(said, "holds that job's returns") {
		t.Errorf("ready %v\n%s", ready, said)
	}
}

func streamReturns(w http.ResponseWriter, r *http.Request, published <-chan string) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(text string) {
		fmt.Fprint(w, text)
		_ = http.NewResponseController(w).Flush()
	}
	send("retry: 400\n")
	select {
	case jid := <-published:
		const event = "tag: salt/job/%s/ret/%s\ndata: {\"data\": {\"return\": {}}}\n\n"
		send(fmt.Sprintf(event, jid, "web1"))
		time.Sleep(nextAnswer + time.Second)
		send(fmt.Sprintf(event, jid, "web2"))
		<-r.Context().Done()
	case <-r.Context().Done():
	}
}
