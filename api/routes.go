package api

import (
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// routes says, for each route, who may call it and which query parameters it takes.
func (s *Server) routes(registry *prometheus.Registry, contract []byte) {
	e := s.echo

	e.POST("/v1/runs", s.submit, s.requireToken, params())
	e.GET("/v1/runs", s.listRuns, s.requireToken, params(listParams...))
	e.GET("/v1/runs/:id", s.getRun, s.requireToken, params("wait"), s.requireVisibleRun)
	e.GET("/v1/runs/:id/verdict", s.verdict, s.requireToken, params(), s.requireVisibleRun)
	e.GET("/v1/runs/:id/events", s.events, s.requireToken, params("states"), s.requireVisibleRun)
	e.POST("/v1/runs/:id/cancel", s.cancel, s.requireToken, params("force"), s.requireVisibleRun)
	e.POST("/v1/runs/:id/approve", s.approve, s.requireToken, params("point"), s.requireVisibleRun)
	e.POST("/v1/hooks/:name", s.push, params()) // the signature is its token
	e.GET("/v1/environment", s.getEnvironment, params())
	e.GET("/v1/minions", s.minions, s.requireToken, params("target", "target_type"))
	e.GET("/v1/fleet", s.listFleet, s.requireToken, params(fleetParams...), s.requireFleet)
	e.GET("/v1/fleet/:minion", s.history, s.requireToken, params(historyParams...), s.requireFleet)
	e.POST("/v1/fleet/:minion/dismiss", s.dismiss, s.requireToken, params("sls"), s.requireFleet)

	e.GET("/", s.listPage, s.requireReader, params(listParams...))
	e.GET("/fleet", s.fleetPage, s.requireReader, params(fleetParams...), s.requireFleet)
	e.GET("/fleet/:minion", s.historyPage, s.requireReader, params(historyParams...), s.requireFleet)
	e.GET("/login", s.loginPage)
	e.POST("/login", s.login, s.sameOrigin(), params())
	e.POST("/logout", s.logout, s.sameOrigin(), params())
	e.GET("/runs/:id", s.runPage, s.requireReader, params("sig", "minion", "output"), s.requireVisibleRun)
	e.POST("/runs/:id/approve", s.approveByForm, s.sameOrigin(), s.requireReaderOrRefuse, params(), s.requireVisibleRun)
	e.POST("/runs/:id/cancel", s.turnDownByForm, s.sameOrigin(), s.requireReaderOrRefuse, params(), s.requireVisibleRun)
	e.GET("/runs/:id/events", s.events, s.requireReaderOrRefuse, params("sig", "states"), s.requireVisibleRun)

	for _, f := range formats {
		e.GET("/v1/runs/:id/"+f.file, s.download(f), s.requireToken, params(f.params...), s.requireVisibleRun)
		e.GET("/runs/:id/"+f.file, s.download(f), s.requireReaderOrRefuse, params(append([]string{"sig"}, f.params...)...), s.requireVisibleRun)
	}

	probes := []string{http.MethodGet, http.MethodHead}
	e.Match(probes, "/healthz", s.healthz, params())
	e.Match(probes, "/readyz", s.readyz, params())
	e.GET("/metrics", echo.WrapHandler(promhttp.HandlerFor(registry, promhttp.HandlerOpts{})), params())
	e.GET("/openapi.yaml", func(c echo.Context) error { return c.Blob(http.StatusOK, "application/yaml", contract) }, params())
}
