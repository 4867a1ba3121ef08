package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/fleet"
	"github.com/saltproof/saltproof/ci/store"
)

// Fleet is what the server needs of *fleet.Fleet.
type Fleet interface {
	Minions(ctx context.Context, q fleet.Query, take func(ci.FleetMinion) bool) error
	History(ctx context.Context, q store.HistoryQuery, staleAfter time.Duration) (ci.History, error)
	Dismiss(ctx context.Context, minion, sls, caller string) error
}

const (
	fleetPageSize    = 10_000
	failuresInPage   = 10_000
	historyPageSize  = 20
	mostHistoryLimit = 100
)

var (
	fleetParams   = []string{"status", "target", "stale_after", "cursor", "limit"}
	historyParams = []string{"stale_after", "cursor", "limit"}
	fleetStatuses = []string{string(ci.Failed), string(ci.Stale), string(ci.Passed)}
)

// requireFleet admits those who may see any of the fleet, if it is watched.
func (s *Server) requireFleet(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if s.fleet == nil {
			return refuse(http.StatusNotFound, "watch_off", "this service does not watch the fleet; start it with SALTPROOF_WATCH=true")
		}
		if err := identity(c).MaySeeFleet(); err != nil {
			return err
		}
		return next(c)
	}
}

type fleetList struct {
	Minions []ci.FleetMinion `json:"minions"`
	Next    string           `json:"next,omitempty"`
}

func (s *Server) listFleet(c echo.Context) error {
	q, err := fleetQuery(c, c.QueryParam("target"))
	if err != nil {
		return err
	}
	limit, err := readLimit(c, fleetPageSize, fleetPageSize)
	if err != nil {
		return err
	}
	page, failures := fleetList{Minions: []ci.FleetMinion{}}, 0
	if err := s.eachMinion(c, q, func(m ci.FleetMinion) bool {
		if n := len(page.Minions); n == limit || failures >= failuresInPage {
			page.Next = page.Minions[n-1].ID
			return false
		}
		m.Environment = s.environment
		page.Minions, failures = append(page.Minions, m), failures+len(m.Failures)
		return true
	}); err != nil {
		return err
	}
	return s.send(c, http.StatusOK, echo.MIMEApplicationJSON, func(w io.Writer) error { return json.NewEncoder(w).Encode(page) })
}

func (s *Server) eachMinion(c echo.Context, q fleet.Query, take func(ci.FleetMinion) bool) error {
	id := identity(c)
	return fleetProblem(s.fleet.Minions(c.Request().Context(), q, func(m ci.FleetMinion) bool { return take(minionFor(id, m)) }))
}

func fleetQuery(c echo.Context, target string) (q fleet.Query, err error) {
	status := c.QueryParam("status")
	if status != "" && !slices.Contains(fleetStatuses, status) {
		return q, invalid("status", "is not the status of a minion in the fleet; %s", suggestion(status, fleetStatuses))
	}
	globs, err := ci.FleetTarget(target)
	if err != nil {
		return q, invalid("target", "%v", err)
	}
	id, wanted := identity(c), ci.CompileGlobs(globs)
	q = fleet.Query{Status: ci.Status(status), After: c.QueryParam("cursor"), Wants: func(minion string) bool {
		return id.SeesMinion(minion) && (globs == nil || wanted.Match(minion))
	}}
	q.StaleAfter, err = staleAfter(c)
	return q, err
}

func staleAfter(c echo.Context) (time.Duration, error) {
	text := c.QueryParam("stale_after")
	if text == "" {
		return fleet.DefaultStaleAfter, nil
	}
	if days, ok := ci.ParseDays(text); ok && days > 0 {
		return days, nil
	}
	var limit ci.Duration
	if err := limit.UnmarshalText([]byte(text)); err != nil || limit == 0 {
		return 0, invalid("stale_after", `must be a duration above zero, such as "2h" or "7d"`)
	}
	return time.Duration(limit), nil
}

func (s *Server) history(c echo.Context) error {
	h, err := s.findHistory(c)
	if err != nil {
		return err
	}
	return s.send(c, http.StatusOK, echo.MIMEApplicationJSON, func(w io.Writer) error { return json.NewEncoder(w).Encode(h) })
}

func (s *Server) findHistory(c echo.Context) (h ci.History, err error) {
	id, q := identity(c), store.HistoryQuery{Cursor: c.QueryParam("cursor")}
	if q.Limit, err = readLimit(c, historyPageSize, mostHistoryLimit); err != nil {
		return h, err
	}
	limit, err := staleAfter(c)
	if err != nil {
		return h, err
	}
	if q.Minion, err = visibleMinion(c); err != nil {
		return h, err
	}
	if q.Caller, err = id.Lists(""); err != nil {
		return h, err
	}
	if h, err = s.fleet.History(c.Request().Context(), q, limit); err != nil {
		return h, fleetProblem(err)
	}
	h.FleetMinion = minionFor(id, h.FleetMinion)
	h.Environment = s.environment
	for i, entry := range h.Entries {
		if entry.Origin != ci.OriginRun && !id.ReadsFleet() {
			h.Entries[i] = ci.HistoryEntry{At: entry.At, Status: entry.Status, Reason: withoutText(entry.Reason), Origin: entry.Origin, DryRun: entry.DryRun, Counts: entry.Counts}
		}
	}
	return h, nil
}

func (s *Server) dismiss(c echo.Context) error {
	if err := identity(c).MayDismiss(); err != nil {
		return err
	}
	minion, err := visibleMinion(c)
	if err != nil {
		return err
	}
	sls := c.QueryParam("sls")
	if sls == "" {
		return invalid("sls", "must name one of the minion's failures")
	}
	if err := s.fleet.Dismiss(c.Request().Context(), minion, sls, identity(c).Caller); err != nil {
		return fleetProblem(err)
	}
	s.audit(c, "dismiss", "minion", minion, "sls", sls)
	return c.JSON(http.StatusOK, map[string]string{"status": "ok"})
}

// visibleMinion gives another team's minion the same answer as one that does not exist.
func visibleMinion(c echo.Context) (string, error) {
	minion := c.Param("minion")
	if c.Request().URL.RawPath != "" { // only then does Echo route by the path as it was sent
		minion, _ = url.PathUnescape(minion) // net/http has checked it
	}
	if !identity(c).SeesMinion(minion) {
		return "", fleetProblem(fleet.ErrNoMinion)
	}
	return minion, nil
}

// minionFor leaves out other people's results, unless the caller may read those.
func minionFor(id auth.Identity, m ci.FleetMinion) ci.FleetMinion {
	if m.Status == ci.Failed && !id.ReadsFleet() {
		m.Reason, m.Failures = withoutText(m.Reason), nil
	}
	return m
}

func withoutText(reason *ci.Reason) *ci.Reason {
	if reason == nil {
		return nil
	}
	return reason.Code.Because("The cause is shown to callers with allow.see_fleet.")
}

func fleetProblem(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fleet.ErrNoMinion):
		return refuse(http.StatusNotFound, "not_found", "the fleet has no such minion, or it is beyond the caller's allow.minions")
	case errors.Is(err, fleet.ErrNoFailure):
		return refuse(http.StatusNotFound, "not_found", "the minion has no failure in that SLS")
	case errors.Is(err, store.ErrBadCursor):
		return invalid("cursor", "must be the next of an earlier page")
	}
	return storeProblem(err)
}
