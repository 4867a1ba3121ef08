package api

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// feeds reads each followed run once per change, however many requests follow it. Until a run has
// finished, that is its status and its new events, never its minions.
type feeds struct {
	store Store
	log   *slog.Logger

	mu    sync.Mutex
	byRun map[string]*feed
}

type feed struct {
	followers int
	stop      context.CancelFunc
	coming    *eventBatch // guarded by feeds.mu

	done chan struct{} // closed once run or err is set
	run  ci.Run
	err  error
}

// eventBatch is a node of a linked list that each follower reads at its own speed, so a slow one delays nobody.
type eventBatch struct {
	ready  chan struct{} // closed once the rest is set
	events []ci.Event
	next   *eventBatch // nil at the end of the run
}

const (
	feedPace    = 10 * time.Millisecond // between reads of a run that saves without pause
	readTimeout = 30 * time.Second
)

// follow gives a run's feed and its next batch of events. Earlier events are in the store.
func (fs *feeds) follow(id string) (f *feed, coming *eventBatch, leave func()) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f = fs.byRun[id]; f == nil {
		ctx, stop := context.WithCancel(context.Background())
		f = &feed{stop: stop, coming: &eventBatch{ready: make(chan struct{})}, done: make(chan struct{})}
		fs.byRun[id] = f
		go fs.watch(ctx, id, f)
	}
	f.followers++
	return f, f.coming, func() {
		fs.mu.Lock()
		defer fs.mu.Unlock()
		if f.followers--; f.followers == 0 {
			f.stop()
			delete(fs.byRun, id)
		}
	}
}

// watch retries after a database error: the run goes on, and so does the wait for it.
func (fs *feeds) watch(ctx context.Context, id string, f *feed) {
	changed, stop := fs.store.Watch(id)
	defer stop()
	var after int64
	for failing := false; ctx.Err() == nil; {
		events, run, err := fs.read(ctx, id, after)
		if run.Status.Finished() || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrUnreadable) {
			f.run, f.err = run, err
			close(f.done)
			fs.publish(f, events, nil)
			return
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
		if len(events) > 0 {
			after = events[len(events)-1].Seq
			fs.publish(f, events, &eventBatch{ready: make(chan struct{})})
		}
		pause(ctx, feedPace)
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// read gives the run only if it has finished. It asks for the status first, so that no event can
// follow those of a finished run.
func (fs *feeds) read(ctx context.Context, id string, after int64) (events []ci.Event, run ci.Run, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	_, status, err := fs.store.Peek(ctx, id)
	if err == nil {
		events, err = fs.store.Events(ctx, id, after)
	}
	if err == nil && status.Finished() {
		run, err = fs.store.Get(ctx, id)
	}
	if err != nil {
		return nil, ci.Run{}, err
	}
	return events, run, nil
}

func (fs *feeds) publish(f *feed, events []ci.Event, next *eventBatch) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	n := f.coming
	n.events, n.next = events, next
	close(n.ready)
	if next != nil {
		f.coming = next
	}
}

// await gives the finished run, or ctx's error.
func (fs *feeds) await(ctx context.Context, id string) (ci.Run, error) {
	f, _, leave := fs.follow(id)
	defer leave()
	select {
	case <-f.done:
		return f.run, f.err
	case <-ctx.Done():
		return ci.Run{}, ctx.Err()
	}
}
