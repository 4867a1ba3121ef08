package job

import (
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// sighting is the first start event and the first return event under a minion's id. A second one
// that differs comes from a second machine.
type sighting struct {
	startedAt string
	returned  bool
	checksum  uint64
}

func (j *Job) sightingOf(id string) *sighting {
	if j.seen[id] == nil {
		j.seen[id] = &sighting{}
	}
	return j.seen[id]
}

func stampOf(event wire.Event) string {
	data, _ := event.Data() // what cannot be read has no stamp
	return strings.Clone(data.Get("_stamp").String())
}

func (j *Job) observeStart(r *exchange.Round, event wire.Event) {
	seen, stamp := j.sightingOf(event.Minion), stampOf(event)
	switch {
	case seen.startedAt == "" || seen.startedAt == stamp:
		seen.startedAt = stamp
		j.noteWork(r, event.Minion)
	case strings.HasPrefix(j.config.Call.Function, "state."):
		j.settleDuplicate(r, event.Minion)
	default: // one machine also starts any other function once for each resource that it manages
		j.config.FindDuplicates = true
	}
}

func (j *Job) observeReturn(r *exchange.Round, event wire.Event) {
	ret, readable := event.Return()
	switch {
	case event.TooBig:
		j.settle(r, ci.Result{Minion: ci.Minion{ID: event.Minion, Status: ci.Failed, Reason: ci.CodeBadReturn.Because(
			"Its return is over the limit of 64 MiB for one Salt event, and was not read: make the states print less.")}})
	case !readable:
		j.noteGap(r.Now)
	case j.isProvisional(ret):
		j.noteWork(r, ret.Minion)
	default:
		j.receiveEvent(r, ret, event)
	}
}

// isProvisional knows the returns after which the minion still runs the job: a note that it is
// queued, and the refusal of a second copy of the job, which salt-api can send by itself.
func (j *Job) isProvisional(ret wire.Return) bool {
	const longest = 1024 // which spares a search of every large return
	return len(ret.Value.Raw) < longest && verdict.IsQueued(ret.Value) || verdict.RefusesCopy(ret.Value, j.record.JID)
}

// failsTrimmed reports whether a return that Salt has cut to max_event_size does not pass as it is.
// Either the event or the job cache's answer can be cut while the other is whole.
func (j *Job) failsTrimmed(ret wire.Return) bool {
	return wire.IsTrimmed(ret.Value) && verdict.Minion(j.config.Request, ret).Status != ci.Passed
}

func (j *Job) receiveEvent(r *exchange.Round, ret wire.Return, event wire.Event) {
	seen, checksum := j.sightingOf(ret.Minion), xxhash.Sum64String(ret.Value.Raw)
	// A minion sends the same return again when the master is slow to take it.
	second := seen.returned && seen.checksum != checksum
	seen.returned, seen.checksum, j.returnedBytes = true, checksum, j.returnedBytes+event.Size
	if !j.failsTrimmed(ret) {
		var stamp string
		if j.config.Within > 0 {
			stamp = stampOf(event)
		}
		j.lastReturn, j.unlistedReturn = r.Now, j.unlistedReturn || j.record.Confirmed && !j.knows(ret.Minion)
		j.receive(r, ret, stamp)
	} else if j.noteWork(r, ret.Minion); j.awaited[ret.Minion] != nil {
		j.awaited[ret.Minion].trimmed = &ret
		j.lookBy(r.Now.Add(cacheDelay))
	}
	// A busy one would be tried again, and the other would then do the work twice.
	if m := j.settled[ret.Minion]; second && (m.Status == ci.Passed || m.ReasonCode() == ci.CodeBusy) {
		j.settleDuplicate(r, ret.Minion)
	}
}

// receive judges a return, which the master took in at stamp if that is known.
func (j *Job) receive(r *exchange.Round, ret wire.Return, stamp string) {
	if j.config.Request.Kind == ci.KindJob { // some job caches do not keep the job's arguments
		r.Secrets = append(r.Secrets, ret.Args.Value())
	}
	result := verdict.Minion(j.config.Request, ret)
	if result.Status == ci.Passed && j.config.Within > 0 && j.took(r.Now, stamp) >= j.config.Within {
		result.Status, result.Reason = ci.Failed, ci.CodeRefreshFailed.Because("Its pillar was not seen to be refreshed within %s, "+
			"after which Salt answers true in any case. See the master's log, or raise silence.", j.config.Within)
	}
	j.markStopped(&result)
	if verdict.Supersedes(result.Minion, j.settled[ret.Minion]) {
		j.settle(r, result)
	}
}

// took gives no less than the time that a minion needed. The master's times are not made longer by
// a late event stream.
func (j *Job) took(now time.Time, stamp string) time.Duration {
	published, ok := wire.TimeOf(j.publishStamp)
	if returned, alsoOK := wire.TimeOf(stamp); ok && alsoOK {
		return returned.Sub(published)
	}
	return now.Sub(j.record.At)
}

func (j *Job) settleDuplicate(r *exchange.Round, id string) {
	r.Commit = true // the job cache keeps one return for an id, so a later owner could not see this
	j.settle(r, ci.Result{JID: j.record.JID, Minion: ci.Minion{ID: id, Status: ci.Failed, Reason: ci.CodeDuplicateID.Because(
		"Two machines answer under this id, so no return speaks for both, and either may still be working. Give each an id and a key of its own.")}})
}
