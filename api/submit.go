package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/api/internal/admit"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/document"
	"github.com/saltproof/saltproof/ci/mask"
)

func (s *Server) submit(c echo.Context) error {
	submission, err := s.readSubmission(c)
	if err != nil {
		return err
	}
	run, joined, err := s.gate.Submit(c.Request().Context(), submission)
	if errors.Is(err, admit.ErrInDoubt) {
		s.audit(c, "submit", "note", admit.ErrInDoubt.Error())
		return fmt.Errorf("%w: %w", errDrop, err)
	}
	if err != nil {
		return err
	}
	c.Set(runKey, run.ID)
	s.audit(c, "submit", "work", run.Request.Title(), "test", run.Request.Test, "joined", joined)

	header := c.Response().Header()
	header.Set(echo.HeaderLocation, s.baseURL(c)+"/v1/runs/"+run.ID)
	header.Set("Saltproof-Run-Token", s.auth.RunToken(identity(c), run.ID))
	if prefersAsync(c.Request().Header) {
		header.Set("Preference-Applied", "respond-async")
		err = s.sendRun(c, http.StatusAccepted, runJSON, run)
	} else {
		err = s.verdict(c)
	}
	if err != nil {
		// The run exists, and curl --retry would answer a 5xx by starting another.
		return fmt.Errorf("%w: %s", errDrop, problemOf(err).note)
	}
	return nil
}

// readSubmission reads a request and checks it against the caller's rules. It stores nothing.
func (s *Server) readSubmission(c echo.Context) (submission Submission, err error) {
	body, err := readBody(c)
	if err != nil {
		return submission, err
	}
	key, err := idempotencyKey(c.Request().Header)
	if err != nil {
		return submission, err
	}
	if body, err = document.JSON(body); err != nil {
		return submission, documentError(err)
	}
	req, err := ci.ParseRequest(body)
	if err != nil {
		return submission, err
	}
	if submission, err = s.gate.Check(c.Request().Context(), identity(c), req, key); err != nil {
		p := problemOf(err)
		return submission, p.withNote(mask.New(nil, req).Text(cmp.Or(p.note, p.Detail)))
	}
	return submission, nil
}
