package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const longestRetryAfter = time.Hour

func newClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 30 * time.Second},
		Timeout:   postTime,
		// Following a redirect to a login page would look like success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// refusal is an answer other than success.
type refusal struct {
	status     int
	code       string // the recipient's word for it, such as channel_is_archived
	temporary  bool
	retryAfter time.Duration
}

func (r refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the webhook answered %d %s", r.status, r.code))
}

// endpoint is a URL to post to. No error holds any part of it, since it is the secret: net/http's
// errors quote it, and so may the page of a proxy.
type endpoint struct {
	client *http.Client
	url    string
}

// reply is what an endpoint answered. Its body is only the beginning, and is never shown.
type reply struct {
	status     int
	body       string
	retryAfter time.Duration
}

func (e endpoint) post(ctx context.Context, header http.Header, body []byte) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return reply{}, errors.New("the webhook's URL is not usable")
	}
	request.Header = header
	response, err := e.client.Do(request)
	if err != nil {
		return reply{}, fmt.Errorf("the webhook cannot be reached: %s", describeNetworkError(err))
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, 512)) // the status is enough to go on
	return reply{response.StatusCode, string(text), retryAfter(response.Header.Get("Retry-After"), time.Now())}, nil
}

// chatError gives nil for a success, and otherwise a refusal as Slack and Teams mean it. The first group of
// code finds their word for it in the body.
func (e endpoint) chatError(r reply, code *regexp.Regexp) error {
	if r.status/100 == 2 {
		return nil
	}
	refused := refusal{status: r.status, retryAfter: r.retryAfter, temporary: r.status == http.StatusTooManyRequests || r.status >= http.StatusInternalServerError}
	if found := code.FindStringSubmatch(r.body); found != nil && !strings.Contains(e.url, found[1]) {
		refused.code = found[1]
	}
	return refused
}

// encode leaves <, > and & as they are, since the sizes of a message count them as one byte.
func encode(payload any) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(payload)
	return bytes.TrimSpace(body.Bytes()), err
}

// describeNetworkError names the kind of a network error in words of our own.
func describeNetworkError(err error) string {
	var (
		lookup      *net.DNSError
		certificate *tls.CertificateVerificationError
		errno       syscall.Errno
		network     net.Error
	)
	switch {
	case errors.As(err, &lookup):
		return "its host name does not resolve"
	case errors.As(err, &certificate):
		return "its TLS certificate is not trusted"
	case errors.As(err, &errno):
		return errno.Error()
	case errors.As(err, &network) && network.Timeout():
		return "it did not answer in time"
	}
	return "the connection ended without an HTTP answer"
}

// retryAfter reads seconds or a date.
func retryAfter(header string, now time.Time) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		wait = date.Sub(now)
	}
	return min(max(wait, 0), longestRetryAfter)
}
