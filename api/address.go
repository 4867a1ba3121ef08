package api

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"
)

// A proxy may serve the service under a path of its own, which it does not tell. So an address here is
// from the service's root, without a leading slash, and a link or a redirect puts home before it.

// sentPath is the request's path as it was sent. An escaped slash is no step to a browser.
func sentPath(c echo.Context) string {
	u := c.Request().URL
	return cmp.Or(u.RawPath, u.EscapedPath())
}

// home leads from the request's address to the service's root.
func home(c echo.Context) string {
	return cmp.Or(strings.Repeat("../", max(0, strings.Count(sentPath(c), "/")-1)), "./")
}

func withQuery(path, query string) string {
	if query == "" {
		return path
	}
	return path + "?" + query
}

// dropTrailingSlash sends a browser on to the address that it meant. To serve the page in place would
// break its relative links.
func dropTrailingSlash(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r, path := c.Request(), sentPath(c)
		if r.Method != http.MethodGet || path == "/" || !strings.HasSuffix(path, "/") || !fromBrowser(c) {
			return next(c)
		}
		return c.Redirect(http.StatusFound, home(c)+withQuery(strings.Trim(path, "/"), r.URL.RawQuery))
	}
}

// runAddress is the page of the run that the request's path names, or "".
func runAddress(c echo.Context) string {
	if uuid.Validate(c.Param("id")) != nil {
		return ""
	}
	return "runs/" + url.PathEscape(c.Param("id"))
}

// currentAddress is where a browser can ask again for what it wanted. For a form, that is its page.
func currentAddress(c echo.Context) string {
	if c.Request().Method != http.MethodGet {
		return runAddress(c)
	}
	return withQuery(strings.TrimLeft(sentPath(c), "/"), c.Request().URL.RawQuery)
}

// signInAddress is the sign-in page, with the way back.
func signInAddress(c echo.Context) string {
	if next := safeNext(currentAddress(c)); next != "" {
		return "login?" + url.Values{"next": {next}}.Encode()
	}
	return "login"
}

// signatureShape finds a link's signature also where a mail program has mangled the link around it.
var signatureShape = regexp.MustCompile(`\d{10}\.[\w-]{30}`)

// safeNext gives an address to go to after signing in, without any signature. For one that could lead
// out of the service it gives "", which is the list of runs.
func safeNext(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "" || u.Host != "" || strings.HasPrefix(u.Path, "/") || signatureShape.MatchString(u.Path) {
		return ""
	}
	// The decoded path counts, since a proxy may decode it. Browsers take \ for /, and some servers ..; for ..
	steps := strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' || r == '\\' || r == ';' })
	if slices.Contains(steps, "..") {
		return ""
	}
	query := u.Query()
	for name, values := range query {
		if name == "sig" || signatureShape.MatchString(name+" "+strings.Join(values, " ")) {
			query.Del(name)
		}
	}
	return withQuery(u.EscapedPath(), query.Encode())
}
