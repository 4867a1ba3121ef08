package api

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
)

// What the middleware leaves in a request's context.
const (
	identityKey = "identity"
	ownerKey    = "owner"
	pageKey     = "page"
	runKey      = "run"
	statusKey   = "status"
)

func identity(c echo.Context) auth.Identity {
	id, _ := c.Get(identityKey).(auth.Identity)
	return id
}

// runID is the run that a request is about, if any. It is always safe to log.
func runID(c echo.Context) string {
	id, _ := c.Get(runKey).(string)
	return id
}

// runOwner is the caller who asked for the run.
func runOwner(c echo.Context) string {
	owner, _ := c.Get(ownerKey).(string)
	return owner
}

// runStatus is where the run stood when the request was admitted.
func runStatus(c echo.Context) ci.Status {
	status, _ := c.Get(statusKey).(ci.Status)
	return status
}

// requireToken admits tokens and nothing else, so no cookie or link ever reaches a route under /v1.
func (s *Server) requireToken(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		words := strings.Fields(strings.Join(c.Request().Header.Values(echo.HeaderAuthorization), " "))
		if len(words) != 2 || !strings.EqualFold(words[0], "Bearer") {
			return refuse(http.StatusUnauthorized, "unauthorized", "send one header `Authorization: Bearer TOKEN`; is the token's variable set?").withNote("no token")
		}
		id, err := s.auth.Authenticate(c.Request().Context(), words[1])
		if issuer, ok := errors.AsType[*auth.IssuerError](err); ok {
			return refuse(http.StatusServiceUnavailable, "issuer_unavailable", "the id token cannot be checked while its issuer is unreachable; try again").withNote(issuer.Error())
		}
		if err != nil {
			return s.badToken(c, err)
		}
		c.Set(identityKey, id)
		return next(c)
	}
}

// badToken comes only after a token has failed, so a good caller is never throttled, even
// one behind the same proxy as someone who guesses tokens.
func (s *Server) badToken(c echo.Context, cause error) *problem {
	if !s.throttle.countBadToken(c.Request().RemoteAddr, time.Now()) {
		return refuse(http.StatusUnauthorized, "unauthorized", "%v", cause).withNote(cause.Error())
	}
	pause(c.Request().Context(), throttleDelay)
	return refuse(http.StatusTooManyRequests, "too_many_bad_tokens", "too many bad tokens came from this address; as for this one, %v", cause).withNote(cause.Error())
}

// requireReader admits the readers of a page, and sends anyone without credentials to the sign-in.
func (s *Server) requireReader(next echo.HandlerFunc) echo.HandlerFunc {
	admit := s.requireReaderOrRefuse(next)
	return func(c echo.Context) error {
		c.Set(pageKey, true)
		return admit(c)
	}
}

// isPage reports whether the route is behind requireReader.
func isPage(c echo.Context) bool { return c.Get(pageKey) != nil }

// The notes of two refusals, by which their pages are chosen.
const (
	noteBadLink   = "bad link"
	noteNoSession = "no session"
)

// requireReaderOrRefuse admits by a signed link, a token or a session. It guards downloads and forms,
// which are never redirected: curl --fail takes that for success.
func (s *Server) requireReaderOrRefuse(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		id, err := s.auth.OpenLink(c.Param("id"), c.QueryParam("sig"))
		if err == nil {
			c.Set(identityKey, id)
			return next(c)
		}
		// A proxy in front may add credentials of its own, of another scheme.
		if strings.HasPrefix(strings.ToLower(c.Request().Header.Get(echo.HeaderAuthorization)), "bearer") {
			return s.requireToken(next)(c)
		}
		if id, ok := s.openSession(c); ok {
			c.Set(identityKey, id)
			return next(c)
		}
		switch {
		case c.QueryParams().Has("sig"):
			return refuse(http.StatusUnauthorized, "unauthorized", "%v, at %s/login", err, s.baseURL(c)).withNote(noteBadLink)
		case isPage(c):
			return c.Redirect(http.StatusSeeOther, home(c)+signInAddress(c))
		}
		return refuse(http.StatusUnauthorized, "unauthorized", "sign in at %s/login, or use the run's signed link", s.baseURL(c)).withNote(noteNoSession)
	}
}

// requireVisibleRun gives another caller's run the same answer as one that does not exist.
func (s *Server) requireVisibleRun(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		id := c.Param("id")
		if uuid.Validate(id) != nil {
			return noSuchRun()
		}
		c.Set(runKey, id)
		owner, status, err := s.store.Peek(c.Request().Context(), id)
		if err != nil {
			return storeProblem(err)
		}
		if !identity(c).Sees(id, owner) {
			return noSuchRun().withNote("the run belongs to " + owner)
		}
		c.Set(ownerKey, owner)
		c.Set(statusKey, status)
		return next(c)
	}
}
