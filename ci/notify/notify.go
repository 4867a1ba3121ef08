// Package notify tells Slack, Teams and JSON webhooks of verdicts, of runs that await an approval, and of
// changes in the fleet. It also sets the status of a commit whose push started a run.
//
// The store commits a row in its outbox with each event. This package only empties the outbox,
// so it can neither delay a verdict nor lose a message to a crash.
//
// deliver.go takes each row, and notice.go looks up what it is about. json.go sends that as data. For
// people, message*.go put it into words, and slack.go and teams.go give those their form.
package notify

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// Config is what a Notifier needs.
type Config struct {
	Store        *store.Store
	Webhooks     []Webhook
	Destinations []Destination
	Statuses     []CommitStatuses
	// Link gives the address of a run's page for a verdict in Slack or Teams; nil, or "", for no link.
	Link func(ci.Run) string
	// Page does the same for approvals, JSON and commit statuses. It must not give a signed link.
	Page      func(ci.Run) string
	FleetPage string // the address of the fleet's page; "" for no link
	Log       *slog.Logger
	Metrics   prometheus.Registerer
	// Environment is the service's label, for messages about the fleet. A run carries its own.
	Environment string
}

// Notifier delivers the outbox.
type Notifier struct {
	store      *store.Store
	queues     []queue
	link, page func(ci.Run) string
	fleetPage  string
	log        *slog.Logger
	client     *http.Client
	// pace is the time between two looks at the outbox, between two messages to one destination (Slack
	// takes about one a second), and before the first retry.
	pace time.Duration

	environment string
}

// New checks the destinations. It sends nothing.
func New(config Config) (*Notifier, error) {
	n := &Notifier{
		store: config.Store, link: orNoLink(config.Link), page: orNoLink(config.Page), fleetPage: config.FleetPage, environment: config.Environment,
		client: newClient(), pace: time.Second, log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)),
	}
	var all []Destination
	add := func(d Destination) error {
		if slices.ContainsFunc(all, func(other Destination) bool { return other.Name == d.Name }) {
			return fmt.Errorf("the name %q is taken: give each its own", d.Name)
		}
		all = append(all, d)
		return d.Check()
	}
	for i, webhook := range config.Webhooks {
		if err := add(webhook.destination()); err != nil {
			return nil, fmt.Errorf("webhook %d for Slack: %w", i+1, err)
		}
	}
	for i, d := range config.Destinations {
		if err := add(d); err != nil {
			return nil, fmt.Errorf("destination %d: %w", i+1, err)
		}
	}
	n.queues = append(n.webhookQueues(all, config.Metrics), n.statusQueues(config)...)
	for _, q := range n.queues {
		for _, outcome := range []string{sent, retried, dropped} {
			q.count(outcome, 0) // so that the first one shows as an increase
		}
	}
	return n, nil
}

func orNoLink(link func(ci.Run) string) func(ci.Run) string {
	if link == nil {
		return func(ci.Run) string { return "" }
	}
	return link
}

// Destinations names, for the outbox, those who may be told that a run has finished, or awaits an approval.
func (n *Notifier) Destinations(run ci.Run) []string {
	return n.queueNames(func(q queue) bool { return q.wantsRun(run) })
}

// FleetDestinations names, for the outbox, those who are told of changes in the fleet.
func (n *Notifier) FleetDestinations() []string {
	return n.queueNames(func(q queue) bool { return q.wantsFleet })
}

func (n *Notifier) queueNames(selected func(queue) bool) (names []string) {
	for _, q := range n.queues {
		if selected(q) {
			names = append(names, q.name)
		}
	}
	return names
}

// Serve delivers until the context ends. Each destination goes at its own speed.
func (n *Notifier) Serve(ctx context.Context) {
	defer n.client.CloseIdleConnections()
	var senders sync.WaitGroup
	for _, q := range n.queues {
		senders.Go(func() { n.deliverAll(ctx, q) })
	}
	n.pruneHourly(ctx)
	senders.Wait()
}

// pruneHourly deletes the messages of destinations that were renamed or removed, which no sender takes.
func (n *Notifier) pruneHourly(ctx context.Context) {
	for ctx.Err() == nil {
		deleted, err := n.store.PruneMessages(ctx, n.queueNames(func(queue) bool { return true }))
		if err != nil && ctx.Err() == nil {
			n.log.Warn("cannot prune the outbox; trying again in an hour", "error", err)
		} else if deleted > 0 {
			n.log.Warn("deleted messages for destinations that are no longer in the settings", "messages", deleted)
		}
		select {
		case <-time.After(time.Hour):
		case <-ctx.Done():
		}
	}
}
