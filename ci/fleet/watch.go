package fleet

import (
	"context"
	"fmt"
	"runtime/debug"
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
	gatherTime = 100 * time.Millisecond
	fullBatch  = 25
	saveEvery  = 5 * time.Second
)

// watcher is the one goroutine that reads the events.
type watcher struct {
	fleet    *Fleet
	judge    judge
	progress progress
	unsaved  []store.Watched
	catchUps *rate.Limiter // each makes the master read its whole job cache

	cacheDeadline time.Time        // after it, storeFromCache gives up on this batch of events
	owners        map[string]owner // by jid, until the next flush
}

func newWatcher(f *Fleet) *watcher {
	return &watcher{
		fleet: f, judge: judge{key: f.config.Key, patterns: f.config.Patterns}, owners: map[string]owner{},
		progress: progress{Open: map[string]openJob{}, Stops: map[string]stop{}}, catchUps: rate.NewLimiter(rate.Every(30*time.Second), 5),
	}
}

func (w *watcher) watch(ctx context.Context, events subscription) {
	w.loadProgress(ctx)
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

func (w *watcher) takeAll(ctx context.Context, events []wire.Event) {
	w.cacheDeadline = time.Now().Add(cacheTime)
	for i, event := range events {
		switch {
		case ctx.Err() != nil:
		case event.Kind != wire.Gap:
			w.take(ctx, event)
		case i+1 == len(events) || events[i+1].Kind != wire.Gap: // once for gaps in a row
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
