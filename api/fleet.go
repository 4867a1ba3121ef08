package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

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
	failuresInPage   = 10_000 // a page ends early once its minions have so many
	historyPageSize  = 20
	mostHistoryLimit = 100
)

var (
	fleetParams   = []string{"status", "target", "stale_after", "cursor", "limit"}
	historyParams = []string{"stale_after", "cursor", "limit"}
	fleetStatuses = []string{string(ci.Failed), string(ci.Stale), string(ci.Passed)}
)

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
		page.Minions = append(page.Minions, m)
		failures += len(m.Failures)
		return true
	}); err != nil {
		return err
	}
	return s.sendJSON(c, page)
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
	q.StaleAfter, err = readStaleAfter(c)
	return q, err
}

func readStaleAfter(c echo.Context) (time.Duration, error) {
	text := c.QueryParam("stale_after")
	if text == "" {
		return fleet.DefaultStaleAfter, nil
	}
	if days, ok := ci.ParseDays(text); ok && days > 0 {
		return days, nil
	}
	var d ci.Duration
	if err := d.UnmarshalText([]byte(text)); err != nil || d == 0 {
		return 0, invalid("stale_after", `must be a duration above zero, such as "2h" or "7d"`)
	}
	return time.Duration(d), nil
}

func (s *Server) history(c echo.Context) error {
	h, err := s.findHistory(c)
	if err != nil {
		return err
	}
	return s.sendJSON(c, h)
}

func (s *Server) findHistory(c echo.Context) (h ci.History, err error) {
	id, q := identity(c), store.HistoryQuery{Cursor: c.QueryParam("cursor")}
	if q.Limit, err = readLimit(c, historyPageSize, mostHistoryLimit); err != nil {
		return h, err
	}
	staleAfter, err := readStaleAfter(c)
	if err != nil {
		return h, err
	}
	if q.Minion, err = visibleMinion(c); err != nil {
		return h, err
	}
	if q.Caller, err = id.Lists(""); err != nil {
		return h, err
	}
	if h, err = s.fleet.History(c.Request().Context(), q, staleAfter); err != nil {
		return h, fleetProblem(err)
	}
	h.FleetMinion = minionFor(id, h.FleetMinion)
	h.Environment = s.environment
	for i, entry := range h.Entries {
		h.Entries[i] = entryFor(id, entry)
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

func fleetProblem(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fleet.ErrNoMinion):
		return refuse(http.StatusNotFound, "not_found", "the fleet has no such minion, or it is beyond the caller's allow.minions")
	case errors.Is(err, fleet.ErrNoFailure):
		return refuse(http.StatusNotFound, "not_found", "the minion has no failure in that SLS")
	case errors.Is(err, store.ErrBadCursor):
		return badCursor()
	}
	return storeProblem(err)
}
