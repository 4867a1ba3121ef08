package runner

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// loop gives a machine its rounds, on one goroutine. Each call that the machine asks for has a
// goroutine of its own, which shares nothing with the machine and only hands in an answer.
type loop struct {
	master    *master
	sub       subscription
	perform   func(context.Context, *exchange.Call) exchange.Answer
	interrupt chan struct{} // calls for a round

	calls   sync.WaitGroup
	endAll  context.CancelFunc
	mu      sync.Mutex
	answers []*answered
}

type answered struct {
	call   *exchange.Call
	answer exchange.Answer
	crash  error
}

// crashError is a panic that was caught.
type crashError struct {
	value any
	stack string
}

func (e crashError) Error() string { return fmt.Sprint("panic: ", e.value) }

// catchPanic is deferred. One run's bug must not end the process.
func catchPanic(into *error) {
	if value := recover(); value != nil {
		*into = crashError{value, string(debug.Stack())}
	}
}

// newLoop gives a loop, and the context for its rounds and calls, which close ends.
func newLoop(ctx context.Context, m *master, interrupt chan struct{}, perform func(context.Context, *exchange.Call) exchange.Answer) (*loop, context.Context) {
	l := &loop{master: m, sub: m.api.subscribe(), perform: perform, interrupt: interrupt}
	ctx, l.endAll = context.WithCancel(ctx)
	return l, ctx
}

func (l *loop) close() {
	l.endAll()
	l.calls.Wait()
	l.sub.Close()
}

// begin starts a round with all the answers and events that have come since the last. The order in
// which they woke the loop then makes no difference.
func (l *loop) begin(ctx context.Context) (*exchange.Round, []wire.Event, error) {
	l.mu.Lock()
	answers := l.answers
	l.answers = nil
	l.mu.Unlock()
	if err := ctx.Err(); err != nil { // an answer that was cut off says nothing
		return nil, nil, err
	}
	for _, done := range answers {
		if done.crash != nil {
			return nil, nil, done.crash
		}
		done.call.Answer = &done.answer
	}
	events := l.sub.Take()
	return &exchange.Round{Now: time.Now(), NewJID: l.master.api.newJID, Syndics: l.master.noteSyndics(events)}, events, nil
}

// send makes a round's calls, having subscribed to the events that they will cause.
func (l *loop) send(ctx context.Context, r *exchange.Round) {
	l.sub.Follow(r.AllJobs, r.JIDs...)
	for _, call := range r.Calls {
		l.calls.Go(func() {
			done := answered{call: call}
			defer l.handIn(&done)
			defer catchPanic(&done.crash)
			done.answer = l.perform(ctx, call)
		})
	}
}

func (l *loop) handIn(done *answered) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.answers = append(l.answers, done)
	wake(l.interrupt)
}

func wake(interrupt chan<- struct{}) {
	select {
	case interrupt <- struct{}{}:
	default:
	}
}

// wait returns when there is cause for another round.
func (l *loop) wait(ctx context.Context, r *exchange.Round) error {
	var due <-chan time.Time
	if !r.Wake.IsZero() {
		due = time.After(time.Until(r.Wake))
	}
	select {
	case <-l.interrupt:
	case <-l.sub.Ready():
	case <-due:
	case <-ctx.Done():
	}
	return ctx.Err()
}
