//go:build salt

package sim_test

import (
	"net/http"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

// The returns of this fleet take 580 MB, and come faster than they can be judged. The test needs no
// Salt; it has the tag because it takes too long for a plain go test.
func TestALargeRunNeedsNoJobCacheWithSmallRunsBesideIt(t *testing.T) {
	salt := sim.Start(t, sim.Options{Minions: 10000, States: 200})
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
