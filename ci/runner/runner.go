// Package runner takes a run from queued to finished.
//
// A run is a short plan of stages. Before a stage is published, its jid is stored; whoever finds
// that jid later looks the job up and never sends it again. Everything else can be worked out anew
// from the stored results, so any process can finish what another began.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"regexp"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/saltclient"
)

// What all the runs of one process together may ask of the master. With more runs waiting, a dead
// minion is found later, never wrongly.
const (
	probesPerSecond = 10
	lookupsAtOnce   = 2
)

// Config is what a Runner works with.
type Config struct {
	Store    *store.Store
	Salt     *saltclient.Client
	Key      []byte                // encrypts what an unfinished run needs of its secrets
	Patterns []*regexp.Regexp      // masked in every run
	Notify   func(ci.Run) []string // the webhooks to tell about a finished run
	// Syndic says that the master does not know all its minions, so that no list of its is whole.
	Syndic bool
	// UncertainWait is how long a job whose publish was not confirmed is looked for; 90s by default,
	// which outlasts salt-api's wait on a stalled master.
	UncertainWait time.Duration
	Log           *slog.Logger
	Metrics       prometheus.Registerer
}

// Runner carries out the runs whose lease this process holds.
type Runner struct {
	config  Config
	store   *store.Store
	salt    *saltclient.Client
	sealer  sealer
	probes  *rate.Limiter
	lookups chan struct{}
	sending *semaphore.Weighted // one for each ticket not yet spent; a shutdown takes all

	finished *prometheus.CounterVec
	took     prometheus.Histogram
	active   prometheus.Gauge

	mu      sync.Mutex
	owned   map[string]*execution
	closing bool
	running sync.WaitGroup
}

// New makes a Runner. Its runs last only while Serve does.
func New(config Config) (*Runner, error) {
	sealer, err := newSealer(config.Key)
	if err != nil {
		return nil, err
	}
	config.UncertainWait = cmp.Or(config.UncertainWait, 90*time.Second)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	metrics := promauto.With(config.Metrics)
	return &Runner{
		config: config, store: config.Store, salt: config.Salt, sealer: sealer, owned: map[string]*execution{},
		probes: rate.NewLimiter(probesPerSecond, probesPerSecond), lookups: make(chan struct{}, lookupsAtOnce),
		sending: semaphore.NewWeighted(math.MaxInt64),
		finished: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "saltproof_runs_finished_total", Help: "Runs that this process finished.",
		}, []string{"kind", "status"}),
		took: metrics.NewHistogram(prometheus.HistogramOpts{
			Name: "saltproof_run_duration_seconds", Help: "Time from a run's submission to its verdict.",
			Buckets: prometheus.ExponentialBuckets(0.5, 3, 10),
		}),
		active: metrics.NewGauge(prometheus.GaugeOpts{Name: "saltproof_runs_active", Help: "Unfinished runs that this process owns."}),
	}, nil
}

// Submission is a request that its caller may make.
type Submission struct {
	Request                ci.Request
	Caller, IdempotencyKey string
	// Fleet, unless nil, pins the work to exactly these minions, and FinallyFleet its finally.
	Fleet, FinallyFleet []string
}

// order is what a run's owner needs, secrets and all. It is stored sealed.
type order struct {
	Request             ci.Request
	Fleet, FinallyFleet []string
}

// Submit stores a run and starts it, or joins the run that the idempotency key started.
func (r *Runner) Submit(ctx context.Context, s Submission) (run ci.Run, joined bool, err error) {
	id, err := uuid.NewV7()
	if err != nil {
		return ci.Run{}, false, fmt.Errorf("making a run id: %w", err)
	}
	fresh := store.New{Key: s.IdempotencyKey, Run: ci.Run{
		ID: id.String(), Caller: s.Caller, CreatedAt: time.Now().UTC(), JIDs: []string{},
		Request: mask.New(r.config.Patterns, s.Request).Request(s.Request),
		Outcome: ci.Outcome{Status: ci.Queued, Minions: []ci.Minion{}, Steps: []ci.Step{}, Warnings: []string{}},
	}}
	if fresh.Fingerprint, err = r.sealer.fingerprint(s.Request); err != nil {
		return ci.Run{}, false, err
	}
	if fresh.Sealed, err = r.sealer.seal(fresh.Run.ID, order{s.Request, s.Fleet, s.FinallyFleet}); err != nil {
		return ci.Run{}, false, err
	}
	// A caller who hangs up must not leave a commit in doubt.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	run, lease, joined, err := r.store.Create(ctx, fresh)
	if err == nil && !joined {
		r.own(store.Claimed{Run: run, Lease: lease, Sealed: fresh.Sealed})
	}
	return run, joined, err
}

// Ready reports whether salt-api takes our login and streams its events.
func (r *Runner) Ready(ctx context.Context) error { return r.salt.Connected(ctx) }
