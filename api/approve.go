package api

import (
	"bytes"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/ci"
)

func (s *Server) approve(c echo.Context) error {
	point := ci.ApprovalPoint(c.QueryParam("point"))
	if c.QueryParams().Has("point") && point != ci.ApproveStart && point != ci.ApproveCanary {
		return invalid("point", "must be start or canary")
	}
	body, err := readBody(c)
	if err != nil {
		return err
	}
	// A point in the body, were it passed over, would approve whichever one is awaited.
	if body = bytes.Join(bytes.Fields(body), nil); len(body) > 0 && string(body) != "{}" {
		return invalid("", "must be empty; to name the point, add ?point=start or ?point=canary")
	}
	shown, err := s.giveApproval(c, point)
	switch {
	case err != nil:
		return err
	case shown:
		return s.sendStored(c, http.StatusOK, runJSON)
	}
	return s.sendStored(c, http.StatusAccepted, runJSON)
}

// approveByForm takes the form on a run's page.
func (s *Server) approveByForm(c echo.Context) error {
	point, err := s.readForm(c)
	if err != nil {
		return err
	}
	if _, err := s.giveApproval(c, point); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, "../"+runID(c))
}

// turnDownByForm takes the same form, sent by its other button.
func (s *Server) turnDownByForm(c echo.Context) error {
	if _, err := s.readForm(c); err != nil {
		return err
	}
	if err := s.turnDown(c); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, "../"+runID(c))
}

const noteBadForm = "bad form token"

// readForm gives the point for which the form on a run's page was signed.
func (s *Server) readForm(c echo.Context) (ci.ApprovalPoint, error) {
	body, err := readBody(c)
	if err != nil {
		return "", err
	}
	form, _ := url.ParseQuery(string(body)) // what cannot be read has no token
	point := ci.ApprovalPoint(form.Get("point"))
	if !s.auth.CheckForm(form.Get("form_token"), identity(c), runID(c), point) {
		return "", refuse(http.StatusForbidden, "forbidden", "the form is not from this run's page, or has expired; open the page again").withNote(noteBadForm)
	}
	return point, nil
}

func (s *Server) giveApproval(c echo.Context, point ci.ApprovalPoint) (shown bool, err error) {
	approval, err := s.gate.Approve(c.Request().Context(), identity(c), runID(c), point)
	if approval.MayCount {
		s.audit(c, "approve", "owner", c.Get(ownerKey), "point", approval.Point, "confirmed", approval.Shown)
	}
	return approval.Shown, err
}

// turnDown cancels a run by the right to approve it. To do so again is no error.
func (s *Server) turnDown(c echo.Context) error {
	if runStatus(c) == ci.Canceled {
		return nil
	}
	owner, _ := c.Get(ownerKey).(string)
	point, err := s.gate.TurnDown(c.Request().Context(), identity(c), runID(c), owner)
	if err == nil && point != "" {
		s.audit(c, "cancel", "owner", owner, "force", false, "status", runStatus(c), "point", point)
	}
	return err
}
