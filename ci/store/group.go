package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
)

// groupLimit is the most writes in one transaction. With more, the first of them waits too long for the last.
const groupLimit = 64

// group lets writes that wait at the same time share a transaction, and so one sync of the disk.
// A write never waits for others to arrive.
type group[W any] struct {
	// commit stores writes in one transaction, all or none. It notes in each what became of it, which
	// counts only if there is no error. A write must be safe to repeat.
	commit func(context.Context, []W) error
	limit  int // of transactions at a time

	mu      sync.Mutex
	queue   []*queued[W]
	workers int
}

type queued[W any] struct {
	ctx   context.Context
	write W
	done  chan error
}

var errGroupFailed = errors.New("a transaction of several writes failed")

// do returns once the write is durable or has failed. It never returns while commit has the write,
// so a caller that is told of an error can look up what happened.
func (g *group[W]) do(ctx context.Context, write W) (err error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	if err := ctx.Err(); err != nil {
		return err
	}
	q := &queued[W]{ctx, write, make(chan error, 1)}
	g.add(q)
	select {
	case err = <-q.done:
	case <-ctx.Done():
		if g.remove(q) {
			return ctx.Err()
		}
		err = <-q.done
	}
	if errors.Is(err, errGroupFailed) { // another write may have been the cause
		return g.commit(ctx, []W{write})
	}
	return err
}

func (g *group[W]) add(q *queued[W]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.queue = append(g.queue, q)
	if g.workers < g.limit {
		g.workers++
		go g.work()
	}
}

// remove reports whether the write was still in the queue.
func (g *group[W]) remove(q *queued[W]) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.Index(g.queue, q)
	if i >= 0 {
		g.queue = slices.Delete(g.queue, i, i+1)
	}
	return i >= 0
}

// take gives a worker the oldest writes. If there are none, the worker must end.
func (g *group[W]) take() []*queued[W] {
	g.mu.Lock()
	defer g.mu.Unlock()
	taken := slices.Clone(g.queue[:min(len(g.queue), groupLimit)])
	g.queue = slices.Delete(g.queue, 0, len(taken))
	if len(taken) == 0 {
		g.workers--
	}
	return taken
}

func (g *group[W]) work() {
	for taken := g.take(); len(taken) > 0; taken = g.take() {
		err := g.commitAll(taken)
		if err != nil && len(taken) > 1 {
			err = errGroupFailed
		}
		for _, q := range taken {
			q.done <- err
		}
	}
}

// commitAll gives up only when all the callers have.
func (g *group[W]) commitAll(taken []*queued[W]) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var gone atomic.Int64
	writes := make([]W, len(taken))
	for i, q := range taken {
		writes[i] = q.write
		defer context.AfterFunc(q.ctx, func() {
			if gone.Add(1) == int64(len(taken)) {
				cancel()
			}
		})()
	}
	return g.commit(ctx, writes)
}
