package sim_test

import (
	"net/http"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

// The returns of this fleet take 60 MB, and come faster than they can be judged.
func TestALargeRunNeedsNoJobCacheWithSmallRunsBesideIt(t *testing.T) {
	t.Parallel()
	salt := sim.Start(t, sim.Options{Minions: 10000, States: 20})
	service := harness.Serve(t, harness.Options{SaltURL: salt.URL})
	large := service.SubmitAsync(`{"target": "web*", "sls": "app", "silence": "10m"}`)
	for range 3 {
		service.Submit(`{"target": "web1", "sls": "app", "silence": "10m"}`).Want(http.StatusOK)
	}
	if run := service.WaitFor(large, "passed"); len(run.Minions) != 10000 {
		t.Errorf("%d minions passed", len(run.Minions))
	}
	if calls := salt.Stats().CacheCalls; calls > 0 {
		t.Errorf("%d calls to the job cache", calls)
	}
}
