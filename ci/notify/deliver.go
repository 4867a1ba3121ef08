package notify

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/forge"
	"github.com/saltproof/saltproof/ci/store"
)

// The outcomes of an attempt.
const (
	sent    = "sent"
	retried = "retried"
	dropped = "dropped"
)

const (
	// claimTime is how long other replicas leave a message alone. It is longer than composing and posting together.
	claimTime   = 45 * time.Second
	composeTime = 25 * time.Second
	postTime    = 15 * time.Second
	// shutdownGrace lets a post that is under way at shutdown finish, so that it is not sent twice.
	shutdownGrace = 2 * time.Second
)

var (
	// errNothingToSend stands for a pass that is no recovery, or a wait for an approval that has ended.
	errNothingToSend = errors.New("nothing to tell")
	errOutOfDate     = errors.New("this change of the fleet has waited for a day, and is out of date")
)

// queue is one destination's part of the outbox, with the way to deliver it.
type queue struct {
	name       string // in the outbox
	wantsRun   func(ci.Run) bool
	wantsFleet bool
	send       func(context.Context, store.Message) error

	log       *slog.Logger
	recipient recipient
	count     func(outcome string, times float64)
}

func (n *Notifier) deliverAll(ctx context.Context, q queue) {
	withGrace, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, stop) })()
	for failing := false; ctx.Err() == nil; {
		m, found, err := n.store.TakeMessage(withGrace, q.name, claimTime)
		if err != nil && !failing && ctx.Err() == nil {
			q.log.Warn("cannot read the outbox; trying again", "error", err)
		}
		failing = err != nil
		pause := true
		if found {
			pause = n.deliver(withGrace, q, m)
		}
		if pause {
			select {
			case <-time.After(n.pace):
			case <-ctx.Done():
			}
		}
	}
}

// deliver makes one attempt and records it. It reports whether the next message must wait its turn.
func (n *Notifier) deliver(ctx context.Context, q queue, m store.Message) (pause bool) {
	err := q.send(ctx, m)
	if errors.Is(err, errNothingToSend) {
		n.remove(ctx, m)
		return false
	}
	log := q.log.With("attempt", m.Attempt)
	if m.RunID != "" {
		log = log.With("run", m.RunID)
	}
	switch permanent, retryAfter := classifyFailure(err); {
	case err == nil:
		log.Info("told " + q.recipient.name)
		n.remove(ctx, m)
		q.count(sent, 1)
	case permanent || m.Age >= store.MessageLife:
		log.Error("gave up on a message to "+q.recipient.name+": "+q.recipient.advice, "error", err)
		n.remove(ctx, m)
		q.count(dropped, 1)
		return !errors.Is(err, errOutOfDate)
	default:
		wait := max(retryWait(n.pace, m.Attempt), retryAfter)
		log.Warn("could not tell "+q.recipient.name+"; trying again", "error", err, "wait", wait.String())
		// Also at shutdown. If this fails, the message comes back after claimTime.
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		_ = n.store.DelayMessage(brief, m, wait)
		q.count(retried, 1)
	}
	return true
}

// classifyFailure says whether another attempt would fail too, and otherwise how long the recipient has asked to be left alone.
func classifyFailure(err error) (permanent bool, retryAfter time.Duration) {
	if answer, ok := errors.AsType[refusal](err); ok {
		return !answer.temporary, answer.retryAfter
	}
	if answer, ok := errors.AsType[*forge.Error](err); ok {
		return !answer.Temporary, min(answer.RetryAfter, longestRetryAfter)
	}
	return errors.Is(err, store.ErrUnreadable) || errors.Is(err, store.ErrNotFound) || errors.Is(err, errOutOfDate), 0
}

// retryWait doubles with each attempt, up to 256 times the first wait. The count is the outbox's,
// because the next attempt may be another replica's.
func retryWait(first time.Duration, attempt int) time.Duration { return first << min(attempt-1, 8) }

// remove retries until ctx ends, since a message that stays in the outbox is sent again.
func (n *Notifier) remove(ctx context.Context, m store.Message) {
	_, _ = backoff.Retry(ctx, func() (any, error) { return nil, n.store.DeleteMessage(ctx, m) },
		backoff.WithBackOff(backoff.NewConstantBackOff(n.pace)), backoff.WithMaxElapsedTime(0))
}
