package api

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/ci/report"
)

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
