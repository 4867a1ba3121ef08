package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"
	"golang.org/x/time/rate"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	// gatherTime lets the returns of a burst share transactions. After a fullBatch there is no need to wait.
	gatherTime   = 100 * time.Millisecond
	fullBatch    = 25
	saveEvery    = 5 * time.Second
	progressNote = "progress"
	// longestJob is for how long a published job and a stop are remembered.
	longestJob = 2 * time.Hour
)

// progress says how far the events have been stored. The next process goes on from it.
type progress struct {
	Until time.Time          `json:"until"`
	Open  map[string]openJob `json:"open"`  // by jid: published state runs that not all their minions have answered
	Stops map[string]stop    `json:"stops"` // by minion: a state.soft_kill since its last result

	LatestJID string    `json:"latest_jid"` // of a result, by which to see that the master caches results
	Uncached  time.Time `json:"uncached"`   // when a schedule last returned that is never cached
}

type openJob struct {
	At      time.Time `json:"at"`
	Awaited int       `json:"awaited"`
}

type stop struct {
	At  time.Time `json:"at"`
	JID string    `json:"jid"`
}

// watcher is the one goroutine that reads the events.
type watcher struct {
	fleet    *Fleet
	judge    judge
	progress progress
	unsaved  []store.Watched
	catchUps *rate.Limiter // each makes the master read its whole job cache

	lookUntil time.Time        // see lookUp
	owners    map[string]owner // by jid, until the next flush
}

func newWatcher(f *Fleet) *watcher {
	return &watcher{
		fleet: f, judge: judge{key: f.config.Key, patterns: f.config.Patterns}, owners: map[string]owner{},
		progress: progress{Open: map[string]openJob{}, Stops: map[string]stop{}}, catchUps: rate.NewLimiter(rate.Every(30*time.Second), 5),
	}
}

func (w *watcher) watch(ctx context.Context, events subscription) {
	w.retryStore(ctx, func() error {
		_, err := w.fleet.store.Note(ctx, progressNote, &w.progress)
		if errors.Is(err, store.ErrUnreadable) {
			w.noteMissed(ctx, err)
			return nil
		}
		return err
	})
	for w.fleet.salt.Connected(ctx) != nil {
		if !pause(ctx, syncRetry) {
			return
		}
	}
	save, changed, taken := time.Tick(saveEvery), false, 0
	for {
		select {
		case <-events.Ready():
			if taken < fullBatch && !pause(ctx, gatherTime) {
				return
			}
			batch := events.Take()
			taken = len(batch)
			w.takeAll(ctx, batch)
			changed = true
		case <-save:
			if changed {
				w.saveProgress(ctx)
			}
			changed = false
		case <-ctx.Done():
			return
		}
	}
}

// saveProgress does nothing once ctx has ended, since the last events may then not have been stored.
func (w *watcher) saveProgress(ctx context.Context) {
	old := w.progress.Until.Add(-longestJob)
	maps.DeleteFunc(w.progress.Open, func(_ string, job openJob) bool { return job.At.Before(old) })
	maps.DeleteFunc(w.progress.Stops, func(_ string, s stop) bool { return s.At.Before(old) })
	w.retryStore(ctx, func() error { return w.fleet.store.PutNote(ctx, progressNote, w.progress) })
}

func (w *watcher) takeAll(ctx context.Context, events []wire.Event) {
	w.lookUntil = time.Now().Add(lookUpTime)
	for i, event := range events {
		switch {
		case ctx.Err() != nil:
		case event.Kind != wire.Gap:
			w.take(ctx, event)
		case i+1 == len(events) || events[i+1].Kind != wire.Gap:
			w.catchUp(ctx)
		}
	}
	w.flush(ctx)
}

// catchPanic keeps a bug that one return brings out from ending the service and its runs.
func (w *watcher) catchPanic(ctx context.Context) {
	if recover() != nil { // the value may quote a return
		w.noteMissed(ctx, fmt.Errorf("saltproof crashed on a result:\n%s", debug.Stack()))
	}
}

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
	case event.Kind == wire.JobNew:
		w.flush(ctx)
		w.fleet.syncs.reach(event.JID)
	case !job.ListTrimmed():
		w.retryStore(ctx, func() error { return w.fleet.store.ListKeys(ctx, event.Syndic(), job.Minions) })
	}
}

func (w *watcher) takeReturn(ctx context.Context, event wire.Event, data wire.Value, at time.Time) {
	returns, readable := event.Returns()
	if !readable && (event.TooBig || data.Get("return").Exists() || !data.Exists()) && !w.lookUp(ctx, event) {
		w.noteMissed(ctx, fmt.Errorf("the event %s cannot be read", event.Tag))
	}
	from := source{at: at, origin: ci.OriginJob, by: data.Get("user").Str}
	switch {
	case data.Get("schedule").Exists():
		from.origin, from.by = ci.OriginSchedule, data.Get("schedule").String()
	case data.Get("tgt").Str == event.Minion: // the master fills this in for a return that had no jid
		from.origin = ci.OriginSaltCall
	}
	for _, ret := range returns {
		if !readable || !isResult(ret) {
			continue
		}
		if _, isJID := wire.TimeOfJID(ret.JID); !isJID { // a schedule with return_job: nocache
			ret.JID += "-" + cmp.Or(data.Get("_stamp").Str, at.String())
			w.progress.Uncached = at
		} else {
			w.progress.LatestJID = ret.JID
		}
		if !wire.IsTrimmed(ret.Value) || verdict.Minion(ci.Request{}, ret).Status == ci.Passed || !w.lookUp(ctx, event) {
			w.add(ctx, ret, from)
		}
		if job, open := w.progress.Open[ret.JID]; open && verdict.HeldBy(ret.Value) != ret.JID {
			job.Awaited--
			if w.progress.Open[ret.JID] = job; job.Awaited <= 0 {
				delete(w.progress.Open, ret.JID)
			}
		}
	}
}

func isResult(ret wire.Return) bool {
	return verdict.AppliesStates(ret.Function) && ret.Out != "no_return" && !verdict.IsQueued(ret.Value)
}

// add judges a return, which the next flush stores.
func (w *watcher) add(ctx context.Context, ret wire.Return, from source) {
	// A schedule's job has another jid on its minion than in its return, so any stop may have hit it.
	if s, stopped := w.progress.Stops[ret.Minion]; stopped && verdict.HeldBy(ret.Value) == "" {
		from.mayBeStopped, from.stopped = true, s.JID == ret.JID
		delete(w.progress.Stops, ret.Minion)
	}
	if from.origin == ci.OriginJob || from.origin == ci.OriginJobCache {
		w.retryStore(ctx, func() (err error) {
			from.owner, err = w.ownerOf(ctx, ret.JID)
			return err
		})
	}
	if ctx.Err() == nil {
		w.unsaved = append(w.unsaved, w.judge.watched(ret, from))
	}
}

func (w *watcher) flush(ctx context.Context) {
	w.retryStore(ctx, func() error {
		added, err := w.fleet.store.Record(ctx, w.unsaved)
		w.fleet.metrics.results.Add(float64(added))
		return err
	})
	w.unsaved = nil
	clear(w.owners)
}

// retryStore waits out a database that is away or full. Events queue up meanwhile, and syncs fail.
func (w *watcher) retryStore(ctx context.Context, try func() error) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: 5 * time.Second}
	_, _ = backoff.Retry(ctx, func() (any, error) { return nil, try() }, // it fails only when ctx ends
		backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, _ time.Duration) {
			w.fleet.log.Warn("the database failed to keep the fleet; trying again", "error", err)
		}))
}
