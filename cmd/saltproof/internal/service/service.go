// Package service puts the parts of the service together, and runs them until it is told to stop.
package service

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/saltproof/saltproof"
	"github.com/saltproof/saltproof/api"
	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/fleet"
	"github.com/saltproof/saltproof/ci/notify"
	"github.com/saltproof/saltproof/ci/runner"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
	"github.com/saltproof/saltproof/saltclient"
)

// Service holds a port and a database. It touches no run until Serve.
type Service struct {
	settings    config.Service
	log         *slog.Logger
	certificate *certificate // nil for plain HTTP
	authority   *auth.Authority
	listener    net.Listener
	store       *store.Store
	salt        *saltclient.Client
	notifier    *notify.Notifier
	runner      *runner.Runner
	fleet       *fleet.Fleet // nil unless it is watched
	server      *api.Server
}

// Open does all of the start-up that can fail. It needs the database, and does not need Salt.
func Open(ctx context.Context, settings config.Service, log *slog.Logger) (*Service, error) {
	s := &Service{settings: settings, log: log}
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Service) open(ctx context.Context) error {
	settings := s.settings
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	key, err := settings.Key()
	if err != nil {
		return err
	}
	if s.authority, err = auth.New(auth.Config{Token: settings.Token, Callers: settings.Callers, Key: key}); err != nil {
		return err
	}
	if err := s.checkHooks(); err != nil {
		return err
	}
	if s.certificate, err = openCertificate(settings.TLSCertFile, settings.TLSKeyFile); err != nil {
		return err
	}
	if s.listener, err = net.Listen("tcp", settings.Listen); err != nil {
		return fmt.Errorf("%w; choose another address with SALTPROOF_LISTEN", err)
	}
	s.store, err = store.Open(ctx, store.Config{
		Database: settings.Database, Lease: settings.Lease, MaxUnfinished: settings.MaxUnfinished, Log: s.log,
	})
	if err != nil {
		return err
	}
	settings.Salt.Log, settings.Salt.Metrics = s.log, metrics
	if s.salt, err = saltclient.New(settings.Salt); err != nil {
		return err
	}
	publicURL := cmp.Or(settings.URL, s.Address())
	s.notifier, err = notify.New(notify.Config{
		Store: s.store, Webhooks: settings.Webhooks, Destinations: settings.Notifications, Statuses: settings.Statuses, Log: s.log, Metrics: metrics,
		Link: func(run ci.Run) string { return s.authority.Link(publicURL, run) },
		Page: func(run ci.Run) string { return publicURL + "/runs/" + run.ID },

		FleetPage: publicURL + "/fleet", Environment: settings.Environment,
	})
	if err != nil {
		return err
	}
	s.runner, err = runner.New(runner.Config{
		Store: s.store, Salt: s.salt, Key: key, Patterns: settings.MaskPatterns, Notify: s.notifier.Destinations,
		Syndic: settings.Syndic, StateProgress: settings.StateProgress, UncertainWait: settings.UncertainWait,
		Environment: settings.Environment, Log: s.log, Metrics: metrics,
	})
	if err != nil {
		return err
	}
	var watched api.Fleet
	if settings.Watch {
		s.fleet = fleet.New(fleet.Config{
			Store: s.store, Salt: s.salt, Key: key, Patterns: settings.MaskPatterns, Notify: s.notifier.FleetDestinations(), Log: s.log, Metrics: metrics,
		})
		watched = s.fleet
	}
	s.server = api.New(api.Config{
		Runner: s.runner, Store: s.store, Auth: s.authority, URL: settings.URL, OpenAPI: saltproof.OpenAPI, Log: s.log, Metrics: metrics,
		Patterns: settings.MaskPatterns, Hooks: settings.Hooks, Fleet: watched, Environment: settings.Environment,
	})
	return nil
}

// checkHooks finds at the start what would otherwise refuse every push.
func (s *Service) checkHooks() error {
	for _, hook := range s.settings.Hooks {
		id, err := s.authority.ForHook(hook.Caller)
		if err == nil {
			err = id.MaySubmit(hook.Request)
		}
		if err != nil {
			return fmt.Errorf("hook %q: %w", hook.Name, err)
		}
	}
	return nil
}

// Address is the URL of the port that the service listens on.
func (s *Service) Address() string {
	if s.certificate != nil {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Serve works until ctx ends, then hands its runs over to the next process.
func (s *Service) Serve(ctx context.Context) error {
	if s.certificate == nil && !s.listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		s.log.Warn("serving plain HTTP beyond this machine; tokens need TLS, here or in a proxy")
	}
	if s.settings.URL == "" && len(s.settings.Webhooks)+len(s.settings.Notifications)+len(s.settings.Statuses) > 0 {
		s.log.Warn("SALTPROOF_URL is not set, so links in notifications and in commit statuses lead to the listening address")
	}
	// The workers outlast the server, so that a run accepted at the last moment is handed over too.
	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	workers.Go(func() { s.runner.Serve(working) })
	workers.Go(func() { s.notifier.Serve(working) })
	workers.Go(func() { s.prune(working) })
	if s.fleet != nil {
		workers.Go(func() { s.fleet.Serve(working) })
	}
	return s.server.Serve(ctx, s.listener, s.certificate.tlsConfig())
}

// Reload takes on the callers and the TLS certificate of new settings. After an error, nothing
// has changed.
func (s *Service) Reload(settings config.Service) error {
	renewed, err := s.certificate.reread()
	if err == nil {
		err = s.authority.Reload(settings.Token, settings.Callers)
	}
	if err == nil && renewed != nil {
		s.certificate.current.Store(renewed)
	}
	return err
}

func (s *Service) prune(ctx context.Context) {
	if s.settings.Retention == 0 {
		return
	}
	timer := time.NewTicker(min(time.Hour, max(time.Second, s.settings.Retention)))
	defer timer.Stop()
	for {
		if n, err := s.store.Prune(ctx, s.settings.Retention); err != nil && ctx.Err() == nil {
			s.log.Error("old runs were not deleted", "error", err)
		} else if n > 0 {
			s.log.Info("old runs deleted", "runs", n)
		}
		if err := s.store.Fleet().Prune(ctx, s.settings.Retention); err != nil && ctx.Err() == nil {
			s.log.Error("the fleet's old history was not deleted", "error", err)
		}
		select {
		case <-timer.C:
		case <-ctx.Done():
			return
		}
	}
}

// Close lets go of whatever Open took. Call it after Serve has returned.
func (s *Service) Close() {
	if s.salt != nil {
		s.salt.Close()
	}
	if s.store != nil {
		s.store.Close()
	}
	if s.listener != nil {
		s.listener.Close()
	}
}
