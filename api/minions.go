package api

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/ci"
)

// minions pings a target. Minions beyond a caller's limit are left out of the answer.
func (s *Server) minions(c echo.Context) error {
	fields := map[string]string{"kind": string(ci.KindFunction), "function": "test.ping"}
	for name := range c.QueryParams() {
		fields[name] = c.QueryParam(name)
	}
	body, _ := json.Marshal(fields) // strings always encode
	req, err := ci.ParseRequest(body)
	if err != nil {
		return err
	}
	ctx, id := c.Request().Context(), identity(c)
	if err := id.MayPing(req); err != nil {
		return err
	}
	if id.Limited() {
		minions, err := s.runner.Resolve(ctx, req)
		if err != nil {
			return saltProblem(err)
		}
		minions = slices.DeleteFunc(minions, func(minion string) bool { return !id.Reaches(minion) })
		req.Target, req.TargetType = strings.Join(minions, ","), "list"
	}
	var up, down []string
	if req.Target != "" {
		if up, down, err = s.runner.Ping(ctx, req); err != nil {
			return saltProblem(err)
		}
	}
	return c.JSON(http.StatusOK, map[string][]string{"up": orEmpty(up), "down": orEmpty(down)})
}
