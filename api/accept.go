package api

import (
	"cmp"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"
)

// headerItems splits a list header into its members, in lower case and without blanks.
func headerItems(header http.Header, name string) []string {
	all := strings.ToLower(strings.Join(header.Values(name), ","))
	return strings.Split(strings.Join(strings.Fields(all), ""), ",")
}

func prefersAsync(header http.Header) bool {
	return slices.ContainsFunc(headerItems(header, "Prefer"), func(item string) bool {
		name, _, _ := strings.Cut(item, ";")
		return name == "respond-async"
	})
}

// preferredFormat gives the form of a verdict that the client likes best. Refusing an odd Accept would
// help nobody, so that gets JSON.
func preferredFormat(header http.Header) format {
	offers := map[string]format{
		"application/json": runJSON, "*/*": runJSON,
		"text/plain": text, "text/markdown": markdown, "application/xml": junit, "text/xml": junit,
	}
	best, bestWeight := runJSON, 0.0
	for _, item := range headerItems(header, "Accept") {
		mediaType, params, _ := mime.ParseMediaType(item) // a broken item matches no offer
		weight, _ := strconv.ParseFloat(cmp.Or(params["q"], "1"), 64)
		if mediaType == "*/*" {
			weight *= 0.999 // a named type beats a wildcard of the same weight
		}
		if offer, ok := offers[mediaType]; ok && weight > bestWeight {
			best, bestWeight = offer, weight
		}
	}
	return best
}

// forPrograms are the first steps of the paths that answer everyone alike.
var forPrograms = []string{"v1", "healthz", "readyz", "metrics", "openapi.yaml"}

// fromBrowser reports whether a person is to read the answer. A browser names HTML when it opens an
// address or sends a form; curl, and a page's own script, do not.
func fromBrowser(c echo.Context) bool {
	first, _, _ := strings.Cut(strings.TrimLeft(c.Request().URL.Path, "/"), "/")
	if slices.Contains(forPrograms, first) {
		return false
	}
	return slices.ContainsFunc(headerItems(c.Request().Header, "Accept"), func(item string) bool {
		mediaType, params, _ := mime.ParseMediaType(item) // a broken item names nothing
		return mediaType == "text/html" && params["q"] != "0"
	})
}
