package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/document"
	"github.com/saltproof/saltproof/ci/store"
)

// cancel is for a caller who may cancel the run and, while it waits for an approval, for one who may approve it.
func (s *Server) cancel(c echo.Context) error {
	owner := runOwner(c)
	refusal := identity(c).MayCancel(owner)
	if refusal != nil && identity(c).MayApprove(owner) != nil {
		return refusal
	}
	force, err := readForce(c)
	if err != nil {
		return err
	}
	if refusal == nil {
		err = s.requestCancel(c, owner, force)
	} else {
		err = s.turnDown(c) // force means nothing while no job is running
	}
	switch {
	case errors.Is(err, store.ErrNotAwaiting):
		p := problemOf(refusal)
		p.Detail += "; allow.approve cancels a run only while it waits for an approval"
		return p
	case err != nil:
		return err
	case runStatus(c).Finished(): // it was read first, so 200 means that this request came too late to matter
		return s.sendStored(c, http.StatusOK, runJSON)
	}
	return s.sendStored(c, http.StatusAccepted, runJSON)
}

func (s *Server) requestCancel(c echo.Context, owner string, force bool) error {
	// A CI job that is being killed may end before it reads the answer.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Request().Context()), readTimeout)
	defer cancel()
	if err := s.store.RequestCancel(ctx, runID(c), ci.Cancel{By: identity(c).Caller, Force: force}); err != nil {
		return storeProblem(err)
	}
	s.audit(c, "cancel", "owner", owner, "force", force, "status", runStatus(c))
	return nil
}

// readForce reads force from the query or the body.
func readForce(c echo.Context) (bool, error) {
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
