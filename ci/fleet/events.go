package fleet

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

func (w *watcher) take(ctx context.Context, event wire.Event) {
	defer w.catchPanic(ctx)
	data, _ := event.Data() // a return that cannot be read is looked up
	at := time.Now().UTC()
	if stamp, ok := wire.TimeOf(data.Get("_stamp").Str); ok && stamp.Before(at) {
		at = stamp // which is the same for all replicas
	}
	if s, stops := wire.StopOf(event); stops && s.Function == "state.soft_kill" {
		minions := []string{event.Minion}
		if event.Kind != wire.JobReturn {
			minions = wire.NewJobOf(data).Minions
		}
		for _, id := range minions {
			w.progress.Stops[id] = stop{At: at, JID: strings.Clone(s.JID)}
		}
	}
	switch {
	case event.Kind == wire.JobReturn:
		w.takeReturn(ctx, event, data, at)
	case event.Kind == wire.JobNew || event.Kind == wire.SyndicJobNew:
		w.takeJob(ctx, event, data, at)
	case event.Tag == wire.KeyTag && data.Get("act").Str == "delete":
		w.flush(ctx)
		w.retryStore(ctx, func() error { return w.fleet.store.ForgetPasses(ctx, data.Get("id").Str, at) })
	}
	if at.After(w.progress.Until) {
		w.progress.Until = at
	}
}

func (w *watcher) takeJob(ctx context.Context, event wire.Event, data wire.Value, at time.Time) {
	switch job := wire.NewJobOf(data); {
	case slices.ContainsFunc(wire.Strings(data.Get("fun")), verdict.AppliesStates):
		awaited := len(job.Minions)
		if job.ListTrimmed() {
			awaited = math.MaxInt32
		}
		w.progress.Open[event.JID] = openJob{At: at, Awaited: w.progress.Open[event.JID].Awaited + awaited}
	case !isListing(job):
	case event.Kind == wire.JobNew: // the marker of a sync
		w.flush(ctx)
		w.fleet.syncs.reach(event.JID)
	case !job.ListTrimmed(): // a syndic has listed its keys
		w.retryStore(ctx, func() error { return w.fleet.store.PutKeys(ctx, event.Syndic(), job.Minions) })
	}
}

func (w *watcher) takeReturn(ctx context.Context, event wire.Event, data wire.Value, at time.Time) {
	returns, readable := event.Returns()
	if !readable {
		mayHoldResult := event.TooBig || data.Get("return").Exists() || !data.Exists()
		if mayHoldResult && !w.storeFromCache(ctx, event) {
			w.noteMissed(ctx, fmt.Errorf("the event %s cannot be read", event.Tag))
		}
		return
	}
	from := source{at: at, origin: ci.OriginJob, by: data.Get("user").Str}
	switch {
	case data.Get("schedule").Exists():
		from.origin, from.by = ci.OriginSchedule, data.Get("schedule").String()
	case data.Get("tgt").Str == event.Minion: // the master fills this in for a return that had no jid
		from.origin = ci.OriginSaltCall
	}
	for _, ret := range returns {
		if !isResult(ret) {
			continue
		}
		if _, isJID := wire.TimeOfJID(ret.JID); !isJID { // a schedule with return_job: nocache
			ret.JID += "-" + cmp.Or(data.Get("_stamp").Str, at.String())
			w.progress.Uncached = at
		} else {
			w.progress.LatestJID = ret.JID
		}
		// What Salt has trimmed from the event may be whole in the job cache.
		trimmedFailure := wire.IsTrimmed(ret.Value) && verdict.Minion(ci.Request{}, ret).Status != ci.Passed
		stored := trimmedFailure && w.storeFromCache(ctx, event)
		if !stored {
			w.add(ctx, ret, from)
		}
		if !verdict.RefusesCopy(ret.Value, ret.JID) {
			w.progress.countReturn(ret.JID)
		}
	}
}

func isResult(ret wire.Return) bool {
	return verdict.AppliesStates(ret.Function) && ret.Out != "no_return" && !verdict.IsQueued(ret.Value)
}
