package api

import (
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metrics need no token, so no label holds anything that a caller chose.
type metrics struct {
	requests *prometheus.CounterVec
	duration *prometheus.HistogramVec
	open     prometheus.Gauge
	problems *prometheus.CounterVec
}

func newMetrics(registry prometheus.Registerer) metrics {
	with := promauto.With(registry)
	return metrics{
		requests: with.NewCounterVec(prometheus.CounterOpts{
			Name: "saltproof_http_requests_total", Help: "Requests ended. The status is dropped if the connection broke first.",
		}, []string{"method", "route", "status"}),
		duration: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "saltproof_http_request_duration_seconds", Help: "Time to answer, the wait for a run included.",
			Buckets: prometheus.ExponentialBuckets(0.005, 4, 11),
		}, []string{"method", "route"}),
		open: with.NewGauge(prometheus.GaugeOpts{
			Name: "saltproof_http_requests_open", Help: "Requests being answered, or waiting for a run.",
		}),
		problems: with.NewCounterVec(prometheus.CounterOpts{
			Name: "saltproof_http_problems_total", Help: "Refusals, by the problem's code.",
		}, []string{"code"}),
	}
}

// observe logs and counts each request by its route's pattern. The URL is never logged: it may
// hold a signature, or a token put in the wrong place.
func (s *Server) observe(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		start, status := time.Now(), "dropped"
		method, route := c.Request().Method, c.Path()
		if !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodPost}, method) {
			method = "other"
		}
		s.metrics.open.Inc()
		defer func() { // also when the connection is dropped by a panic
			took := time.Since(start)
			s.metrics.open.Dec()
			s.metrics.requests.WithLabelValues(method, route, status).Inc()
			s.metrics.duration.WithLabelValues(method, route).Observe(took.Seconds())
			level := slog.LevelInfo
			if route == "/healthz" || route == "/readyz" || route == "/metrics" {
				level = slog.LevelDebug
			}
			s.log.Log(c.Request().Context(), level, "request", "method", method, "route", route, "status", status,
				"ms", took.Milliseconds(), "caller", identity(c).Caller, "run", runID(c), "address", c.Request().RemoteAddr)
		}()

		writer := timedWriter{c.Response().Writer}
		c.Response().Writer = writer
		if err := next(c); err != nil {
			c.Error(err)
		}
		writer.startTimeout() // net/http has yet to send what it buffered
		status = strconv.Itoa(c.Response().Status)
		return nil
	}
}

// recordProblem audits what was refused to someone, and logs what went wrong in the service.
func (s *Server) recordProblem(c echo.Context, p *problem) {
	s.metrics.problems.WithLabelValues(p.Code).Inc()
	if p.Code == "no_route" || p.Code == "not_ready" || p.Code == "unfinished" {
		return
	}
	attrs := []any{"route", c.Path(), "status", p.Status, "code", p.Code}
	for _, pair := range [][2]string{{"rule", p.Rule}, {"note", p.note}} {
		if pair[1] != "" {
			attrs = append(attrs, pair[0], pair[1])
		}
	}
	if p.Status >= http.StatusInternalServerError {
		s.log.Error("request failed", attrs...)
	}
	s.audit(c, "refuse", attrs...)
}

// audit goes straight to the handler, so that no log level can turn it off.
func (s *Server) audit(c echo.Context, action string, attrs ...any) {
	record := slog.NewRecord(time.Now(), slog.LevelInfo, "audit", 0)
	record.Add("action", action, "identity", identity(c), "address", c.Request().RemoteAddr, "run", runID(c))
	record.Add(attrs...)
	_ = s.log.Handler().Handle(c.Request().Context(), record) // a failure of the log cannot be logged
}
