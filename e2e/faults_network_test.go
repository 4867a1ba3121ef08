//go:build all

package e2e

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
)

func TestFaultsOfTheEventStream(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)

	t.Run("none", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		both := tr.submitBoth(map[string]any{"silence": "5m"})
		tr.open(both...)
		tr.wantPassedOnce(both...)
		if cache, probes := tr.proxy.Count(harness.Cache), tr.proxy.Count(harness.Probe); cache+probes > 0 {
			t.Errorf("healthy runs made %d job-cache calls and %d probes", cache, probes)
		}
	})

	t.Run("cut", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		both := tr.awaitStart(tr.submitBoth(nil)...)
		remove := tr.proxy.Inject(harness.Events, harness.HangUp)
		tr.proxy.CutEvents()
		tr.open(both...)
		tr.awaitIdle()
		remove()
		tr.wantPassedOnce(both...)
	})

	t.Run("silently stalled", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		both := tr.awaitStart(tr.submitBoth(nil)...)
		tr.proxy.StallEvents()
		tr.open(both...)
		tr.wantPassedOnce(both...)
	})

	t.Run("someone else's return is not UTF-8", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		both := tr.awaitStart(tr.submitBoth(nil)...)
		opened := tr.proxy.Count(harness.Events)
		output, err := l.Command("salt", "--async", "web1", "hashutil.base64_b64decode", "Y2Fm6Q==").CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		tr.awaitCalls(harness.Events, opened+1)
		tr.open(both...)
		tr.wantPassedOnce(both...)
	})

	t.Run("our own return is not UTF-8", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		both := []deployment{tr.state(), tr.orchestration()}
		for i, d := range both {
			pillar := maps.Clone(d.request["pillar"].(map[string]any))
			pillar["latin1"] = true
			both[i] = tr.submit(d.with(map[string]any{"pillar": pillar}))
		}
		tr.open(both...)
		tr.wantPassedOnce(both...)
		if tr.proxy.Count(harness.Events) < 2 {
			t.Error("the return did not break the stream, so it was UTF-8 after all")
		}
	})
}

// twice passes a call on two times, as salt-api can when the master stalls.
func twice(w http.ResponseWriter, r *http.Request, salt http.Handler) {
	body, _ := io.ReadAll(r.Body)
	for _, answer := range []http.ResponseWriter{httptest.NewRecorder(), w} {
		r.Body = io.NopCloser(bytes.NewReader(body))
		salt.ServeHTTP(answer, r)
	}
}

func TestFaultsOfAProxy(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)

	t.Run("HTML for everything", func(t *testing.T) {
		tr := newTrial(t, l, soonUncertain)
		tr.awaitReady()
		opened := tr.proxy.Count(harness.Events)
		tr.proxy.Inject(harness.Any, harness.HTML(http.StatusOK))
		tr.proxy.CutEvents()
		tr.awaitCalls(harness.Events, opened+1) // a service that has not noticed the cut would publish
		for _, d := range tr.submitBoth(nil) {
			tr.wantEnd(d, "error", "salt_unreachable", "proxy")
			tr.wantExecutions(d, executions{})
		}
		tr.wantPublishes(0)
	})

	t.Run("HTML in place of the publish", func(t *testing.T) {
		tr := newTrial(t, l, soonUncertain)
		tr.awaitReady()
		tr.proxy.Inject(harness.Publish, harness.HTML(http.StatusBadGateway))
		both := tr.submitBoth(nil)
		for _, d := range both {
			tr.wantEnd(d, "error", "publish_unknown", "502", "It was not sent again")
			tr.wantExecutions(d, executions{})
		}
		tr.awaitStop(both[1])
		tr.wantPublishes(2)
	})

	t.Run("HTML in place of its answer", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.proxy.Inject(harness.Publish, harness.AfterSalt(harness.HTML(http.StatusGatewayTimeout)))
		both := tr.submitBoth(nil)
		tr.open(both...)
		tr.wantPassedOnce(both...)
		tr.wantPublishes(2)
	})

	t.Run("HTML in place of the job cache", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.proxy.Inject(harness.Cache, harness.HTML(http.StatusOK))
		d := tr.awaitStart(tr.submit(tr.state()))[0]
		lost := "/" + tr.WaitFor(d.id, "running").JIDs[0] + "/"
		tr.proxy.DropEvents(func(tag string) bool { return strings.Contains(tag, lost) })
		tr.open(d)
		tr.WaitFor(d.id, "error")
		tr.wantExecutions(d, executions{first: 1, last: 1})
	})

	t.Run("the publish arrives twice", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.proxy.Inject(harness.Publish, twice)
		both := tr.submitBoth(nil)
		tr.wantEnd(both[1], "error", "ran_twice", "started the orchestration twice", "told to stop")
		tr.open(both...)
		tr.wantPassedOnce(both[0])
		tr.awaitIdle()
	})
}
