package runner

import (
	"context"
	"errors"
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
	perform   performer
	interrupt chan struct{} // calls for a round

	calls   sync.WaitGroup
	endAll  context.CancelFunc
	mu      sync.Mutex
	answers []*answered
	pages   []page // handed in since the last round began
	inRound []page // given to the last round
}

// performer makes one call. A LookUp gives its pages to take.
type performer func(ctx context.Context, call *exchange.Call, take func([]wire.Return) error) exchange.Answer

// page is a part of a call's answer. The call waits for the round that takes it to end, so a large
// answer is read no faster than it is judged and stored.
type page struct {
	call    *exchange.Call
	returns []wire.Return
	taken   chan bool // false if the round left it unread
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
func newLoop(ctx context.Context, m *master, interrupt chan struct{}, perform performer) (*loop, context.Context) {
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
	l.answers, l.inRound, l.pages = nil, l.pages, nil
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
	for _, p := range l.inRound {
		p.call.Page = p.returns
	}
	events := l.sub.Take()
	return &exchange.Round{Now: time.Now(), NewJID: l.master.api.newJID, Syndics: l.master.noteSyndics(events), ExperienceOf: l.master.experiences.of}, events, nil
}

// send makes a round's calls, having subscribed to the events that they will cause.
func (l *loop) send(ctx context.Context, r *exchange.Round) {
	l.sub.Follow(r.AllJobs, r.JIDs...)
	for _, p := range l.inRound {
		p.taken <- p.call.TakePage() == nil
	}
	l.inRound = nil
	for _, call := range r.Calls {
		l.calls.Go(func() {
			done := answered{call: call}
			defer l.handIn(&done)
			defer catchPanic(&done.crash)
			done.answer = l.perform(ctx, call, func(returns []wire.Return) error { return l.handInPage(ctx, call, returns) })
		})
	}
}

func (l *loop) handInPage(ctx context.Context, call *exchange.Call, returns []wire.Return) error {
	taken := make(chan bool, 1)
	l.mu.Lock()
	l.pages = append(l.pages, page{call, returns, taken})
	l.mu.Unlock()
	wake(l.interrupt)
	select {
	case ok := <-taken:
		if !ok {
			return errors.New("the answer is no longer wanted")
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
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
