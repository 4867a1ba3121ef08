package api

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

const sessionCookie = "saltproof_session"

// safeHeaders go on every answer, since a browser can be pointed at any of them.
func (s *Server) safeHeaders(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set(echo.HeaderContentSecurityPolicy, report.ContentSecurityPolicy())
		header.Set(echo.HeaderXContentTypeOptions, "nosniff")
		header.Set(echo.HeaderXFrameOptions, "DENY")
		header.Set(echo.HeaderCacheControl, "no-store")
		// A link's signature must not follow a click to the CI job. With no-referrer, browsers
		// would also hide the Origin that sameOrigin needs.
		header.Set(echo.HeaderReferrerPolicy, "same-origin")
		if s.overTLS(c) {
			header.Set(echo.HeaderStrictTransportSecurity, "max-age=31536000")
		}
		return next(c)
	}
}

func (s *Server) overTLS(c echo.Context) bool {
	return c.IsTLS() || strings.HasPrefix(s.url, "https://")
}

// sameOrigin keeps other sites from sending a form in a visitor's name.
func (s *Server) sameOrigin() echo.MiddlewareFunc {
	protection := http.NewCrossOriginProtection()
	if public, err := url.Parse(s.url); err == nil {
		// A proxy may rewrite Host. Without a public URL this fails, and only Host is trusted.
		_ = protection.AddTrustedOrigin(public.Scheme + "://" + public.Host)
	}
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if protection.Check(c.Request()) != nil {
				return refuse(http.StatusForbidden, "forbidden", "the form was sent from another site")
			}
			return next(c)
		}
	}
}

// frame gives the header bar of any page that answers this request.
func (s *Server) frame(c echo.Context) report.Frame {
	id := identity(c)
	if id.Via == "" { // the sign-in page and an unknown address admit nobody
		id, _ = s.openSession(c)
	}
	return report.Frame{Home: home(c), SignOut: id.Via == auth.ViaSession, Fleet: s.fleet != nil, Environment: s.environment}
}

func (s *Server) listPage(c echo.Context) error {
	filter, problems, err := readFilter(c, time.Now())
	if err != nil {
		return err
	}
	page := report.ListPage{
		Frame: s.frame(c), Caller: identity(c).Caller,
		Query: url.Values{}, Since: filter.Since, Until: filter.Until, Problems: problems,
	}
	for _, name := range listParams {
		page.Query.Set(name, c.QueryParam(name))
	}
	status := http.StatusOK
	switch {
	case len(problems) == 0:
		found, err := s.findRuns(c, filter)
		if err != nil {
			return err
		}
		page.Runs, page.Next = found.Runs, found.Next
	case fromBrowser(c):
		status = http.StatusBadRequest
		s.recordProblem(c, problemOf(problems[0]))
	default:
		return problems[0]
	}
	return s.send(c, status, htmlType, func(w io.Writer) error { return report.List(w, page) })
}

func (s *Server) runPage(c echo.Context) error {
	minion := c.QueryParam("minion")
	options := report.PageOptions{Frame: s.frame(c)}
	if identity(c).Via == auth.ViaLink {
		options.Query = url.Values{"sig": {c.QueryParam("sig")}}.Encode()
	}
	if key := c.QueryParam("output"); key != "" {
		return s.sendStored(c, http.StatusOK, format{file: "output?" + key, contentType: text.contentType, render: func(w io.Writer, run ci.Run, results ci.Results) error {
			return report.Output(w, run, results, minion, key)
		}})
	}
	// The query and the frame are in the name, since readers of one name share one body.
	name, id := fmt.Sprintf("page?%s %v", options.Query, options.Frame), identity(c)
	owner, _ := c.Get(ownerKey).(string)
	approves := !runStatus(c).Finished() && id.MayApprove(owner) == nil
	if !runStatus(c).Finished() { // and so is the caller, whom a waiting run's page names and for whom its form is signed
		name, options.Reader = fmt.Sprintf("%s %s %t", name, id.Caller, approves), id.Caller
	}
	page := format{file: name, contentType: htmlType, render: func(w io.Writer, run ci.Run, results ci.Results) error {
		if minion != "" {
			return report.MinionPage(w, run, results, minion, options)
		}
		if awaited, waits := run.Awaited(); waits && approves {
			options.FormToken = s.auth.FormToken(id, run.ID, awaited.Point)
		}
		return report.Page(w, run, results, options)
	}}
	return s.sendStored(c, http.StatusOK, page)
}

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
