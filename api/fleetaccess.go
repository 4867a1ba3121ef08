package api

import (
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/fleet"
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

// entryFor does the same for an entry of a minion's history.
func entryFor(id auth.Identity, e ci.HistoryEntry) ci.HistoryEntry {
	if e.Origin == ci.OriginRun || id.ReadsFleet() {
		return e
	}
	return ci.HistoryEntry{At: e.At, Status: e.Status, Reason: withoutText(e.Reason), Origin: e.Origin, DryRun: e.DryRun, Counts: e.Counts}
}

func withoutText(reason *ci.Reason) *ci.Reason {
	if reason == nil {
		return nil
	}
	return reason.Code.Because("The cause is shown to callers with allow.see_fleet.")
}
