//go:build all

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
)

// countWholeReads counts the calls that make the master send all the returns of a job.
func (tr trial) countWholeReads() *atomic.Int32 {
	var count atomic.Int32
	tr.proxy.Inject(harness.Cache, func(w http.ResponseWriter, r *http.Request, salt http.Handler) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte(`"jobs.list_job"`)) {
			count.Add(1)
		}
		salt.ServeHTTP(w, r)
	})
	return &count
}

func (tr trial) wantLargeResults(id string, minions int) {
	tr.t.Helper()
	if got := strings.Count(tr.File(id, "results"), `"id":"print `); got != 50*minions {
		tr.t.Errorf("the results hold %d of the states that print, want %d", got, 50*minions)
	}
}

func TestFleetsWithLargeReturns(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	isReturn := func(tag string) bool { return strings.Contains(tag, "/ret/web") }

	t.Run("a dead minion costs no reading of the others' returns", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		reads, g := tr.countWholeReads(), tr.holdOn()
		probes := tr.proxy.HoldRequests(harness.Probe) // so that ghost is given up after web1's return, however late that is
		id := tr.SubmitAsync(fmt.Sprintf(`{target: [web1, ghost], sls: large, pillar: {tag: %s}}`, g.tag))
		tr.awaitOrEnd(id, "web1 has returned", func(run harness.Run) bool { return run.Statuses()["web1"] == "passed" })
		before, calls := reads.Load(), tr.proxy.Count(harness.Cache)
		probes.Release()
		tr.wantVerdict(id, "failed", causes{"web1": "passed", "ghost": "silent"})
		if reads.Load() > before || tr.proxy.Count(harness.Cache) == calls {
			t.Errorf("%d job-cache calls followed web1's return, of which %d read it", tr.proxy.Count(harness.Cache)-calls, reads.Load()-before)
		}
	})

	for name, pillar := range map[string]string{"as JSON": "", "as YAML": ", latin1: true"} {
		t.Run("lost returns are read in pages, "+name, func(t *testing.T) {
			tr := newTrial(t, l, harness.Options{})
			g := tr.holdOn()
			id := tr.SubmitAsync(fmt.Sprintf(`{target: "web*", sls: large, pillar: {tag: %s, fails: web2%s}}`, g.tag, pillar))
			tr.awaitListed(id, "web2")
			jid := tr.Get("/v1/runs/" + id).Run().JIDs[0]
			tr.proxy.DropEvents(func(tag string) bool { return isReturn(tag) && strings.Contains(tag, jid) })
			tr.wantVerdict(id, "failed", causes{"web1": "passed", "web2": "state_failed"})
			tr.wantLargeResults(id, 2)
		})
	}

	for _, lost := range []bool{false, true} {
		t.Run(fmt.Sprint("an orchestration's return is abridged, with returns lost: ", lost), func(t *testing.T) {
			tr := newTrial(t, l, harness.Options{})
			if lost {
				tr.proxy.DropEvents(isReturn)
			}
			reads := tr.countWholeReads()
			id := tr.SubmitAsync(fmt.Sprintf(`{kind: orchestration, sls: orch.large, pillar: {tag: %s, fails: web2}, silence: 5m}`, tr.holdOn().tag))
			tr.wantVerdict(id, "passed", causes{"web1": "passed", "web2": "state_failed"}, "tolerated")
			if tr.wantLargeResults(id, 2); (reads.Load() > 0) != lost {
				t.Errorf("the job cache was read %d times", reads.Load())
			}
		})
	}
}
