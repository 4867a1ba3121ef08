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

	"github.com/slack-go/slack"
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
	code       string // Slack's word for it, such as channel_is_archived
	retryAfter time.Duration
}

func (r refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the webhook answered %d %s", r.status, r.code))
}

func (r refusal) temporary() bool {
	return r.status == http.StatusTooManyRequests || r.status >= http.StatusInternalServerError
}

var slackCode = regexp.MustCompile(`^[a-z]+(_[a-z]+)+$`)

// post sends one message. No error holds any part of the URL, which is the secret: net/http's
// errors quote it, and so may the page of a proxy.
func (n *Notifier) post(ctx context.Context, url string, message *slack.WebhookMessage) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return errors.New("the webhook's URL is not usable")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := n.client.Do(request)
	if err != nil {
		return fmt.Errorf("the webhook cannot be reached: %s", describeNetworkError(err))
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, 64)) // the status decides
	if response.StatusCode/100 == 2 {
		return nil
	}
	answer := refusal{status: response.StatusCode, retryAfter: retryAfter(response.Header.Get("Retry-After"), time.Now())}
	if code := strings.TrimSpace(string(text)); slackCode.MatchString(code) && !strings.Contains(url, code) {
		answer.code = code
	}
	return answer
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
