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
	// If a point in the body were ignored, the request would approve whichever point is awaited.
	withoutBlanks := string(bytes.Join(bytes.Fields(body), nil))
	if withoutBlanks != "" && withoutBlanks != "{}" {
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
	point, err := s.readApprovalForm(c)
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
	if _, err := s.readApprovalForm(c); err != nil {
		return err
	}
	if err := s.turnDown(c); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, "../"+runID(c))
}

const noteBadForm = "bad form token"

// readApprovalForm gives the point for which the form on a run's page was signed.
func (s *Server) readApprovalForm(c echo.Context) (ci.ApprovalPoint, error) {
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

// giveApproval reports whether the stored run already shows the approval.
func (s *Server) giveApproval(c echo.Context, point ci.ApprovalPoint) (shown bool, err error) {
	approval, err := s.gate.Approve(c.Request().Context(), identity(c), runID(c), point)
	if approval.MayCount {
		s.audit(c, "approve", "owner", runOwner(c), "point", approval.Point, "confirmed", approval.Shown)
	}
	return approval.Shown, err
}

// turnDown cancels a run by the right to approve it. To do so again is no error.
func (s *Server) turnDown(c echo.Context) error {
	if runStatus(c) == ci.Canceled {
		return nil
	}
	owner := runOwner(c)
	point, err := s.gate.TurnDown(c.Request().Context(), identity(c), runID(c), owner)
	if err == nil && point != "" {
		s.audit(c, "cancel", "owner", owner, "force", false, "status", runStatus(c), "point", point)
	}
	return err
}
