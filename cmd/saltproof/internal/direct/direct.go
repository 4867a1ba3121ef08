// Package direct runs the service's engine inside the client, for one run, on a store in memory.
package direct

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
	"github.com/saltproof/saltproof/saltclient"
)

// caller is the name under which the run is submitted and canceled.
const caller = "saltproof run --direct"

// lease outlasts any run. Nobody can take the run over, and a client that was suspended must still own it.
const lease = 365 * 24 * time.Hour

// readsPerSecond keeps a run that saves without pause from being read after every save.
const readsPerSecond = 100

// Engine is a runner with its store and its connection to Salt. It listens on no port.
type Engine struct {
	settings config.Direct
	store    *store.Store
	salt     *saltclient.Client
	runner   *runner.Runner

	stopSent atomic.Bool
	end      context.CancelFunc
	workers  sync.WaitGroup
}

// Open begins to log in, and starts no work.
func Open(settings config.Direct, log *slog.Logger) (*Engine, error) {
	settings.Salt.Log = log
	salt, err := saltclient.New(settings.Salt)
	if err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(context.Background())
	e := &Engine{settings: settings, salt: salt, end: end}
	// The login overlaps the making of the store. If it fails, the run reports that.
	e.workers.Go(func() { _ = salt.Connected(ctx) })
	if e.store, err = store.Open(ctx, store.Config{InMemory: true, Lease: lease, Log: log}); err == nil {
		e.runner, err = runner.New(runner.Config{
			Store: e.store, Salt: salt, Key: []byte(rand.Text()), Patterns: settings.MaskPatterns,
			Syndic: settings.Syndic, UncertainWait: settings.UncertainWait, Log: log,
			Environment: settings.Environment, StateProgress: settings.StateProgress,
			StopSent: func(string) { e.stopSent.Store(true) },
		})
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	e.workers.Go(func() { e.runner.Serve(ctx) })
	return e, nil
}

// Close abandons a run that has not finished. Its work goes on in Salt.
func (e *Engine) Close() {
	e.end()
	e.workers.Wait()
	e.salt.Close()
	if e.store != nil {
		e.store.Close()
	}
}

// Submit starts the run.
func (e *Engine) Submit(ctx context.Context, req ci.Request) (ci.Run, error) {
	run, _, err := e.runner.Submit(ctx, runner.Submission{Request: req, Caller: caller})
	run.Direct = true
	return run, err
}

// Get gives the run as it stands.
func (e *Engine) Get(ctx context.Context, id string) (ci.Run, error) {
	run, err := e.store.Get(ctx, id)
	run.Direct = true
	if run.Reason != nil {
		run.Reason.Message = e.settings.NameSettings(run.Reason.Message)
	}
	return run, err
}

// Results reads the run's results.
func (e *Engine) Results(ctx context.Context, id string) ci.Results {
	return e.store.Results(ctx, id, "")
}

// Cancel has the run stop after the current state or step. It does not wait for Salt.
func (e *Engine) Cancel(ctx context.Context, id string) error {
	return e.store.RequestCancel(ctx, id, ci.Cancel{By: caller})
}

// StopSent reports whether Salt has accepted the stop that follows a Cancel.
func (e *Engine) StopSent() bool { return e.stopSent.Load() }

// Wait gives the run once it has finished.
func (e *Engine) Wait(ctx context.Context, id string) (ci.Run, error) {
	if err := e.watch(ctx, id, func() error { return nil }); err != nil {
		return ci.Run{}, err
	}
	return e.Get(ctx, id)
}

// Follow shows each event of the run once and in order, until the run ends or ctx does.
func (e *Engine) Follow(ctx context.Context, id string, show func(ci.Event)) error {
	var last int64
	return e.watch(ctx, id, func() error {
		events, err := e.store.Events(ctx, id, last)
		for _, event := range events {
			last = event.Seq
			show(event)
		}
		return err
	})
}

// watch calls read after each change of the run. The status is read first, so the last call misses nothing.
func (e *Engine) watch(ctx context.Context, id string, read func() error) error {
	changed, stop := e.store.Watch(id)
	defer stop()
	for reads := rate.NewLimiter(readsPerSecond, readsPerSecond); ; {
		_, status, err := e.store.Peek(ctx, id)
		if err == nil {
			err = read()
		}
		if err != nil || status.Finished() {
			return err
		}
		time.Sleep(reads.Reserve().Delay())
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
