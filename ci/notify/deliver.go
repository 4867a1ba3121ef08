package notify

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/slack-go/slack"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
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
	postTime    = 10 * time.Second
	// grace lets a post that is under way at shutdown finish, so that it is not sent twice.
	grace = 2 * time.Second
	// detailedAttempts is how often unreadable results may put a message off. After that it goes
	// with the run's own reason.
	detailedAttempts = 2
)

// errNothingToSend stands for a pass that follows a pass.
var errNothingToSend = errors.New("nothing to tell")

func (n *Notifier) deliverAll(ctx context.Context, webhook Webhook) {
	withGrace, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, stop) })()
	for failing := false; ctx.Err() == nil; {
		m, found, err := n.store.TakeMessage(withGrace, webhook.Name, claimTime)
		if err != nil && !failing && ctx.Err() == nil {
			n.log.Warn("cannot read the Slack outbox; trying again", "webhook", webhook.Name, "error", err)
		}
		failing = err != nil
		if !found || n.deliver(withGrace, webhook, m) {
			select {
			case <-time.After(n.pace):
			case <-ctx.Done():
			}
		}
	}
}

// deliver makes one attempt and records it. It reports whether there was anything to tell.
func (n *Notifier) deliver(ctx context.Context, webhook Webhook, m store.Message) (attempted bool) {
	message, err := n.compose(ctx, m)
	if errors.Is(err, errNothingToSend) {
		n.remove(ctx, m)
		return false
	}
	if err == nil {
		err = n.post(ctx, webhook.URL, message)
	}
	log := n.log.With("webhook", webhook.Name, "run", m.RunID, "attempt", m.Attempt)
	var answer refusal
	switch permanent := errors.As(err, &answer) && !answer.temporary(); {
	case err == nil:
		log.Info("told Slack")
		n.remove(ctx, m)
		n.attempts.WithLabelValues(webhook.Name, sent).Inc()
	case permanent || errors.Is(err, store.ErrUnreadable) || m.Age >= store.MessageLife:
		log.Error("gave up on a Slack message: check the webhook's URL and its channel", "error", err)
		n.remove(ctx, m)
		n.attempts.WithLabelValues(webhook.Name, dropped).Inc()
	default:
		wait := max(retryWait(n.pace, m.Attempt), answer.retryAfter)
		log.Warn("could not tell Slack; trying again", "error", err, "wait", wait.String())
		// Also at shutdown. If this fails, the message comes back after claimTime.
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
		_ = n.store.DelayMessage(brief, m, wait)
		n.attempts.WithLabelValues(webhook.Name, retried).Inc()
	}
	return true
}

// retryWait doubles with each attempt, up to 256 times the first wait. The count is the outbox's,
// because the next attempt may be another replica's.
func retryWait(first time.Duration, attempt int) time.Duration { return first << min(attempt-1, 8) }

// remove retries until ctx ends, since a message that stays in the outbox is sent again.
func (n *Notifier) remove(ctx context.Context, m store.Message) {
	_, _ = backoff.Retry(ctx, func() (any, error) { return nil, n.store.DeleteMessage(ctx, m) },
		backoff.WithBackOff(backoff.NewConstantBackOff(n.pace)), backoff.WithMaxElapsedTime(0))
}

func (n *Notifier) compose(ctx context.Context, m store.Message) (*slack.WebhookMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, composeTime)
	defer cancel()
	run, err := n.store.Get(ctx, m.RunID)
	if err != nil {
		return nil, err
	}
	if run.Status == ci.Passed {
		previous, err := n.store.Previous(ctx, run.ID)
		if errors.Is(err, store.ErrNotFound) || previous.Status == ci.Passed {
			return nil, errNothingToSend
		}
		return newMessage(run, nil, n.link(run)), err
	}
	causes, err := report.Causes(run, n.store.Results(ctx, run.ID, ""))
	if err != nil && m.Attempt <= detailedAttempts {
		return nil, err
	}
	if len(causes) == 0 && run.Reason != nil {
		causes = []report.Cause{{Title: run.Reason.Message}}
	}
	return newMessage(run, causes, n.link(run)), nil
}
