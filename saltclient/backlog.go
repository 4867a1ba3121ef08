package saltclient

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	// plainLimit is how many bytes of events wait for one subscriber as they came. Later ones are
	// compressed, so that memory does not follow the size of the fleet.
	plainLimit = 4 << 20
	// compressedLimit bounds the compressed events of all subscribers together. None may hold more
	// than is still free, so one gets half of it at most and there is always room for the next.
	compressedLimit = 128 << 20
	// eventOverhead is about what a queued event takes besides its tag and data.
	eventOverhead = 200
)

var decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(2)) // it cannot fail with these options

// newCompressor gives one for a single goroutine. It takes no memory until it is used.
func newCompressor() *zstd.Encoder {
	compressor, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	return compressor
}

// queued is an event that waits for a subscriber.
type queued struct {
	event wire.Event // without its data, if that is compressed
	data  []byte     // the compressed data
	cost  int64      // what it counts against compressedLimit
}

func (q queued) plainSize() int { return q.event.Size + eventOverhead }

func compress(compressor *zstd.Encoder, event wire.Event) queued {
	q := queued{event: event, cost: int64(eventOverhead + len(event.Tag) + event.Size)}
	// A Gap and an event that cannot be read have no data to compress.
	if data, err := event.Data(); err == nil && data.Exists() {
		q.event = wire.EventOf(event.Tag)
		q.event.Size = event.Size
		q.data = slices.Clone(compressor.EncodeAll([]byte(`{"data":`+data.Raw+`}`), nil)) // the clone has no spare capacity
		q.cost += int64(len(q.data) - event.Size)
	}
	return q
}

func (q queued) restore() wire.Event {
	if q.data == nil {
		return q.event
	}
	raw, err := decompressor.DecodeAll(q.data, nil)
	if err != nil {
		return wire.Event{Kind: wire.Gap}
	}
	return wire.NewEvent(q.event.Tag, raw)
}

// backlog is one subscriber's queue.
type backlog struct {
	total *atomic.Int64 // the cost of all subscribers' queues

	mu       sync.Mutex
	queue    []queued
	size     int   // of the whole queue, as if nothing were compressed
	cost     int64 // this queue's part of total
	overrun  bool  // an event has been compressed since the last take
	dropping bool  // the queue ends with a Gap that also covers whatever comes until it is taken
	closed   bool
}

// justFull reports whether the next event would be the first since the last take to be compressed.
func (b *backlog) justFull() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.size > plainLimit && !b.overrun && !b.dropping
}

// canWait reports whether the queue has used under half of the room that it can get.
func (b *backlog) canWait() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.cost < compressedLimit-b.total.Load()-2*b.cost
}

// put queues an event: as it is, or else compressed, or else as a Gap.
func (b *backlog) put(event wire.Event, compressed func() queued) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.dropping || b.closed {
		return
	}
	q := queued{event: event}
	if b.size > plainLimit {
		q, b.overrun = compressed(), true
		held, free := b.cost+q.cost, compressedLimit-b.total.Load()-q.cost // with this event
		if held > free {
			q, b.dropping = queued{event: wire.Event{Kind: wire.Gap}}, true
		}
	}
	b.queue = append(b.queue, q)
	b.count(q, 1)
}

// count adds an event to the sums, or with the sign -1 takes it out.
func (b *backlog) count(q queued, sign int) {
	b.size += sign * q.plainSize()
	b.cost += int64(sign) * q.cost
	b.total.Add(int64(sign) * q.cost)
}

// take gives the oldest events, up to the one that passes plainLimit.
func (b *backlog) take() (events []wire.Event, more bool) {
	b.mu.Lock()
	n := 0
	for size := 0; n < len(b.queue) && size <= plainLimit; n++ {
		size += b.queue[n].plainSize()
		b.count(b.queue[n], -1)
	}
	taken := slices.Clone(b.queue[:n])
	clear(b.queue[:n])
	b.queue = b.queue[n:]
	more = len(b.queue) > 0
	b.overrun, b.dropping = false, b.dropping && more
	b.mu.Unlock()

	for _, q := range taken {
		events = append(events, q.restore())
	}
	return events, more
}

func (b *backlog) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.total.Add(-b.cost)
	b.queue, b.size, b.cost, b.closed = nil, 0, 0, true
}
