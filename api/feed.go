package api

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// feeds reads each followed run once per change, however many requests follow it. Until a run has
// finished, that is its status and, for those who want them, its new events; never its minions.
type feeds struct {
	store Store
	log   *slog.Logger

	ends     shared[string, *runEnd]
	progress shared[feedKey, *eventBatch] // each run's first batch
}

type feedKey struct {
	run    string
	states bool // with the events of type "state", which a released client would print one by one
}

type runEnd struct {
	done chan struct{} // closed once the rest is set
	run  ci.Run
	err  error
}

const (
	feedPace    = 10 * time.Millisecond  // between reads of a run that saves without pause
	retryPause  = 500 * time.Millisecond // after a database error
	readTimeout = 30 * time.Second
)

// await gives the finished run, or ctx's error.
func (fs *feeds) await(ctx context.Context, id string) (ci.Run, error) {
	end, leave := fs.ends.join(id, func(ctx context.Context, _ func()) *runEnd {
		end := &runEnd{done: make(chan struct{})}
		go func() {
			defer close(end.done)
			end.err = fs.watch(ctx, id, func(ctx context.Context, status ci.Status) (err error) {
				if status.Finished() {
					end.run, err = fs.store.Get(ctx, id)
				}
				return err
			})
		}()
		return end
	})
	defer leave()
	select {
	case <-end.done:
		return end.run, end.err
	case <-ctx.Done():
		return ci.Run{}, ctx.Err()
	}
}

// follow gives a run's events from the first on.
func (fs *feeds) follow(id string, states bool) (first *eventBatch, leave func()) {
	return fs.progress.join(feedKey{id, states}, func(ctx context.Context, _ func()) *eventBatch {
		first := newEventBatch()
		go func() {
			var after int64
			var last ci.Status
			coming := first
			err := fs.watch(ctx, id, func(ctx context.Context, status ci.Status) error {
				events, err := fs.store.Events(ctx, id, after)
				last = status
				if err == nil && len(events) > 0 {
					after = events[len(events)-1].Seq
					coming = coming.fill(slices.DeleteFunc(events, func(e ci.Event) bool { return e.Type == "state" && !states }))
				}
				return err
			})
			coming.end(last, err)
		}()
		return first
	})
}

// watch calls read after each change of a run, until it has succeeded for the finished run. The status
// is read first, so that nothing can follow what read finds then. After a database error it tries
// again: the run goes on, and so does the wait for it.
func (fs *feeds) watch(ctx context.Context, id string, read func(context.Context, ci.Status) error) error {
	changed, stop := fs.store.Watch(id)
	defer stop()
	for failing := false; ctx.Err() == nil; {
		limited, cancel := context.WithTimeout(ctx, readTimeout)
		_, status, err := fs.store.Peek(limited, id)
		if err == nil {
			err = read(limited, status)
		}
		cancel()
		if err == nil && status.Finished() || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrUnreadable) {
			return err
		}
		if err != nil {
			if !failing && ctx.Err() == nil {
				fs.log.Warn("cannot read a run that requests wait for; they go on waiting", "run", id, "error", err)
			}
			failing = true
			pause(ctx, retryPause)
			continue
		}
		failing = false
		pause(ctx, feedPace)
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// pause waits for that long, or until ctx ends.
func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
