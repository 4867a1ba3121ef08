// Package fleet judges every state run on Salt's event bus, whoever started it, and keeps where each
// minion stands.
//
// Read it in this order:
//
//   - watch.go is the one goroutine that reads the events, and events.go what it does with each.
//     progress.go is how far it has got. Where events were lost, catchup.go has jobcache.go read the returns.
//   - judge.go judges a return, and mask.go masks it. owner.go finds out whether a run of ours started it.
//   - standing.go changes a minion's standing, which is its failures and the time of its last result.
//   - read.go answers readers, once sync.go has made sure that all is up to date. status.go turns a
//     standing into passed, failed or stale.
//   - review.go keeps the gauges, and decides what is worth a notification.
package fleet

import (
	"cmp"
	"context"
	"log/slog"
	"regexp"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// DefaultStaleAfter is how long a result counts, unless a reader says otherwise.
const DefaultStaleAfter = 24 * time.Hour

// Config is what a Fleet works with.
type Config struct {
	Store    *store.Store
	Salt     *saltclient.Client
	Key      []byte           // keys the hashes of states and arguments, which may hold secrets
	Patterns []*regexp.Regexp // masked in every result
	Notify   []string         // the destinations to tell when minions fail and recover
	Log      *slog.Logger
	Metrics  prometheus.Registerer
}

// saltAPI is what is needed of a *saltclient.Client. The tests have another.
type saltAPI interface {
	Connected(ctx context.Context) error
	Publish(ctx context.Context, command saltclient.Command) ([]string, error)
	Run(ctx context.Context, function string, kwargs map[string]any) (wire.Return, error)
	JobInPages(ctx context.Context, jid string, take func([]wire.Return) error) (wire.Job, bool, error)
}

// subscription is the queue of events.
type subscription interface {
	Ready() <-chan struct{}
	Take() []wire.Event
	Close()
}

// Fleet watches one master while Serve runs, and answers for its minions.
type Fleet struct {
	config    Config
	store     store.Fleet
	salt      saltAPI
	subscribe func() subscription
	log       *slog.Logger
	metrics   metrics
	syncs     syncs
}

// New makes a Fleet, and registers its metrics.
func New(config Config) *Fleet {
	return &Fleet{
		config: config, store: config.Store.Fleet(), salt: config.Salt, subscribe: func() subscription { return config.Salt.Watch() },
		log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)), metrics: newMetrics(config.Metrics),
		syncs: syncs{wanted: make(chan struct{}, 1), next: newAttempt(), syncError: errNotYet},
	}
}

// Serve watches until ctx ends.
func (f *Fleet) Serve(ctx context.Context) {
	events := f.subscribe()
	defer events.Close()
	var workers sync.WaitGroup
	workers.Go(func() { f.syncAll(ctx) })
	workers.Go(func() { f.reviewAll(ctx) })
	newWatcher(f).watch(ctx, events)
	workers.Wait()
}

// pause reports whether the time has passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
