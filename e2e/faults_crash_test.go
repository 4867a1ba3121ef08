//go:build all

package e2e

import (
	"context"
	"database/sql"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/saltproof/saltproof/e2e/harness"
)

// refuseVerdicts makes the service's SQLite file take every write but a verdict.
func (tr trial) refuseVerdicts() (allow func()) {
	execute := func(statement string) {
		db, err := sql.Open("sqlite", "file:"+tr.Env["SALTPROOF_DATABASE"]+"?_pragma=busy_timeout(60000)")
		harness.Must(tr.t, err)
		defer db.Close()
		_, err = db.ExecContext(tr.t.Context(), statement)
		harness.Must(tr.t, err)
	}
	execute(`CREATE TRIGGER no_verdict BEFORE UPDATE ON runs WHEN NEW.finished_at IS NOT NULL BEGIN SELECT RAISE(ABORT, 'no verdict'); END`)
	return func() { execute(`DROP TRIGGER no_verdict`) }
}

func TestFaultsOfSaltproof(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)

	t.Run("killed before the jid is stored", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.Kill()
		gate := tr.proxy.HoldRequests(harness.Login)
		tr.Start()
		both := tr.submitBoth(nil)
		gate.Await()
		tr.Kill()
		gate.Drop()
		tr.open(both...)
		tr.Start()
		tr.wantPassedOnce(both...)
		tr.wantPublishes(2)
	})

	t.Run("killed before the publish", func(t *testing.T) {
		tr := newTrial(t, l, soonUncertain)
		tr.awaitReady()
		lost := tr.proxy.HoldRequests(harness.Publish)
		state := tr.submit(tr.state())
		lost.Await()
		late := tr.proxy.HoldRequests(harness.Publish)
		orchestration := tr.submit(tr.orchestration())
		late.Await()
		tr.Kill()
		lost.Drop()
		tr.open(state, orchestration)
		tr.Start()
		tr.wantEnd(state, "error", "publish_unknown", "It was not sent again", "salt-run jobs.list_job")
		tr.wantEnd(orchestration, "error", "publish_unknown", "It was told to stop")

		// The call reaches Salt after the verdict, and finds the stop, which that uses up.
		tr.awaitStop(orchestration)
		late.Release()
		harness.Eventually(t, "the orchestration has used the stop up", func() bool { return !tr.stopArmed(orchestration) })
		tr.awaitIdle()
		tr.wantExecutions(state, executions{})
		tr.wantExecutions(orchestration, executions{})
		tr.wantPublishes(2)
	})

	t.Run("killed just after the publish", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		gate, resume := tr.proxy.HoldAnswers(harness.Publish), tr.proxy.StallEvents()
		both := tr.awaitStart(tr.submitBoth(nil)...)
		tr.Kill()
		gate.Drop()
		resume()
		tr.open(both...)
		tr.awaitIdle() // so everything has to come from the job cache
		tr.Start()
		tr.wantPassedOnce(both...)
		tr.wantPublishes(2)
	})

	t.Run("killed mid-run", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		both := tr.awaitStart(tr.submitBoth(nil)...)
		tr.Kill()
		tr.Start()
		tr.open(both...)
		tr.wantPassedOnce(both...)
		tr.wantPublishes(2)
	})

	t.Run("killed before the verdict is stored", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		allow := tr.refuseVerdicts()
		both := tr.submitBoth(nil)
		tr.open(both...)
		tr.awaitLog("no verdict", both...)
		for _, d := range both {
			tr.WaitFor(d.id, "running") // nobody hears of a verdict that is not stored
		}
		tr.Kill()
		allow()
		tr.Start()
		tr.wantPassedOnce(both...)
		tr.wantPublishes(2)
	})

	t.Run("restarted with another secret key", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		d := tr.awaitStart(tr.submit(tr.state()))[0]
		harness.Eventually(t, "the minion is stored", func() bool { return len(tr.WaitFor(d.id, "running").Minions) > 0 })
		tr.Kill()
		tr.Env["SALTPROOF_SECRET_KEY"] = strings.Repeat("another key ", 3)
		tr.Start()
		tr.wantEnd(d, "error", "outcome_unknown", "SALTPROOF_SECRET_KEY", tr.Get("/v1/runs/" + d.id).Run().JIDs[0])
		tr.open(d)
		tr.awaitIdle()
		tr.wantExecutions(d, executions{first: 1, last: 1})
	})

	t.Run("caller gone", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		d := tr.state()
		body, err := json.Marshal(d.request)
		harness.Must(t, err)
		ctx, hangUp := context.WithCancel(t.Context())
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, tr.URL+"/v1/runs", strings.NewReader(string(body)))
		harness.Must(t, err)
		request.Header.Set("Authorization", "Bearer "+harness.Token)
		request.Header.Set("Idempotency-Key", "job 7")
		go func() {
			tr.awaitCalls(harness.Publish, 1)
			hangUp()
		}()
		if answer, err := http.DefaultClient.Do(request); err == nil {
			answer.Body.Close()
			t.Fatalf("the caller got HTTP %d before the run could end", answer.StatusCode)
		}
		tr.open(d)
		d.id = tr.Submit(d.request, "Idempotency-Key: job 7").Want(http.StatusOK).Run().ID
		tr.wantPassedOnce(d)
		tr.wantPublishes(1)
	})

	t.Run("too many unfinished runs", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{Env: map[string]string{"SALTPROOF_MAX_UNFINISHED": "1"}})
		first, second := tr.state(), tr.state()
		first.id = tr.SubmitAsync(first.request, "Idempotency-Key: first")
		if refusal := tr.Submit(second.request).Want(http.StatusTooManyRequests); refusal.Header.Get("Retry-After") == "" {
			t.Errorf("the refusal has no Retry-After: %s", refusal.Body)
		}
		if id := tr.SubmitAsync(first.request, "Idempotency-Key: first"); id != first.id {
			t.Errorf("a retry at the limit got run %s, want %s", id, first.id)
		}
		tr.open(first, second)
		tr.wantPassedOnce(first)
		tr.wantPublishes(1)
		tr.wantPassedOnce(tr.submit(second))
	})
}
