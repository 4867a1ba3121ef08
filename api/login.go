package api

import (
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci/report"
)

const sessionCookie = "saltproof_session"

func (s *Server) loginPage(c echo.Context) error {
	return s.loginForm(c, http.StatusOK, "", c.QueryParam("next"))
}

func (s *Server) loginForm(c echo.Context, status int, complaint, next string) error {
	page := report.SignInPage{Frame: s.frame(c), Problem: complaint, Next: safeNext(next)}
	return s.send(c, status, htmlType, func(w io.Writer) error { return report.SignIn(w, page) })
}

func (s *Server) login(c echo.Context) error {
	body, err := readBody(c)
	if err != nil {
		return err
	}
	form, _ := url.ParseQuery(string(body)) // what cannot be read is no token
	id, session, err := s.auth.SignIn(strings.TrimSpace(form.Get("token")))
	if err != nil {
		p, complaint := s.badToken(c, err), "That token belongs to no caller."
		if p.Status != http.StatusUnauthorized {
			if !fromBrowser(c) {
				return p
			}
			complaint += " Many wrong ones have come from this address; a right one still works."
		}
		s.recordProblem(c, p)
		return s.loginForm(c, p.Status, complaint, form.Get("next"))
	}
	c.Set(identityKey, id)
	s.audit(c, "login")
	s.setSession(c, session, int(auth.SessionLife.Seconds()))
	return c.Redirect(http.StatusSeeOther, home(c)+safeNext(form.Get("next")))
}

func (s *Server) logout(c echo.Context) error {
	s.setSession(c, "", -1)
	return c.Redirect(http.StatusSeeOther, "login")
}

// setSession names no path, so the cookie stays under whatever prefix a proxy serves us at.
func (s *Server) setSession(c echo.Context, value string, maxAge int) {
	c.SetCookie(&http.Cookie{
		Name: sessionCookie, Value: value, MaxAge: maxAge,
		HttpOnly: true, Secure: s.overTLS(c), SameSite: http.SameSiteLaxMode,
	})
}

func (s *Server) openSession(c echo.Context) (auth.Identity, bool) {
	cookie, err := c.Cookie(sessionCookie)
	if err != nil {
		return auth.Identity{}, false
	}
	return s.auth.OpenSession(cookie.Value)
}
