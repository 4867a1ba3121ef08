// Package runner takes a run from queued to finished.
//
// It is the shell around the pure machines in its internal packages: it holds the leases, gives
// each run one loop, stores what the machine says and only then sends what it says. Before work is
// published its jid is stored, and whoever finds that jid later looks the job up and never sends it
// again. So any process can finish what another began. docs/architecture.md follows a run through it.
package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"regexp"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/machine"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/saltclient"
)

// Config is what a Runner works with.
type Config struct {
	Store    *store.Store
	Salt     *saltclient.Client
	Key      []byte                // encrypts what an unfinished run needs of its secrets
	Patterns []*regexp.Regexp      // masked in every run
	Notify   func(ci.Run) []string // the destinations to tell that a run has finished, or awaits an approval
	// Environment is a label, such as "production", that each new run is given.
	Environment string
	// StopSent, unless nil, is called whenever Salt has accepted the stop of a canceled run. It must not block.
	StopSent func(runID string)
	// Syndic says that the master has syndics. Without it, the master is asked for each job.
	Syndic bool
	// StateProgress says whether minions are asked for an event for each state, which slows them. If it is
	// nil they are asked unless the last job of the same work was so quick that this would matter.
	StateProgress *bool
	// UncertainWait is how long a job whose publish was not confirmed is looked for; 90s by default,
	// which outlasts salt-api's wait on a stalled master.
	UncertainWait time.Duration
	Log           *slog.Logger
	Metrics       prometheus.Registerer
}

// Runner carries out the runs whose lease this process holds.
type Runner struct {
	config   Config
	machines machine.Config
	store    runStore
	master   *master
	sealer   sealer

	finished *prometheus.CounterVec
	took     prometheus.Histogram
	active   prometheus.Gauge

	mu      sync.Mutex
	owned   map[string]*execution
	closing bool
	running sync.WaitGroup
}

// New makes a Runner. Its runs last only while Serve does.
func New(config Config) (*Runner, error) { return newRunner(config, config.Store, client{config.Salt}) }

func newRunner(config Config, runs runStore, salt saltAPI) (*Runner, error) {
	sealer, err := newSealer(config.Key)
	if err != nil {
		return nil, err
	}
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	metrics := promauto.With(config.Metrics)
	return &Runner{
		config: config, store: runs, master: newMaster(salt), sealer: sealer, owned: map[string]*execution{},
		machines: machine.Config{Patterns: config.Patterns, Syndics: config.Syndic, StateProgress: config.StateProgress, UncertainWait: cmp.Or(config.UncertainWait, 90*time.Second)},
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
	// Fleets does the same for the other requests around the work, by field.
	Fleets map[string][]string
	// PassedEarlier are the minions that a retry counts as passed. A retry must have a Fleet.
	PassedEarlier []string
	// NeedsApproval has the run wait before its start, whatever the request says.
	NeedsApproval bool
	// Push is the push that asks for the run, if one does, and Warnings are those that the run begins with.
	Push     *ci.Push
	Warnings []string
}

// Submit stores a run and starts it, or joins the run that the idempotency key started.
func (r *Runner) Submit(ctx context.Context, s Submission) (run ci.Run, joined bool, err error) {
	id, err := uuid.NewV7()
	if err != nil {
		return ci.Run{}, false, fmt.Errorf("making a run id: %w", err)
	}
	fresh := store.New{Key: s.IdempotencyKey, Run: ci.Run{
		ID: id.String(), Caller: s.Caller, CreatedAt: time.Now().UTC(), JIDs: []string{},
		Request:       mask.New(r.config.Patterns, s.Request).Request(s.Request),
		Outcome:       ci.Outcome{Status: ci.Queued, Minions: []ci.Minion{}, Steps: []ci.Step{}, Warnings: append([]string{}, s.Warnings...)},
		PassedEarlier: s.PassedEarlier, Push: s.Push, Environment: r.config.Environment,
	}}
	if s.NeedsApproval || s.Request.Approval == ci.ApproveStart {
		machine.AwaitApproval(&fresh.Run, ci.ApproveStart, fresh.Run.CreatedAt)
		if r.config.Notify != nil {
			fresh.Notify = r.config.Notify(fresh.Run)
		}
	}
	if fresh.Fingerprint, err = r.sealer.fingerprint(s.Request); err != nil {
		return ci.Run{}, false, err
	}
	order, err := json.Marshal(checkpoint.Order{Request: s.Request, Fleet: s.Fleet, FinallyFleet: s.FinallyFleet, Fleets: s.Fleets, PassedEarlier: s.PassedEarlier})
	if err != nil {
		return ci.Run{}, false, fmt.Errorf("encoding the request: %w", err)
	}
	fresh.Sealed = r.sealer.seal(fresh.Run.ID, order)
	// A caller who hangs up must not leave a commit in doubt.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	began := time.Now()
	run, lease, joined, err := r.store.Create(ctx, fresh)
	if err == nil && !joined {
		r.own(store.Claimed{Run: run, Lease: lease, Sealed: fresh.Sealed}, began)
	}
	return run, joined, err
}

// Ready reports whether salt-api takes our login and streams its events.
func (r *Runner) Ready(ctx context.Context) error { return r.master.api.Connected(ctx) }

func (r *Runner) noteFinished(run ci.Run, log *slog.Logger) {
	took := run.FinishedAt.Sub(run.CreatedAt)
	r.finished.WithLabelValues(string(run.Request.Kind), string(run.Status)).Inc()
	r.took.Observe(took.Seconds())
	var code ci.Code
	if run.Reason != nil {
		code = run.Reason.Code
	}
	log.Info("run finished", "status", run.Status, "reason", code, "minions", run.Summary.Total, "seconds", took.Seconds())
}
