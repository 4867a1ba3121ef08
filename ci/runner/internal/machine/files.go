package machine

import (
	"cmp"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// fileCheck is a stage that proves expect.files. It changes nothing, so a later owner does it all again.
type fileCheck struct {
	scope
	stage *checkpoint.Stage

	served     *servedFiles
	clearLists *runnerCall
}

func (a *fileCheck) observe(*exchange.Round, wire.Event) {}

func (a *fileCheck) show(*exchange.Round) {
	if a.plan.Request.Kind.Targeted() {
		a.showMinions(nil)
	}
}

func (a *fileCheck) advance(r *exchange.Round, cancel *ci.Cancel) bool {
	if a.served == nil {
		a.served = newServedFiles(a.scope)
	}
	if a.endIfHalted(r, a.stage, cancel) {
		return true
	}
	if !a.served.advance(r) {
		return false
	}
	failure := a.served.failure
	if failure == nil && len(a.served.wrong) == 0 && !a.plan.WorkSent() {
		a.clearLists = cmp.Or(a.clearLists, newListCacheClearing(a.scope))
		if !a.clearLists.advance(r) {
			return false
		}
		failure = a.clearLists.failure
	}
	switch {
	case len(a.served.wrong) > 0:
		a.stage.Status, a.stage.Reason = ci.Failed, a.served.stale(a.stage)
	case failure != nil:
		a.stage.Status, a.stage.Reason = ci.Error, failure.Code.Because("expect.files could not be checked: %s", failure.Message)
	default:
		a.stage.Status = ci.Passed
	}
	return true
}

// newListCacheClearing has the master forget its lists of files. It keeps them for 20 s, during which it serves a new
// file by name but leaves it out of an SLS lookup and of file.recurse. It is not told the saltenv, as it
// cannot find the list of one whose name has a slash.
func newListCacheClearing(in scope) *runnerCall {
	return newRunnerCall(in, "fileserver.clear_file_list_cache", nil, nil)
}
