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
	jids        []string
	ready, room chan struct{}

	mu       sync.Mutex
	queue    []wire.Event
	size     int
	dropping bool
}

// Subscribe queues the events of these jobs from now on; with no jid, those of every job.
func (c *Client) Subscribe(jids ...string) *Subscription {
	c.stream.start()
	if len(jids) == 0 {
		jids = []string{everything}
	}
	all := &c.stream.subscribers
	s := &Subscription{from: all, jids: jids, ready: make(chan struct{}, 1), room: make(chan struct{}, 1)}
	all.lock.Lock()
	defer all.lock.Unlock()
	if all.byJID == nil {
		all.byJID = map[string][]*Subscription{}
	}
	for _, jid := range jids {
		all.byJID[jid] = append(all.byJID[jid], s)
	}
	return s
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
	s.from.lock.Lock()
	defer s.from.lock.Unlock()
	for _, jid := range s.jids {
		s.from.byJID[jid] = slices.DeleteFunc(s.from.byJID[jid], func(other *Subscription) bool { return other == s })
		if len(s.from.byJID[jid]) == 0 {
			delete(s.from.byJID, jid)
		}
	}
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

func (all *subscribers) of(event wire.Event) []*Subscription {
	all.lock.Lock()
	defer all.lock.Unlock()
	switch event.Kind {
	case wire.Other:
		return nil
	case wire.Gap:
		var everyone []*Subscription
		for _, some := range all.byJID {
			everyone = append(everyone, some...)
		}
		return everyone
	}
	return slices.Concat(all.byJID[event.JID], all.byJID[everything])
}

func (all *subscribers) deliver(ctx context.Context, event wire.Event) {
	for _, s := range all.of(event) {
		if s.jids[0] != everything {
			// It is sure to be read. Decoded here, it costs nothing while the one before is judged.
			_, _ = event.Data()
		}
		s.put(ctx, event)
	}
}
