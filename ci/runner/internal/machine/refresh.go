package machine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// fileserver.update answers true even if it could not fetch, so it is repeated until what the run needs is served.
const (
	fetchLimit = time.Minute
	fetchPause = 3 * time.Second
)

// masterRefresh updates the master's files and git pillar, and then the minions' pillar. It runs no
// work, and the job cache does not say how long a minion took, so a later owner does it all again.
type masterRefresh struct {
	scope
	stage *checkpoint.Stage

	fetch            fetch
	until, nextFetch time.Time
	pillar           *runnerCall
	minions          *onMinions
}

// fetch is one update of the master's files, with a look at what it serves afterwards.
type fetch struct {
	update, clearLists, list *runnerCall
	served                   *servedFiles
}

func (a *masterRefresh) observe(r *exchange.Round, event wire.Event) {
	if a.minions != nil {
		a.minions.observe(r, event)
	}
}

func (a *masterRefresh) show(*exchange.Round) { a.showMinions(nil) }

func (a *masterRefresh) advance(r *exchange.Round, cancel *ci.Cancel) bool {
	if a.minions != nil {
		return a.minions.advance(r, cancel)
	}
	if a.endIfHalted(r, a.stage, cancel) || !a.advanceFiles(r) {
		return a.stage.Status != ci.Running
	}
	a.pillar = cmp.Or(a.pillar, newRunnerCall(a.scope, "git_pillar.update", nil, nil))
	if !a.pillar.advance(r) || a.endIfFailed(a.pillar.failure) {
		return a.stage.Status != ci.Running
	}
	if !a.plan.Request.Kind.Targeted() {
		a.stage.Status = ci.Passed
		return true
	}
	a.stage.Sent = nil
	a.minions = newOnMinions(a.scope, a.stage, a.stage.Minions)
	return a.minions.advance(r, cancel)
}

// advanceFiles reports whether the master serves what the run needs. It ends the stage if it never will.
func (a *masterRefresh) advanceFiles(r *exchange.Round) bool {
	a.until = cmp.Or(a.until, r.Now.Add(fetchLimit))
	for r.Reached(a.nextFetch) {
		switch over, lacking := a.advanceFetch(r); {
		case !over || lacking == nil:
			return over
		case !r.Now.Before(a.until):
			a.stage.Status, a.stage.Reason = ci.Failed, lacking
			return false
		}
		a.fetch, a.nextFetch = fetch{}, r.Now.Add(fetchPause)
	}
	return false
}

// advanceFetch reports whether a fetch is over without a failure, and what the master lacks after it.
func (a *masterRefresh) advanceFetch(r *exchange.Round) (over bool, lacking *ci.Reason) {
	f, saltenv, files := &a.fetch, a.plan.Request.Saltenv, a.plan.Request.Expect.Files
	if f.update == nil {
		f.update, f.clearLists, f.served = newRunnerCall(a.scope, "fileserver.update", nil, nil), newListCacheClearing(a.scope), newServedFiles(a.scope)
		f.list = newRunnerCall(a.scope, "fileserver.file_list", map[string]any{"saltenv": saltenv}, nil)
	}
	switch {
	case !f.update.advance(r) || a.endIfFailed(f.update.failure):
		return false, nil
	case len(files) > 0:
		if !f.served.advance(r) || a.endIfFailed(f.served.failure) {
			return false, nil
		}
		if len(f.served.wrong) > 0 {
			return true, f.served.stale(a.stage)
		}
	}
	switch {
	case slices.ContainsFunc(slices.Collect(maps.Values(files)), func(hash *string) bool { return hash != nil }): // so the saltenv exists
		return true, nil
	case !a.advanceOptional(r, f.clearLists):
		return false, nil
	case saltenv == "" || saltenv == "base":
		return true, nil
	case !a.advanceOptional(r, f.list):
		return false, nil
	case f.list.ret.Value.IsArray() && !f.list.ret.Value.Get("0").Exists():
		return true, ci.CodeRefreshFailed.Because("Nothing was changed, as the master still has no files in saltenv %s after %s. "+
			"Check that the branch or tag is pushed, and the master's log for a failed fetch.", saltenv, fetchLimit)
	}
	return true, nil
}

// advanceOptional reports whether a call is over that a master's grants need not allow.
func (a *masterRefresh) advanceOptional(r *exchange.Round, c *runnerCall) bool {
	over := c.advance(r)
	if over && c.forbidden {
		a.warn([]string{"refresh did not wait for new files or a new saltenv, as Salt denies the runner " + c.call.Function + "."})
		return true
	}
	return over && !a.endIfFailed(c.failure)
}

func (a *masterRefresh) endIfFailed(failure *ci.Reason) bool {
	switch {
	case failure == nil:
		return false
	case failure.Code == ci.CodeRunnerFailed:
		a.stage.Status, a.stage.Reason = ci.Failed, ci.CodeRefreshFailed.Because("Nothing was changed, as the master could not be refreshed. %s", failure.Message)
	default:
		a.stage.Status, a.stage.Reason = ci.Error, failure
	}
	return true
}
