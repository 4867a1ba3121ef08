package api

import (
	"io"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

func (s *Server) fleetPage(c echo.Context) error {
	page := report.FleetPage{
		Frame: s.frame(c), Summary: &report.FleetSummary{},
		Target: strings.TrimSpace(c.QueryParam("target")), Status: c.QueryParam("status"), StaleAfter: c.QueryParam("stale_after"),
	}
	target := page.Target
	if !strings.ContainsAny(target, "*?[,") { // people type a part of a name
		target = "*" + target + "*"
	}
	q, err := fleetQuery(c, target)
	if err != nil {
		return err
	}
	q.Status, q.After = "", "" // the page counts all, whichever it lists
	if err := s.eachMinion(c, q, func(m ci.FleetMinion) bool {
		page.Summary.Add(m)
		return true
	}); err != nil {
		return err
	}
	return s.send(c, http.StatusOK, htmlType, func(w io.Writer) error { return report.Fleet(w, page) })
}

func (s *Server) historyPage(c echo.Context) error {
	h, err := s.findHistory(c)
	if err != nil {
		return err
	}
	page := report.HistoryPage{Frame: s.frame(c), History: h, StaleAfter: c.QueryParam("stale_after")}
	return s.send(c, http.StatusOK, htmlType, func(w io.Writer) error { return report.History(w, page) })
}
