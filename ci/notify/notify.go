// Package notify tells Slack about runs that did not pass, and about the first pass after one.
//
// The store commits a row in its outbox with each verdict. This package only empties the outbox,
// so it can neither delay a verdict nor lose a message to a crash.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// Webhook is one Slack incoming webhook.
type Webhook struct {
	Name string   // stands for it in the outbox, the log and the metrics
	URL  string   // a secret
	Runs []string // globs on the names of the runs that it is sent; none means all runs
}

// Config is what a Notifier needs.
type Config struct {
	Store    *store.Store
	Webhooks []Webhook
	Link     func(ci.Run) string // the address of a run's page; nil, or "", for no link
	Log      *slog.Logger
	Metrics  prometheus.Registerer
}

// Notifier delivers the outbox.
type Notifier struct {
	store    *store.Store
	webhooks []Webhook
	link     func(ci.Run) string
	log      *slog.Logger
	attempts *prometheus.CounterVec
	client   *http.Client
	// pace is the time between two looks at the outbox, between two messages to one webhook (Slack
	// takes about one a second), and before the first retry.
	pace time.Duration
}

// New checks the webhooks. It sends nothing.
func New(config Config) (*Notifier, error) {
	n := &Notifier{
		store: config.Store, webhooks: config.Webhooks, link: config.Link, client: newClient(), pace: time.Second,
		log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)),
	}
	if n.link == nil {
		n.link = func(ci.Run) string { return "" }
	}
	for i, webhook := range n.webhooks {
		if err := webhook.check(n.webhooks[:i]); err != nil {
			return nil, fmt.Errorf("webhook %d for Slack: %w", i+1, err)
		}
	}
	n.attempts = promauto.With(config.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "saltproof_slack_messages_total",
		Help: "Attempts to deliver a Slack message, by outcome: sent, retried or dropped.",
	}, []string{"webhook", "outcome"})
	for _, webhook := range n.webhooks {
		for _, outcome := range []string{sent, retried, dropped} {
			n.attempts.WithLabelValues(webhook.Name, outcome) // so that the first one shows as an increase
		}
	}
	return n, nil
}

func (w Webhook) check(earlier []Webhook) error {
	if w.Name == "" || strings.Contains(w.Name, "://") {
		return errors.New("give it a short name, which stands for its secret URL in logs")
	}
	if slices.ContainsFunc(earlier, func(other Webhook) bool { return other.Name == w.Name }) {
		return fmt.Errorf("the name %q is taken: give each its own", w.Name)
	}
	if webURL(w.URL) == nil {
		return fmt.Errorf("the URL of %q is not an http:// or https:// address: copy it from Slack again", w.Name)
	}
	for _, glob := range w.Runs {
		if err := ci.CheckGlob(glob); err != nil && glob != "" { // the empty glob selects runs without a name
			return fmt.Errorf("%q in the runs of %q is not a glob: %w", glob, w.Name, err)
		}
	}
	return nil
}

// webURL gives nil unless the text is an http or https address.
func webURL(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil
	}
	return u
}

// Destinations names the webhooks that may get a message for a finished run. Whether a named pass
// is a recovery is looked up at delivery, so that the verdict does not wait for it.
func (n *Notifier) Destinations(run ci.Run) []string {
	if run.Status == ci.Passed && run.Request.Name == "" {
		return nil
	}
	var names []string
	for _, webhook := range n.webhooks {
		if len(webhook.Runs) == 0 || ci.Matches(webhook.Runs, run.Request.Name) {
			names = append(names, webhook.Name)
		}
	}
	return names
}

// Serve delivers until the context ends. Each webhook goes at its own speed.
func (n *Notifier) Serve(ctx context.Context) {
	defer n.client.CloseIdleConnections()
	var senders sync.WaitGroup
	for _, webhook := range n.webhooks {
		senders.Go(func() { n.deliverAll(ctx, webhook) })
	}
	<-ctx.Done()
	senders.Wait()
}
