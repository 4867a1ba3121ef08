package api

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

// frame gives the header bar of any page that answers this request.
func (s *Server) frame(c echo.Context) report.Frame {
	id := identity(c)
	if id.Via == "" { // the sign-in page and an unknown address admit nobody
		id, _ = s.openSession(c)
	}
	return report.Frame{Home: home(c), SignOut: id.Via == auth.ViaSession, Fleet: s.fleet != nil, Environment: s.environment}
}

func (s *Server) listPage(c echo.Context) error {
	filter, problems, err := readFilter(c, time.Now())
	if err != nil {
		return err
	}
	page := report.ListPage{
		Frame: s.frame(c), Caller: identity(c).Caller,
		Query: url.Values{}, Since: filter.Since, Until: filter.Until, Problems: problems,
	}
	for _, name := range listParams {
		page.Query.Set(name, c.QueryParam(name))
	}
	status := http.StatusOK
	switch {
	case len(problems) == 0:
		found, err := s.findRuns(c, filter)
		if err != nil {
			return err
		}
		page.Runs, page.Next = found.Runs, found.Next
	case fromBrowser(c):
		status = http.StatusBadRequest
		s.recordProblem(c, problemOf(problems[0]))
	default:
		return problems[0]
	}
	return s.send(c, status, htmlType, func(w io.Writer) error { return report.List(w, page) })
}

func (s *Server) runPage(c echo.Context) error {
	minion := c.QueryParam("minion")
	options := report.PageOptions{Frame: s.frame(c)}
	if identity(c).Via == auth.ViaLink {
		options.Query = url.Values{"sig": {c.QueryParam("sig")}}.Encode()
	}
	if key := c.QueryParam("output"); key != "" {
		return s.sendStored(c, http.StatusOK, format{file: "output?" + key, contentType: text.contentType, render: func(w io.Writer, run ci.Run, results ci.Results) error {
			return report.Output(w, run, results, minion, key)
		}})
	}
	// Readers of one name share one body, so the name holds all that differs between their pages.
	name := fmt.Sprintf("page?%s %v", options.Query, options.Frame)
	id, approves := identity(c), false
	if !runStatus(c).Finished() {
		// A waiting run's page names its reader, and its form is signed for that reader.
		options.Reader = id.Caller
		approves = id.MayApprove(runOwner(c)) == nil
		name += fmt.Sprintf(" %s %t", id.Caller, approves)
	}
	page := format{file: name, contentType: htmlType, render: func(w io.Writer, run ci.Run, results ci.Results) error {
		if minion != "" {
			return report.MinionPage(w, run, results, minion, options)
		}
		if awaited, waits := run.Awaited(); waits && approves {
			options.FormToken = s.auth.FormToken(id, run.ID, awaited.Point)
		}
		return report.Page(w, run, results, options)
	}}
	return s.sendStored(c, http.StatusOK, page)
}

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
