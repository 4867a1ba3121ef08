package api

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
)

const probeTimeout = 5 * time.Second

func (s *Server) healthz(c echo.Context) error {
	return c.JSON(http.StatusOK, map[string]string{"status": "ok"})
}

// readiness is remembered for a moment, so that unauthenticated clients cannot use /readyz to load the master.
type readiness struct {
	mu    sync.Mutex
	until time.Time
	parts []string // those that are unavailable
}

// readyz says what is unavailable. Why is in the log, since anyone may ask.
func (s *Server) readyz(c echo.Context) error {
	if parts := s.unavailable(context.WithoutCancel(c.Request().Context())); len(parts) > 0 {
		return refuse(http.StatusServiceUnavailable, "not_ready", "unavailable: %s", strings.Join(parts, ", "))
	}
	return s.healthz(c)
}

func (s *Server) unavailable(ctx context.Context) []string {
	r := &s.readiness
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Now().Before(r.until) {
		return r.parts
	}
	r.parts = nil
	note := func(part string, err error) {
		if err != nil {
			s.log.Warn("not ready", "part", part, "error", err)
			r.parts = append(r.parts, part)
		}
	}
	note("database", s.ping(ctx))
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	note("salt-api", s.runner.Ready(ctx))
	r.until = time.Now().Add(time.Second)
	return r.parts
}

func (s *Server) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return s.store.Ping(ctx)
}
