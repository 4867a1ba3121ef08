package saltclient

import (
	"errors"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
)

// Kind says what a failed call means for the work that it carried.
type Kind int

// Unknown means that Salt may have received the call. With every other kind, nothing ran.
const (
	Unknown Kind = iota
	Unreachable
	BadCertificate
	BadLogin
	Denied
	Disabled
)

// Error is a call to salt-api that failed. Its message says how to mend it.
type Error struct {
	Kind    Kind
	Message string
	status  int
}

func (e *Error) Error() string { return e.Message }

// KindOf gives an error's kind. An error from elsewhere is Unknown.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Unknown
}

// statusOf gives the HTTP status with which a call was refused, or 0.
func statusOf(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.status
	}
	return 0
}

func fail(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

var paragraph = regexp.MustCompile(`<p>([^<]{1,200})</p>`)

// refusal explains an answer that is not what was asked for. CherryPy gives its reason in an HTML paragraph.
func refusal(status int, body []byte) *Error {
	said := http.StatusText(status)
	if match := paragraph.FindSubmatch(body); match != nil {
		said = html.UnescapeString(string(match[1]))
	}
	err := fail(Unknown, "salt-api answered %d (%s)", status, said)
	err.status = status
	switch {
	case status == http.StatusOK:
		err.Message = "the answer is not salt-api's: is a proxy answering in its place?"
	case status == http.StatusUnauthorized || status == http.StatusFound: // rest_tornado redirects to its login
		err.Kind = Denied
	case status == http.StatusBadRequest && (strings.HasPrefix(said, "Client disabled") || strings.Contains(string(body), "Invalid Client")):
		err.Kind = Disabled
	case status == http.StatusServiceUnavailable && strings.Contains(said, "Salt Master is not available"):
		err = fail(Unreachable, "salt-api is up, but the Salt master is not: start salt-master")
	}
	return err
}

// tornadoRefusal explains the bare string that rest_tornado gives, with a 200, for every failure.
func tornadoRefusal(said string) error {
	if said == "Failed to authenticate" {
		return fail(Denied, "%s", said)
	}
	said, _, _ = strings.Cut(said, "\n")
	return fail(Unknown, "salt-api answered: %s", said)
}

func connectionBroke(cause error) *Error {
	return fail(Unknown, "the connection to salt-api broke: %v", cause)
}

func (c *Client) unreachable(cause any) *Error {
	return fail(Unreachable, "salt-api at %s cannot be reached (%v): check SALTPROOF_SALT_URL, and that salt-api runs", c.config.URL, cause)
}
