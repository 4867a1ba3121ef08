package runner

import (
	"context"
	"sync"
	"time"

	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// saveEvery is how stale the stored picture of a running job may be.
const saveEvery = 300 * time.Millisecond

// loop follows a job on one goroutine. Whatever has to wait for Salt does so in a helper, which
// reaches the job's state through do.
type loop struct {
	sub    *saltclient.Subscription
	tasks  chan func()
	handle func(wire.Event)
	done   func() bool
	save   func(ctx context.Context, due bool) error
}

// run returns when the job is done, or when any helper returns.
func (l *loop) run(parent context.Context, helpers ...func(context.Context)) error {
	l.tasks = make(chan func())
	ctx, end := context.WithCancel(parent)
	var running sync.WaitGroup
	defer running.Wait()
	defer end()
	for _, helper := range helpers {
		running.Go(func() {
			defer end()
			helper(ctx)
		})
	}
	tick := time.NewTicker(saveEvery)
	defer tick.Stop()
	for due := false; !l.done(); {
		if err := l.save(parent, due); err != nil {
			return err
		}
		due = false
		select {
		case <-l.sub.Ready():
			l.drain()
		case task := <-l.tasks:
			l.drain() // a helper must not act on a picture older than the events
			task()
		case <-tick.C:
			due = true
		case <-ctx.Done():
			return parent.Err()
		}
	}
	return nil
}

func (l *loop) drain() {
	for _, event := range l.sub.Take() {
		l.handle(event)
	}
}

// do runs a task on the loop's goroutine and waits for it. It is false if the loop has ended.
func (l *loop) do(ctx context.Context, task func()) bool {
	finished := make(chan struct{})
	select {
	case l.tasks <- func() { defer close(finished); task() }:
		<-finished
		return true
	case <-ctx.Done():
		return false
	}
}
