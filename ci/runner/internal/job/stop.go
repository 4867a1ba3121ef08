package job

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// stopping is what is known of anyone telling the job to stop. Salt leaves out the states that a
// stop cut off and calls the rest a success, so from then on a return proves nothing.
type stopping struct {
	ownStop       ci.Code // why we told it to stop
	stopper       *Stopper
	stopSearch    *StopSearch
	stopsSearched bool
}

// Stop tells the job to stop. It reports whether that is over, and why Salt could not be told.
// After that, another call sends the stop again.
func (j *Job) Stop(r *exchange.Round, why ci.Code, force bool) (done bool, failure *ci.Reason) {
	j.ownStop = why
	if j.stopper == nil || force && !j.stopper.force {
		target := j.target
		if target.List != nil {
			target.List = j.Awaited()
			if len(target.List) == 0 {
				return true, nil
			}
		}
		j.stopper = NewStopper(j.record.JID, target, force)
	}
	if done, failure = j.stopper.Advance(r); done {
		j.stopper = nil
	}
	return done, failure
}

// StopUndone is always false: a minion does not forget a stop.
func (j *Job) StopUndone() bool { return false }

func (j *Job) observeStop(r *exchange.Round, event wire.Event) {
	if stop, ok := wire.StopOf(event); ok && stop.JID == j.record.JID && event.Kind != wire.RunNew {
		j.noteStop(r, stop)
	}
}

func (j *Job) noteStop(r *exchange.Round, stop wire.Stop) {
	if j.ownStop == "" && j.record.StoppedBy == "" && (len(j.awaited) > 0 || !j.Done()) {
		j.record.StoppedBy = stop.String()
		r.Commit = true
	}
}

// markStopped fails a return that came after a stop.
func (j *Job) markStopped(result *ci.Result) {
	code, how := cmp.Or(j.ownStop, ci.CodeStopped), "It was told to stop"
	if j.ownStop == "" {
		how += " by " + j.record.StoppedBy
	}
	switch n := len(result.States); {
	case j.ownStop == "" && j.record.StoppedBy == "": // nobody has told it to stop
	case result.ReasonCode() == ci.CodeNoStates:
		result.Reason, result.Effect = code.Because("%s, and ran no state.", how), ci.EffectUntouched
	case result.Status != ci.Passed:
	case n > 0:
		result.Status, result.Reason = ci.Failed, code.Because("%s, and ran nothing after the state: %s", how, result.States[n-1].ID)
	case j.ownStop == "":
		result.Status, result.Reason = ci.Failed, code.Because("%s, so its return proves nothing.", how)
	}
}

// needsStopSearch reports whether a stop may have been missed. Only states can be cut short
// without a trace.
func (j *Job) needsStopSearch() bool {
	runsStates := j.config.Call.Function == "" || strings.HasPrefix(j.config.Call.Function, "state.")
	return j.lossy && !j.stopsSearched && runsStates && j.ownStop == "" && j.record.StoppedBy == "" && !j.noMatch
}

func (j *Job) advanceStopSearch(r *exchange.Round) {
	if !j.allAccountedFor() || j.needsSweep() || !j.needsStopSearch() {
		return
	}
	if j.stopSearch == nil {
		j.stopSearch = NewStopSearch("state.soft_kill", j.record.JID)
	}
	stop, done := j.stopSearch.Advance(r)
	j.stopsSearched = done
	if stop == nil {
		return
	}
	j.record.StoppedBy = stop.String()
	r.Commit = true
	for _, id := range slices.Sorted(maps.Keys(j.settled)) { // it is not known which of them came first
		if m := j.settled[id]; m.Status == ci.Passed && (j.target.List == nil || slices.Contains(j.target.List, id)) {
			result := ci.Result{Minion: m, JID: j.record.JID}
			j.markStopped(&result)
			j.settle(r, result)
		}
	}
}
