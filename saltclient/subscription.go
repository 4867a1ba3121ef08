package saltclient

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	// maxStreamWait is how long the stream waits for its only subscriber to take something.
	maxStreamWait = 4 * time.Second
	// allJobs is the key of those who subscribed to every job.
	allJobs = ""
)

// Subscription queues the events of some jobs, in order, with a Gap wherever some may be lost.
// There is no order between subscriptions: one may be far behind while another is up to date.
type Subscription struct {
	from    *subscribers
	jids    []string // guarded by from.lock
	ready   chan struct{}
	backlog backlog
	// forRuns counts, for the watcher alone, the bytes since its last Take that were of a job which a run follows.
	forRuns atomic.Int64
}

// Subscribe queues the events of these jobs from now on; with no jid, those of every job.
func (c *Client) Subscribe(jids ...string) *Subscription {
	c.stream.start()
	all := c.stream.subscribers
	s := &Subscription{from: all, ready: make(chan struct{}, 1), backlog: backlog{total: &all.compressed}}
	s.Follow(len(jids) == 0, jids...)
	return s
}

// Watch queues every job's announcements and returns, and each change of a key, and begins with a Gap.
// The stream never waits for it, and runs are served as if it were not there. If runs have been sent
// over 4 MiB since the last Take, the next gives nothing: a watcher that then pauses leaves them the CPU.
func (c *Client) Watch() *Subscription {
	all := c.stream.subscribers
	s := &Subscription{from: all, ready: make(chan struct{}, 1), backlog: backlog{total: &all.compressed}}
	s.backlog.put(wire.Event{Kind: wire.Gap}, nil)
	signal(s.ready)
	all.watcher.Store(s)
	c.stream.start()
	return s
}

func isWatched(event wire.Event) bool {
	return event.Tag == wire.KeyTag || slices.Contains([]wire.Kind{wire.JobNew, wire.SyndicJobNew, wire.JobReturn, wire.Gap}, event.Kind)
}

// Follow changes whose events are queued from now on: every job's, or those of these jobs and the
// announcement of any job that tells one of them to stop. What is queued already stays.
func (s *Subscription) Follow(everyJob bool, jids ...string) {
	if jids = slices.Compact(slices.Sorted(slices.Values(jids))); everyJob {
		jids = []string{allJobs}
	}
	all := s.from
	all.lock.Lock()
	defer all.lock.Unlock()
	if slices.Equal(jids, s.jids) {
		return
	}
	for _, jid := range s.jids {
		if all.byJID[jid] = slices.DeleteFunc(all.byJID[jid], func(other *Subscription) bool { return other == s }); len(all.byJID[jid]) == 0 {
			delete(all.byJID, jid)
		}
	}
	delete(all.following, s)
	s.jids = jids
	for _, jid := range jids {
		all.byJID[jid], all.following[s] = append(all.byJID[jid], s), true
	}
	signal(all.recheck)
}

// Ready fires when there may be events to take.
func (s *Subscription) Ready() <-chan struct{} { return s.ready }

// Take gives the queued events, oldest first. That is all of them, unless the subscriber has
// fallen more than 4 MiB behind: then it gives about that much, and Ready fires again.
func (s *Subscription) Take() []wire.Event {
	if s.forRuns.Swap(0) > plainLimit && s.backlog.canWait() {
		signal(s.ready)
		return nil
	}
	events, more := s.backlog.take()
	if more {
		signal(s.ready)
	}
	signal(s.from.recheck)
	return events
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.from.watcher.CompareAndSwap(s, nil)
	s.Follow(false)
	s.backlog.close()
}

// subscribers routes events by jid.
type subscribers struct {
	lock      sync.Mutex
	following map[*Subscription]bool // those that follow any job
	byJID     map[string][]*Subscription
	watcher   atomic.Pointer[Subscription] // the latest that Watch gave

	compressor *zstd.Encoder
	compressed atomic.Int64  // bytes, in all backlogs
	recheck    chan struct{} // fires when the stream may no longer have a reason to wait
}

func newSubscribers() *subscribers {
	return &subscribers{
		following: map[*Subscription]bool{}, byJID: map[string][]*Subscription{},
		compressor: newCompressor(), recheck: make(chan struct{}, 1),
	}
}

// wants reports from an event's tag whether anyone may want it.
func (all *subscribers) wants(event wire.Event) bool {
	if all.watcher.Load() != nil && isWatched(event) {
		return true
	}
	all.lock.Lock()
	defer all.lock.Unlock()
	switch event.Kind {
	case wire.Other:
		return false
	case wire.JobNew, wire.SyndicJobNew, wire.RunNew: // only its data says whether it stops a job
		return len(all.byJID) > 0
	case wire.JobProgress:
		return len(all.byJID[wire.ProgressKey(event.JID)]) > 0
	}
	return len(all.byJID[event.JID])+len(all.byJID[allJobs]) > 0
}

// of gives the subscribers of an event, and whether one of them follows its job by name.
func (all *subscribers) of(event wire.Event) (to []*Subscription, byName bool) {
	stop, stops := wire.StopOf(event)
	all.lock.Lock()
	defer all.lock.Unlock()
	switch event.Kind {
	case wire.Other:
		return nil, false
	case wire.Gap:
		return slices.Collect(maps.Keys(all.following)), false
	case wire.JobProgress:
		return slices.Clone(all.byJID[wire.ProgressKey(event.JID)]), false
	}
	to = slices.Concat(all.byJID[event.JID], all.byJID[allJobs])
	for _, s := range all.byJID[stop.JID] {
		if stops && !slices.Contains(to, s) {
			to = append(to, s)
		}
	}
	return to, len(all.byJID[event.JID]) > 0
}

func (all *subscribers) deliver(ctx context.Context, event wire.Event) {
	to, byName := all.of(event)
	if byName {
		// It is sure to be read. Decoded here, it costs nothing while the one before is judged.
		_, _ = event.Data()
	}
	compressed := sync.OnceValue(func() queued { return compress(all.compressor, event) })
	for _, s := range to {
		all.awaitRoom(ctx, s)
		s.backlog.put(event, compressed)
		signal(s.ready)
	}
	if s := all.watcher.Load(); s != nil && isWatched(event) {
		if byName {
			s.forRuns.Add(int64(event.Size))
		}
		s.backlog.put(event, compressed)
		signal(s.ready)
	}
}

// awaitRoom holds the stream for a subscriber that is behind, but only while there is no other.
// That costs nobody anything, and saves compressing the backlog of a large run.
func (all *subscribers) awaitRoom(ctx context.Context, s *Subscription) {
	var limit <-chan time.Time
	for s.backlog.justFull() && all.isOnly(s) {
		if limit == nil {
			limit = time.After(maxStreamWait)
		}
		select {
		case <-all.recheck:
		case <-limit:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (all *subscribers) isOnly(s *Subscription) bool {
	all.lock.Lock()
	defer all.lock.Unlock()
	return len(all.following) == 1 && all.following[s]
}
