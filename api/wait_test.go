package api

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

func (r *rig) progress(id string, n int) {
	r.save(id, store.Update{Events: []ci.Event{{At: time.Now(), Type: "minion", Status: ci.Passed, Done: n, Message: "a\n\nevent: end"}}})
}

func TestAWaitRidesOutTheDatabase(t *testing.T) {
	r := newRig(t)
	answered := r.background("web", "POST /v1/runs", named("slow"))
	id := r.followed(1)
	r.store.away.Store(true)
	r.finish(id, ci.Passed)
	peeks := r.store.peeks.Load()
	r.eventually("it has tried again", func() bool { return r.store.peeks.Load() >= peeks+2 })
	r.store.away.Store(false)
	(<-answered).want(200)
}

func TestShutdownDropsThoseWhoWait(t *testing.T) {
	r := newRig(t)
	waiting := []<-chan answer{r.background("web", "POST /v1/runs", named("slow"))}
	id := r.followed(1)
	for _, tail := range []string{"?wait=1h", "/verdict", "/events"} {
		waiting = append(waiting, r.background("web", "GET /v1/runs/"+id+tail, ""))
	}
	r.followed(4)
	r.stop()
	for _, answered := range waiting {
		(<-answered).dropped()
	}
	if cancel := r.heldOf(id).Cancel; cancel != nil {
		t.Errorf("the run was canceled: %v", cancel)
	}
}

func TestOnlyACancelCancels(t *testing.T) {
	r := newRig(t)
	ctx, hangUp := context.WithCancel(t.Context())
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, r.url+"/v1/runs", strings.NewReader(named("slow")))
	req.Header.Set("Authorization", "Bearer "+r.tokens["web"])
	go func() { _, _ = r.client.Do(req) }()
	id := r.followed(1)
	hangUp()
	r.followed(0)
	if cancel := r.heldOf(id).Cancel; cancel != nil {
		t.Fatalf("hanging up canceled the run: %v", cancel)
	}
	for _, c := range []struct {
		query, body string
		force       bool
	}{{"", "", false}, {"?force=false", "", false}, {"", "{}", false}, {"?force=true", "", true}, {"", `{"force": true}`, true}} {
		id := r.start("web", "slow").ID
		r.try("web", "POST /v1/runs/"+id+"/cancel"+c.query, c.body).want(202)
		if got := r.heldOf(id).Cancel; got == nil || *got != (ci.Cancel{By: "web", Force: c.force}) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestWaitHoldsUntilTheEndOrTheTime(t *testing.T) {
	r := newRig(t)
	id := r.start("web", "slow").ID
	r.try("web", "GET /v1/runs/"+id+"?wait=10ms", "").want(200, `"status":"running"`)
	r.followed(0)
	answered := r.background("web", "GET /v1/runs/"+id+"?wait=3600", "")
	r.followed(1)
	r.finish(id, ci.Failed)
	(<-answered).want(200, `"status":"failed"`)
}

func TestAThousandWaitersCostAsMuchAsOne(t *testing.T) {
	const waiters, saves = 1000, 50
	r := newRig(t)
	id := r.start("web", "slow").ID
	var waiting sync.WaitGroup
	for range waiters {
		waiting.Go(func() {
			if run, err := r.server.feeds.await(t.Context(), id); err != nil || !run.Passed {
				t.Errorf("got %s, %v", run.Status, err)
			}
		})
	}
	r.followed(waiters)
	for i := range saves {
		r.progress(id, i)
	}
	r.finish(id, ci.Passed)
	waiting.Wait()
	if peeks, gets := r.store.peeks.Load(), r.store.gets.Load(); peeks > 2*saves || gets != 1 {
		t.Errorf("%d saves cost %d looks at the status and %d reads of the whole run", saves, peeks, gets)
	}
}

func TestEveryStreamGetsEachEventOnce(t *testing.T) {
	const events = 60
	r := newRig(t)
	id := r.start("web", "slow").ID
	streams := map[int]<-chan answer{} // by the last event that each has had
	for i := range events {
		if i%7 == 0 {
			streams[i/2] = r.background("web", "GET /v1/runs/"+id+"/events", "", fmt.Sprint("Last-Event-ID: ", i/2))
		}
		r.progress(id, i)
	}
	r.followed(len(streams))
	r.finish(id, ci.Failed)
	streams[events+1] = r.background("web", "GET /v1/runs/"+id+"/events", "", fmt.Sprint("Last-Event-ID: ", events+1))
	for last, answered := range streams {
		body, want := (<-answered).want(200).body, ""
		for seq := last + 1; seq <= events+1; seq++ {
			want += fmt.Sprint("id: ", seq)
		}
		got := strings.Join(regexp.MustCompile(`(?m)^(id|event): .*`).FindAllString(body, -1), "")
		if got != want+"event: end" || !strings.HasSuffix(body, "data: {\"status\":\"failed\"}\n\n") {
			t.Errorf("after %d: got %s", last, body)
		}
	}
}

func TestEventsArriveWhileTheRunGoesOn(t *testing.T) {
	r := newRig(t)
	run := r.start("web", "slow")
	response, err := r.client.Get(strings.Replace(run.Links["page"], "?", "/events?", 1))
	r.must(err)
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	for seq := 1; seq <= 3; seq++ {
		r.progress(run.ID, seq)
		for lines.Text() != fmt.Sprint("id: ", seq) {
			if !lines.Scan() {
				t.Fatalf("event %d never came: %v", seq, lines.Err())
			}
		}
	}
}
