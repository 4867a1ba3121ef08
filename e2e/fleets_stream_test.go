//go:build all

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
	"github.com/saltproof/saltproof/saltclient"
)

// delayEvents makes every event arrive whole and in order, but as late as the last call of set says.
func (tr trial) delayEvents() (set func(time.Duration)) {
	var delay atomic.Int64
	tr.Kill() // its stream is open already
	tr.proxy.Inject(harness.Events, func(w http.ResponseWriter, r *http.Request, salt http.Handler) {
		late := lateWriter{w, make(chan chunk, 1<<16)}
		var writer sync.WaitGroup
		defer writer.Wait()
		defer close(late.chunks)
		writer.Go(func() {
			for c := range late.chunks {
				for time.Since(c.at) < time.Duration(delay.Load()) && r.Context().Err() == nil {
					time.Sleep(20 * time.Millisecond)
				}
				_, _ = w.Write(c.text)
				_ = http.NewResponseController(w).Flush()
			}
		})
		salt.ServeHTTP(late, r)
	})
	tr.Start()
	tr.awaitReady()
	return func(d time.Duration) { delay.Store(int64(d)) }
}

type chunk struct {
	at   time.Time
	text []byte
}

type lateWriter struct {
	http.ResponseWriter
	chunks chan chunk
}

func (w lateWriter) Write(text []byte) (int, error) {
	w.chunks <- chunk{time.Now(), bytes.Clone(text)}
	return len(text), nil
}

// keepBusBusy publishes others' jobs until the test ends, so that a late stream is never a silent one.
func keepBusBusy(t *testing.T, l *lab.Lab) {
	salt, ctx := otherUser(t, l), t.Context()
	var publisher sync.WaitGroup
	t.Cleanup(publisher.Wait)
	publisher.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
			_, _ = salt.Publish(ctx, saltclient.Command{Target: "ghost", Function: "test.true"})
		}
	})
}

func TestFleetsWithALateStream(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	keepBusBusy(t, l)

	t.Run("a minion that the master did not list fails", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		// Given these settings, salt-call tells the master other grains than the running web2 has.
		other := folderWith(t, "minion", fmt.Sprintf("include: [%s/web2/minion, team]", l.Dir))
		harness.Must(t, os.WriteFile(filepath.Join(other, "team"), []byte("grains: {team: db}"), 0o600))
		harness.Must(t, l.Call("web2", "-c", other, "test.true").Run())
		t.Cleanup(func() { harness.Must(t, l.Call("web2", "test.true").Run()) })

		tr.delayEvents()(10 * time.Second)
		g := tr.holdOn("web2")
		id := tr.SubmitAsync(g.request(`target: "team:web", target_type: grain`))
		tr.awaitListed(id, "web2")
		g.fail("web2")
		tr.wantVerdict(id, "failed", causes{"web1": "passed", "web2": "state_failed"})
		g.wantCount(1, "web1", "web2")
	})

	t.Run("a working minion is not silent", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.delayEvents()(12 * time.Second)
		g := tr.holdOn()
		id := tr.SubmitAsync(fmt.Sprintf(`{target: web1, sls: counted, pillar: {tag: %s, seconds: 30}, silence: 8s}`, g.tag))
		tr.wantVerdict(id, "passed", causes{"web1": "passed"})
		g.wantCount(1, "web1")
	})

	t.Run("a dead minion is still silent", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.delayEvents()(5 * time.Second)
		tr.wantVerdict(tr.SubmitAsync(`{target: ghost, sls: ok, silence: 3s}`), "failed", causes{"ghost": "silent"})
	})
}
