package saltclient

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	// backlog is how many bytes may wait for one subscriber. Beyond it the stream waits, so that
	// memory does not follow the size of the fleet.
	backlog = 4 << 20
	// patience is how long it waits. A subscriber that is stuck for longer gets a Gap instead.
	patience = 4 * time.Second
	// everything is the key of those who subscribed to all jobs.
	everything = ""
)

// Subscription queues the events of some jobs, in order, with a Gap wherever some may be lost.
type Subscription struct {
	from        *subscribers
	jids        []string // guarded by from.lock
	ready, room chan struct{}

	mu       sync.Mutex
	queue    []wire.Event
	size     int
	dropping bool
}

// Subscribe queues the events of these jobs from now on; with no jid, those of every job.
func (c *Client) Subscribe(jids ...string) *Subscription {
	c.stream.start()
	s := &Subscription{from: &c.stream.subscribers, ready: make(chan struct{}, 1), room: make(chan struct{}, 1)}
	s.Follow(len(jids) == 0, jids...)
	return s
}

// Follow changes whose events are queued from now on: every job's, or those of these jobs and the
// announcement of any job that tells one of them to stop. What is queued already stays.
func (s *Subscription) Follow(everyJob bool, jids ...string) {
	if jids = slices.Compact(slices.Sorted(slices.Values(jids))); everyJob {
		jids = []string{everything}
	}
	all := s.from
	all.lock.Lock()
	defer all.lock.Unlock()
	if slices.Equal(jids, s.jids) {
		return
	}
	if all.byJID == nil {
		all.byJID = map[string][]*Subscription{}
	}
	for _, jid := range s.jids {
		if all.byJID[jid] = slices.DeleteFunc(all.byJID[jid], func(other *Subscription) bool { return other == s }); len(all.byJID[jid]) == 0 {
			delete(all.byJID, jid)
		}
	}
	s.jids = jids
	for _, jid := range jids {
		all.byJID[jid] = append(all.byJID[jid], s)
	}
}

// Ready fires when there may be events to take.
func (s *Subscription) Ready() <-chan struct{} { return s.ready }

// Take empties the queue.
func (s *Subscription) Take() []wire.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	events := s.queue
	s.queue, s.size, s.dropping = nil, 0, false
	signal(s.room)
	return events
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.Follow(false)
	s.Take()
}

func (s *Subscription) put(ctx context.Context, event wire.Event) {
	if !s.offer(event) {
		giveUp := time.After(patience)
		for waiting := true; waiting; {
			select {
			case <-s.room:
				waiting = !s.offer(event)
			case <-giveUp:
				s.drop()
				waiting = false
			case <-ctx.Done():
				waiting = false // the stream is ending, and a Gap follows when it opens again
			}
		}
	}
	signal(s.ready)
}

// offer is false if the queue is full.
func (s *Subscription) offer(event wire.Event) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dropping {
		return true
	}
	if s.size > backlog {
		return false
	}
	s.queue, s.size = append(s.queue, event), s.size+event.Size
	return true
}

func (s *Subscription) drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue, s.dropping = append(s.queue, wire.Event{Kind: wire.Gap}), true
}

// subscribers routes events by jid.
type subscribers struct {
	lock  sync.Mutex
	byJID map[string][]*Subscription
}

// wants reports from an event's tag whether anyone may want it.
func (all *subscribers) wants(event wire.Event) bool {
	all.lock.Lock()
	defer all.lock.Unlock()
	switch event.Kind {
	case wire.Other:
		return false
	case wire.JobNew, wire.SyndicJobNew, wire.RunNew: // only its data says whether it stops a job
		return len(all.byJID) > 0
	}
	return len(all.byJID[event.JID])+len(all.byJID[everything]) > 0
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
		for jid, some := range all.byJID {
			to = append(to, slices.DeleteFunc(slices.Clone(some), func(s *Subscription) bool { return s.jids[0] != jid })...)
		}
		return to, false
	}
	to = slices.Concat(all.byJID[event.JID], all.byJID[everything])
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
	for _, s := range to {
		s.put(ctx, event)
	}
}
