//go:build all

package e2e

import (
	"net/http"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/saltproof/saltproof/e2e/harness"
)

// A limit on the size of the service's files fails SQLite's writes as a full disk would.
func TestFaultsOfAFullDisk(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, harness.Borrow(t), harness.Options{PipeLog: true})
	both := tr.awaitStart(tr.submitBoth(nil)...)

	var roomy unix.Rlimit
	harness.Must(t, unix.Prlimit(tr.PID(), unix.RLIMIT_FSIZE, nil, &roomy))
	harness.Must(t, unix.Prlimit(tr.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 0, Max: roomy.Max}, nil))

	tr.open(both...)
	tr.Submit(tr.state().request).Want(http.StatusServiceUnavailable)
	tr.awaitLog("the database failed", both...)
	tr.awaitIdle()
	harness.Must(t, unix.Prlimit(tr.PID(), unix.RLIMIT_FSIZE, &roomy, nil))
	tr.wantPassedOnce(both...)
	tr.wantPublishes(2)
}
