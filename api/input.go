package api

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/ci"
)

const maxBody = 1 << 20

// params refuses every query parameter but these. A ?test=true that was ignored would be a real run.
// Pages and people's browsers are spared, since chat and mail programs add parameters to a link.
func params(known ...string) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if r := c.Request(); r.Method == http.MethodGet && (isPage(c) || fromBrowser(c)) {
				r.URL.RawQuery = keepParams(r.URL.RawQuery, known)
				// Echo keeps the query as it first read it.
				maps.DeleteFunc(c.QueryParams(), func(name string, _ []string) bool { return !slices.Contains(known, name) })
			}
			query, err := url.ParseQuery(c.Request().URL.RawQuery)
			if err != nil {
				return invalid("query", "cannot be read; percent-encode each value, and separate parameters with &")
			}
			for _, name := range slices.Sorted(maps.Keys(query)) {
				switch values := query[name]; {
				case !slices.Contains(known, name):
					return invalid(name, "is not a query parameter of this route; %s", suggestion(name, known))
				case len(values) > 1:
					return invalid(name, "is given more than once")
				case !isText(values[0]):
					return invalid(name, "must be UTF-8 text")
				}
			}
			return next(c)
		}
	}
}

// keepParams decodes no value, so that a broken one is still refused if its name is known.
func keepParams(query string, known []string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		escaped, _, _ := strings.Cut(pair, "=")
		name, _ := url.QueryUnescape(escaped) // a broken name is not known
		return !slices.Contains(known, name)
	}), "&")
}

func readLimit(c echo.Context, usual, most int) (int, error) {
	if c.QueryParam("limit") == "" {
		return usual, nil
	}
	limit, err := strconv.Atoi(c.QueryParam("limit"))
	if err != nil || limit < 1 || limit > most {
		return 0, invalid("limit", "must be a number from 1 to %d", most)
	}
	return limit, nil
}

func suggestion(name string, known []string) string {
	if near := ci.Nearest(name, known); near != "" {
		return "did you mean " + strconv.Quote(near) + "?"
	}
	return "it takes " + cmp.Or(strings.Join(known, ", "), "none")
}

// isText reports whether both databases can hold s.
func isText(s string) bool { return utf8.ValidString(s) && !strings.ContainsRune(s, 0) }

func readBody(c echo.Context) ([]byte, error) {
	return readUpTo(c, maxBody, "the body is over the limit of 1 MiB; put large values in the master's pillar")
}

// readUpTo ignores the content type, which curl -d gets wrong.
func readUpTo(c echo.Context, limit int64, tooLarge string) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(c.Request().Body, limit+1))
	if err != nil {
		return nil, invalid("", "the body did not arrive whole")
	}
	if int64(len(body)) > limit {
		// A client that is still sending would get a reset in place of the answer.
		_, _ = io.CopyN(io.Discard, c.Request().Body, 32*maxBody)
		return nil, refuse(http.StatusRequestEntityTooLarge, "too_large", "%s", tooLarge)
	}
	return body, nil
}

func idempotencyKey(header http.Header) (string, error) {
	keys := header.Values("Idempotency-Key")
	switch {
	case len(keys) == 0:
		return "", nil
	case len(keys) > 1:
		return "", invalid("Idempotency-Key", "is given more than once")
	case keys[0] == "" || len(keys[0]) > 255 || !isText(keys[0]):
		return "", invalid("Idempotency-Key", "must be 1 to 255 bytes of text")
	}
	return keys[0], nil
}
