//go:build all

package e2e

import (
	"net/http"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/saltproof/saltproof/e2e/harness"
)

// A limit on the size of the service's files fails SQLite's writes as a full disk would.
func TestFaultsOfAFullDisk(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, harness.Borrow(t), harness.Options{})
	both := tr.awaitStart(tr.submitBoth(nil)...)

	journal, err := os.Stat(tr.Env["SALTPROOF_DATABASE"] + "-wal")
	harness.Must(t, err)
	var roomy unix.Rlimit
	harness.Must(t, unix.Prlimit(tr.PID(), unix.RLIMIT_FSIZE, nil, &roomy))
	harness.Must(t, unix.Prlimit(tr.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(journal.Size()), Max: roomy.Max}, nil))

	tr.open(both...)
	tr.Submit(tr.state().request).Want(http.StatusServiceUnavailable)
	tr.awaitLog("the database failed", both...)
	tr.awaitIdle()
	harness.Must(t, unix.Prlimit(tr.PID(), unix.RLIMIT_FSIZE, &roomy, nil))
	tr.wantPassedOnce(both...)
	tr.wantPublishes(2)
}
