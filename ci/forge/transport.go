package forge

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// callTimeout bounds one call, for a caller whose context does not.
	callTimeout = 30 * time.Second
	// maxAnswer bounds every answer, and so also a file.
	maxAnswer    = 32 << 20
	maxRedirects = 3
)

// newHTTPClient gives the three libraries the same bounds, redirects and errors.
// Each would otherwise have its own, and some drop the status or the headers.
func newHTTPClient() *http.Client {
	return &http.Client{Transport: transport{}, CheckRedirect: checkRedirect, Timeout: callTimeout}
}

// checkRedirect follows a renamed project on the same server. Go would send GitLab's token
// header to any host, and would turn a POST into a GET that succeeds and writes nothing.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if next.URL.Scheme == first.URL.Scheme && next.URL.Host == first.URL.Host && next.Method == first.Method && len(via) <= maxRedirects {
		return nil
	}
	return &refusal{
		status: next.Response.StatusCode,
		reason: fmt.Sprintf("a redirect to %s://%s%s, which is not followed", next.URL.Scheme, next.URL.Host, next.URL.Path),
	}
}

type transport struct{}

func (transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = &boundedBody{ReadCloser: response.Body}
	if response.StatusCode < http.StatusBadRequest {
		return response, nil
	}
	defer response.Body.Close()
	return nil, readRefusal(response)
}

type boundedBody struct {
	io.ReadCloser
	size int
}

func (b *boundedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.size += n
	if b.size > maxAnswer {
		return 0, fmt.Errorf("%w: over %d MiB", ErrTooLarge, maxAnswer>>20)
	}
	return n, err
}

// refusal is an answer that is not a success.
type refusal struct {
	status     int
	reason     string
	temporary  bool
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("HTTP %d", r.status)
	if r.reason != "" {
		text += ": " + r.reason
	}
	switch {
	case r.temporary:
	case r.status == http.StatusUnauthorized:
		text += " (the token is wrong or has expired)"
	case r.status == http.StatusForbidden:
		text += " (check the token's permissions)"
	case r.status == http.StatusNotFound:
		text += " (it does not exist, or the token may not see it)"
	}
	return text
}

func readRefusal(response *http.Response) *refusal {
	r := &refusal{status: response.StatusCode, reason: readReason(response.Body), retryAfter: readRetryAfter(response.Header)}
	switch r.status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		r.temporary = true
	case http.StatusForbidden:
		// GitHub's rate limits can come as 403, and the secondary one without any header.
		r.temporary = r.retryAfter > 0 || strings.Contains(strings.ToLower(r.reason), "rate limit")
	default:
		r.temporary = r.status >= http.StatusInternalServerError
	}
	if r.temporary && r.retryAfter == 0 && (r.status == http.StatusForbidden || r.status == http.StatusTooManyRequests) {
		r.retryAfter = time.Minute // What GitHub asks for when it names no time.
	}
	return r
}

// readReason returns the message in a forge's JSON, and nothing for a proxy's page.
func readReason(body io.Reader) string {
	var answer struct{ Message, Error any }
	if json.NewDecoder(io.LimitReader(body, 64<<10)).Decode(&answer) != nil {
		return ""
	}
	// GitLab's message can be a map, and it names a missing scope under "error".
	for _, reason := range []any{answer.Message, answer.Error} {
		if reason != nil {
			return fmt.Sprint(reason)
		}
	}
	return ""
}

func readRetryAfter(header http.Header) time.Duration {
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(date), 0)
	}
	reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	if err == nil && header.Get("X-RateLimit-Remaining") == "0" {
		return max(time.Until(time.Unix(reset, 0)), 0)
	}
	return 0
}
