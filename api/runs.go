package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

func (s *Server) getRun(c echo.Context) error {
	var wait ci.Duration
	if c.QueryParams().Has("wait") {
		if err := wait.UnmarshalText([]byte(c.QueryParam("wait"))); err != nil {
			return invalid("wait", "%v", err)
		}
	}
	if wait > 0 {
		limited, cancel := context.WithTimeout(c.Request().Context(), time.Duration(wait))
		defer cancel()
		if run, err := s.feeds.await(limited, runID(c)); err == nil {
			return s.sendRun(c, http.StatusOK, runJSON, run)
		}
		if err := c.Request().Context().Err(); err != nil {
			return err
		}
	}
	return s.sendStored(c, http.StatusOK, runJSON)
}

// verdict answers 424 for all but a pass: curl --fail fails on it, and curl --retry does not repeat it.
func (s *Server) verdict(c echo.Context) error {
	run, err := s.feeds.await(c.Request().Context(), runID(c))
	if err != nil {
		return storeProblem(err)
	}
	status := http.StatusFailedDependency
	if run.Status == ci.Passed {
		status = http.StatusOK
	}
	return s.sendRun(c, status, preferredFormat(c.Request().Header), run)
}

func (s *Server) download(f format) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !runStatus(c).Finished() {
			return refuse(http.StatusConflict, "unfinished", "the run is still %s; wait for it at /v1/runs/%s/verdict", runStatus(c), runID(c))
		}
		return s.sendStored(c, http.StatusOK, f)
	}
}

type runList struct {
	Runs []ci.Run `json:"runs"`
	Next string   `json:"next,omitempty"`
}

func (s *Server) listRuns(c echo.Context) error {
	filter, problems, err := readFilter(c, time.Now())
	if err != nil {
		return err
	}
	if len(problems) > 0 {
		return problems[0]
	}
	page, err := s.findRuns(c, filter)
	if err != nil {
		return err
	}
	for i, run := range page.Runs {
		page.Runs[i] = s.withLinks(s.baseURL(c), run)
	}
	return s.sendJSON(c, page)
}

func (s *Server) findRuns(c echo.Context, filter store.Filter) (runList, error) {
	runs, next, err := s.store.List(c.Request().Context(), filter)
	if errors.Is(err, store.ErrBadCursor) {
		return runList{}, badCursor()
	}
	if err != nil {
		return runList{}, storeProblem(err)
	}
	return runList{orEmpty(runs), next}, nil
}
