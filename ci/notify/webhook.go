package notify

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/saltproof/saltproof/ci/store"
)

// sender makes one attempt to deliver a notice in its format. A refusal among its errors says whether to try again.
type sender interface {
	send(context.Context, notice) error
}

// recipient is how the log speaks of a destination.
type recipient struct{ name, advice string }

var recipients = map[Format]recipient{
	Slack: {"Slack", "check the webhook's URL and its channel"},
	Teams: {"Teams", "check the webhook's URL, and that its workflow is on and open to anyone"},
	JSON:  {"the receiver", "check the URL, and that the receiver has the same secret"},
}

func (n *Notifier) newSender(d Destination) sender {
	to := endpoint{n.client, d.URL}
	switch d.format() {
	case Teams:
		return teamsSender{to}
	case JSON:
		return &jsonSender{endpoint: to, key: signingKey(d.Secret)}
	}
	return slackSender{to}
}

func (n *Notifier) webhookQueues(destinations []Destination, metrics prometheus.Registerer) (queues []queue) {
	attempts := promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "saltproof_notifications_total",
		Help: "Attempts to deliver a notification, by outcome: sent, retried or dropped.",
	}, []string{"destination", "format", "outcome"})
	slackAttempts := promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "saltproof_slack_messages_total",
		Help: "Attempts to deliver a Slack message, by outcome: sent, retried or dropped.",
	}, []string{"webhook", "outcome"})
	for _, d := range destinations {
		to := n.newSender(d)
		queues = append(queues, queue{
			name: d.Name, wantsRun: d.wantsRun, wantsFleet: d.has(Fleet), recipient: recipients[d.format()], log: n.log.With("webhook", d.Name),
			count: func(outcome string, times float64) {
				attempts.WithLabelValues(d.Name, string(d.format()), outcome).Add(times)
				if d.format() == Slack {
					slackAttempts.WithLabelValues(d.Name, outcome).Add(times)
				}
			},
			send: func(ctx context.Context, m store.Message) error {
				what, err := n.readNotice(ctx, d, m)
				if err != nil {
					return err
				}
				return to.send(ctx, what)
			},
		})
	}
	return queues
}
