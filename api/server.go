// Package api is the HTTP interface of saltproof: the routes of openapi.yaml, and the web pages.
package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/api/internal/admit"
	"github.com/saltproof/saltproof/api/internal/spool"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner"
	"github.com/saltproof/saltproof/ci/store"
)

// Submission is a request that has passed the caller's rules.
type Submission = runner.Submission

// Runner is what the server needs of *runner.Runner.
type Runner interface {
	Submit(context.Context, Submission) (run ci.Run, joined bool, err error)
	Resolve(context.Context, ci.Request) ([]string, error)
	Ping(context.Context, ci.Request) (up, down []string, err error)
	Ready(context.Context) error
}

// Store is what the server needs of *store.Store. Tests wrap one to make it fail.
type Store interface {
	Ping(context.Context) error
	Peek(ctx context.Context, id string) (caller string, status ci.Status, err error)
	Get(ctx context.Context, id string) (ci.Run, error)
	Results(ctx context.Context, id, minion string) ci.Results
	Events(ctx context.Context, id string, after int64) ([]ci.Event, error)
	List(context.Context, store.Filter) (runs []ci.Run, next string, err error)
	HasKey(ctx context.Context, caller, key string) (bool, error)
	RequestCancel(ctx context.Context, id string, cancel ci.Cancel) error
	Watch(id string) (changed <-chan struct{}, stop func())
}

// Config is what a server is made of.
type Config struct {
	Runner  Runner
	Store   Store
	Auth    *auth.Authority
	URL     string // where clients reach the service; if empty, links follow each request's Host
	OpenAPI []byte
	Log     *slog.Logger
	Metrics *prometheus.Registry
	// Patterns are the runner's. A retry is masked with them, to be compared with the stored run.
	Patterns []*regexp.Regexp
	Hooks    []Hook
	Fleet    Fleet // nil unless the fleet is watched
	// Environment is the runner's. The pages and the fleet's minions show it.
	Environment string
}

// Server answers HTTP.
type Server struct {
	runner  Runner
	store   Store
	gate    admit.Gate
	hooks   []Hook
	fleet   Fleet
	auth    *auth.Authority
	url     string
	log     *slog.Logger
	metrics metrics
	echo    *echo.Echo

	environment string

	feeds     feeds
	bodies    shared[any, *spool.Spool]
	readers   shared[string, *runReader]
	throttle  throttle
	readiness readiness
	pushes    sync.RWMutex // held for reading by each delivery that is being admitted
}

// New makes a server, and registers its metrics.
func New(config Config) *Server {
	registry := cmp.Or(config.Metrics, prometheus.NewRegistry())
	s := &Server{
		runner: config.Runner, store: config.Store, auth: config.Auth, hooks: config.Hooks, fleet: config.Fleet,
		gate:    admit.Gate{Runner: config.Runner, Store: config.Store, Patterns: config.Patterns},
		url:     strings.TrimRight(config.URL, "/"),
		log:     cmp.Or(config.Log, slog.New(slog.DiscardHandler)),
		metrics: newMetrics(registry),
		echo:    echo.New(),

		environment: config.Environment,
	}
	s.feeds = feeds{store: s.store, log: s.log}
	s.echo.HTTPErrorHandler = s.answerError
	s.echo.Use(s.observe, s.safeHeaders, dropTrailingSlash)
	s.routes(registry, config.OpenAPI)
	return s
}

// shutdownGrace lets answers that are being written finish. Waiting requests do not get it.
const shutdownGrace = 2 * time.Second

// Serve answers until ctx ends, then drops the connections that wait for a run, so that their
// clients try again elsewhere. A nil tlsConfig serves plain HTTP.
func (s *Server) Serve(ctx context.Context, listener net.Listener, tlsConfig *tls.Config) error {
	server := &http.Server{
		Handler:           s.echo,
		TLSConfig:         tlsConfig,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		// A WriteTimeout would cut long waits: see timedWriter.
	}
	stopped := make(chan error, 1)
	go func() {
		if tlsConfig != nil {
			stopped <- server.ServeTLS(listener, "", "")
			return
		}
		stopped <- server.Serve(listener)
	}()
	select {
	case err := <-stopped:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // its only error is about the listener, which Shutdown has closed
	}
	<-stopped
	// Wait for the pushes that are being admitted: a forge may never deliver them again.
	s.pushes.Lock()
	defer s.pushes.Unlock()
	return nil
}
