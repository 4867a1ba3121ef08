package api

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/document"
)

func (s *Server) cancel(c echo.Context) error {
	owner, _ := c.Get(ownerKey).(string)
	if err := identity(c).MayCancel(owner); err != nil {
		return err
	}
	force, err := forced(c)
	if err != nil {
		return err
	}
	// A CI job that is being killed may end before it reads the answer.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Request().Context()), readTimeout)
	defer cancel()
	if err := s.store.RequestCancel(ctx, runID(c), ci.Cancel{By: identity(c).Caller, Force: force}); err != nil {
		return storeProblem(err)
	}
	// The status was read first, so 200 means that this request came too late to matter.
	s.audit(c, "cancel", "owner", owner, "force", force, "status", runStatus(c))
	if runStatus(c).Finished() {
		return s.sendStored(c, http.StatusOK, runJSON)
	}
	return s.sendStored(c, http.StatusAccepted, runJSON)
}

// forced reads force from the query or the body.
func forced(c echo.Context) (bool, error) {
	given := c.QueryParams()["force"]
	body, err := readBody(c)
	if err != nil {
		return false, err
	}
	if len(bytes.TrimSpace(body)) > 0 {
		if body, err = document.JSON(body); err != nil {
			return false, documentError(err)
		}
		var fields map[string]json.RawMessage
		if json.Unmarshal(body, &fields) != nil {
			return false, invalid("", `must be empty, or an object such as {"force": true}`)
		}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if name != "force" {
				return false, invalid(name, "is not a field of a cancel; %s", suggestion(name, []string{"force"}))
			}
			given = append(given, string(fields[name]))
		}
	}
	switch {
	case len(given) == 0:
		return false, nil
	case len(given) > 1:
		return false, invalid("force", "is given both in the query and in the body")
	case given[0] != "true" && given[0] != "false":
		return false, invalid("force", "must be true or false")
	}
	return given[0] == "true", nil
}
