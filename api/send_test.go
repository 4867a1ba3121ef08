package api

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// bulkyRun gives a finished run whose results are 200 times size bytes.
func (r *rig) bulkyRun(size int) (id string) {
	id = r.start("web", "slow", "Idempotency-Key: k").ID
	var bulk store.Update
	for i := range 200 {
		state := ci.State{ID: "unpack", Function: "cmd.run", Status: ci.Passed, Comment: strings.Repeat("x", size)}
		bulk.Results = append(bulk.Results, ci.Result{Minion: ci.Minion{ID: fmt.Sprint("m", i), Status: ci.Passed}, Detail: ci.Detail{States: []ci.State{state}}})
	}
	r.save(id, bulk)
	r.finish(id, ci.Passed)
	return id
}

// open reads the head of an answer, and leaves its body unread.
func (r *rig) open(path, version string) *http.Response {
	conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
	r.must(err)
	r.t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "GET %s %s\r\nHost: %s\r\nAuthorization: Bearer %s\r\n\r\n", path, version, conn.RemoteAddr(), r.tokens["web"])
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	r.must(err)
	return response
}

func TestHalfAReportNeverLooksWhole(t *testing.T) {
	r := newRig(t)
	results := "/v1/runs/" + r.bulkyRun(4000) + "/results"
	whole := r.try("web", "GET "+results, "").want(200, `"m199"`).body
	r.try("web", "GET "+results+"?minion=m7", "").want(200, `"m7"`).without(`"m8"`)
	old := r.open(results, "HTTP/1.0")
	if body, err := io.ReadAll(old.Body); err != nil || string(body) != whole || old.ContentLength != int64(len(whole)) {
		t.Errorf("HTTP/1.0 got %d of %d bytes, announced as %d: %v", len(body), len(whole), old.ContentLength, err)
	}
	r.eventually("no body is being sent", func() bool { _, users := usersOf(&r.server.bodies); return users == 0 })

	r.store.resultsBefore.Store(190)
	r.store.failure.Lock()
	begun := r.open(results, "HTTP/1.1")
	r.store.failure.Unlock()
	if body, err := io.ReadAll(begun.Body); begun.StatusCode != http.StatusOK || err == nil {
		t.Errorf("a broken report was a whole %d of %d bytes", begun.StatusCode, len(body))
	}
	if status := r.open(results, "HTTP/1.0").StatusCode; status != 503 {
		t.Errorf("HTTP/1.0 cannot tell a broken body from a whole one, and got %d", status)
	}

	r.store.resultsBefore.Store(1)
	r.try("web", "GET "+results, "").want(503)
	r.try("web", "POST /v1/runs", named("slow"), "Idempotency-Key: k", "Accept: application/xml").dropped()
}

func TestStalledReadersShareOneRenderingAndHoldUpNobody(t *testing.T) {
	r := newRig(t)
	run := "/v1/runs/" + r.bulkyRun(100_000) // more than a socket takes
	for _, version := range []string{"HTTP/1.0", "HTTP/1.1", "HTTP/1.0", "HTTP/1.1"} {
		r.open(run+"/results", version)
	}
	if body, err := io.ReadAll(r.open(run+"/results", "HTTP/1.1").Body); err != nil || !strings.HasSuffix(string(body), "]}\n") {
		t.Errorf("a healthy reader got %d bytes: %v", len(body), err)
	}
	if walks := r.store.walks.Load(); walks != 1 {
		t.Errorf("five readers cost %d readings of the results", walks)
	}
	r.try("web", "GET "+run+"/report.txt", "").want(200, "PASSED")
}

func TestAShutdownLetsABodyFinish(t *testing.T) {
	r := newRig(t)
	begun := r.open("/v1/runs/"+r.bulkyRun(50_000)+"/results", "HTTP/1.0") // more than a socket takes
	go r.stop()
	r.eventually("the server has stopped listening", func() bool {
		conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
		if err == nil {
			conn.Close()
		}
		return err != nil
	})
	if size, err := io.Copy(io.Discard, begun.Body); err != nil {
		t.Errorf("got %d of %d bytes: %v", size, begun.ContentLength, err)
	}
}

func TestAReaderNeverGetsARunOlderThanItsRequest(t *testing.T) {
	r := newRig(t)
	run := r.start("web", "slow")
	get := "GET /v1/runs/" + run.ID
	r.store.afterGet.Lock()
	early := r.background("web", get, "")
	r.eventually("the run has been read", func() bool { return r.store.gets.Load() == 1 })
	run.Warnings = []string{"news"}
	r.save(run.ID, store.Update{Run: &run})
	late := []<-chan answer{r.background("web", get, ""), r.background("web", get, "")}
	r.eventually("the others wait", func() bool { _, users := usersOf(&r.server.bodies); return users >= 2 && r.store.peeks.Load() == 3 })
	r.store.afterGet.Unlock()
	(<-early).want(200).without("news")
	for _, answered := range late {
		(<-answered).want(200, "news")
	}
}

func TestDifferentViewsShareNoBody(t *testing.T) {
	r := newRig(t)
	run := r.try("web", "POST /v1/runs", named("failed")).want(424).run()
	page := "GET /runs/" + run.ID
	r.store.afterGet.Lock()
	signed, plain := r.background("", "GET "+run.Links["page"], ""), r.background("web", page, "")
	minion, text := r.background("web", page+"?minion=web1", ""), r.background("web", page+"/report.txt", "")
	r.eventually("all wait", func() bool { _, users := usersOf(&r.server.bodies); return users == 4 })
	r.store.afterGet.Unlock()
	(<-signed).want(200, "results?sig=")
	(<-plain).want(200, "junit.xml").without("results?sig=")
	(<-minion).want(200, "unpack").without("junit.xml")
	(<-text).want(200, "FAILED").without("<html")
}

func TestAPanicInARenderingEndsOnlyItsRequest(t *testing.T) {
	s := newRig(t).server
	c := s.echo.NewContext(httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder())
	err := s.sendShared(c, http.StatusOK, htmlType, "key", func(context.Context, io.Writer, func()) error { panic("a bug") })
	if p := problemOf(err); p.Status != http.StatusInternalServerError || !strings.Contains(p.note, "a bug") {
		t.Errorf("got %+v", p)
	}
}
