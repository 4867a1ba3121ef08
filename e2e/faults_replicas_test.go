//go:build all

package e2e

import (
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/pgtest"
)

func TestFaultsOfReplicas(t *testing.T) {
	t.Parallel()
	l, postgres := harness.Borrow(t), pgtest.Start(t)
	replicas := func(t *testing.T, lease string) (owner, other trial) {
		opts := harness.Options{Database: postgres.NewDatabase(t), Env: map[string]string{"SALTPROOF_LEASE": lease}}
		return newTrial(t, l, opts), newTrial(t, l, opts)
	}

	t.Run("one killed", func(t *testing.T) {
		owner, other := replicas(t, "")
		both := other.awaitStart(owner.submitBoth(nil)...)
		owner.Kill()
		other.open(both...)
		other.awaitLog("run taken over", both...)
		other.wantPassedOnce(both...)
		other.wantPublishes(0)
	})

	t.Run("frozen past its lease", func(t *testing.T) {
		owner, other := replicas(t, "3s")
		other.Kill() // or it might take over a merely slow owner
		both := owner.awaitStart(owner.submitBoth(nil)...)
		owner.Freeze()
		other.Start()
		other.awaitLog("run taken over", both...)
		other.open(both...)
		other.wantPassedOnce(both...)
		verdict := other.File(both[0].id, "results")

		owner.Thaw() // it now reads the same returns, and tries to store them
		harness.Eventually(t, "the old owner has let go", func() bool { return owner.Metric("saltproof_runs_active") == 0 })
		owner.wantPassedOnce(both...)
		if now := other.File(both[0].id, "results"); now != verdict || owner.Metric("saltproof_runs_finished_total") > 0 {
			t.Errorf("the old owner stored a verdict too:\n%s\nwas\n%s", now, verdict)
		}
		owner.wantPublishes(2)
		other.wantPublishes(0)
	})

	t.Run("SIGTERM", func(t *testing.T) {
		owner, other := replicas(t, "1h") // so only a handover can move the runs
		both := other.awaitStart(owner.submitBoth(nil)...)
		if code := owner.Term(); code != 0 {
			t.Errorf("saltproof exited with %d", code)
		}
		other.awaitLog("run taken over", both...)
		other.open(both...)
		other.wantPassedOnce(both...)
		other.wantPublishes(0)
	})

	t.Run("database unreachable", func(t *testing.T) {
		owner, other := replicas(t, "6s")
		other.Kill() // or it might take over from a slow owner that has yet to publish
		both := owner.awaitStart(owner.submitBoth(nil)...)
		other.Start()
		postgres.Stop()
		owner.open(both...)
		owner.Submit(owner.state().request).Want(http.StatusServiceUnavailable)
		owner.Get("/readyz").Want(http.StatusServiceUnavailable)
		owner.awaitIdle()
		postgres.Restart()
		other.awaitReady()
		other.wantPassedOnce(both...)
		owner.wantPublishes(2)
		other.wantPublishes(0)
	})

	t.Run("one key 50 times at once", func(t *testing.T) {
		one, other := replicas(t, "1h")
		d, ids := one.state(), make([]string, 50)
		one.open(d)
		answers, failures := make([]harness.Response, len(ids)), make([]error, len(ids))
		var callers sync.WaitGroup
		for i := range ids {
			callers.Go(func() {
				answers[i], failures[i] = []trial{one, other}[i%2].Try(http.MethodPost, "/v1/runs", d.request, "Idempotency-Key: job 7")
			})
		}
		callers.Wait()
		for i, answer := range answers {
			harness.Must(t, failures[i])
			ids[i] = answer.Want(http.StatusOK).Run().ID
		}
		d.id = other.Submit(d.request, "Idempotency-Key: job 7").Want(http.StatusOK).Run().ID
		if ids = slices.Compact(ids); !slices.Equal(ids, []string{d.id}) {
			t.Errorf("one key gave the runs %v, and %s afterwards", ids, d.id)
		}
		one.Submit(d.with(map[string]any{"test": true}).request, "Idempotency-Key: job 7").Want(http.StatusUnprocessableEntity)
		one.wantPassedOnce(d)
		one.wantPublishes(1 - other.proxy.Count(harness.Publish))
	})

	t.Run("canceled through the other", func(t *testing.T) {
		owner, other := replicas(t, "1h")
		both := other.awaitStart(owner.submitBoth(nil)...)
		other.cancel("", both...)
		other.awaitStop(both...)
		other.open(both...)
		other.wantSoftlyCanceled(both...)
	})
}
