package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v7"
)

const (
	// stallLimit ends an attempt on which no byte arrives. It is well above pollTime and the event
	// stream's heartbeat.
	stallLimit = 50 * time.Second
	firstPause = 200 * time.Millisecond
	maxPause   = 2400 * time.Millisecond // 3 s with its jitter
)

var errStalled = fmt.Errorf("nothing arrived for %s", stallLimit)

// Refusal is an error answer from the service itself, and not from a proxy.
type Refusal struct {
	Status int    `json:"-"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("the service answered %d: %s", r.Status, cmp.Or(r.Detail, r.Title, http.StatusText(r.Status)))
}

// retryableError is a failure that another attempt may not meet.
type retryableError struct {
	error
	retryAfter time.Duration
}

func (s *retryableError) Unwrap() error { return s.error }

func isRetryable(err error) bool {
	_, ok := errors.AsType[*retryableError](err)
	return ok
}

// call is one request. Every call is safe to repeat.
type call struct {
	method, path string
	header       http.Header
	body         []byte
	types        []string                           // the media types that the service answers it with
	read         func(http.Header, io.Reader) error // called anew on each attempt; its error is retryable

	mayHaveActed bool // some attempt was sent, and the service did not refuse it
}

// do repeats a call until it is answered or patience runs out. backoff.Retry does not fit: it counts
// from before the first attempt, and makes no last one at the limit.
func (c *Client) do(ctx context.Context, call *call) error {
	var giveUp time.Time
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, MaxInterval: maxPause, Multiplier: 2, RandomizationFactor: 0.25}
	for {
		err := c.attempt(ctx, call)
		again, ok := errors.AsType[*retryableError](err)
		if !ok || c.config.Patience == 0 {
			return err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(c.config.Patience)
			if c.config.Retrying != nil {
				c.config.Retrying(err)
			}
		}
		left := time.Until(giveUp)
		if left <= 0 {
			return fmt.Errorf("gave up after %s: %w", c.config.Patience, err)
		}
		if err := sleep(ctx, min(left, max(again.retryAfter, pauses.NextBackOff()))); err != nil {
			return err
		}
	}
}

func (c *Client) attempt(parent context.Context, call *call) error {
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	stallTimer := time.AfterFunc(stallLimit, func() { stop(errStalled) })
	defer stallTimer.Stop()

	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	req, err := http.NewRequestWithContext(ctx, call.method, c.config.URL+call.path, bytes.NewReader(call.body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+c.config.Token)
	req.Header.Set("User-Agent", "saltproof")
	req.Header.Set("Accept", call.types[0])
	maps.Copy(req.Header, call.header)

	resp, err := c.http.Do(req)
	if err != nil {
		call.mayHaveActed = call.mayHaveActed || connected.Load()
		err = c.noAnswer(err)
	} else {
		defer resp.Body.Close()
		err = c.answer(call, resp, stallReader{resp.Body, stallTimer})
		_, refused := errors.AsType[*Refusal](err)
		call.mayHaveActed = call.mayHaveActed || !refused && (resp.StatusCode < 300 || resp.StatusCode >= 500)
	}
	if err != nil && parent.Err() != nil {
		return parent.Err()
	}
	return err
}

func (c *Client) noAnswer(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%s is not trusted: %w; if a private CA signed it, set SALTPROOF_CA_FILE", c.config.URL, err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%s does not speak TLS; check SALTPROOF_URL", c.config.URL)
	}
	return &retryableError{error: fmt.Errorf("no answer from %s: %w", c.config.URL, err)}
}

func (c *Client) answer(call *call, resp *http.Response, body io.Reader) error {
	status := resp.StatusCode
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	if status/100 == 2 && slices.Contains(call.types, mediaType) {
		if err := call.read(resp.Header, body); err != nil {
			return &retryableError{error: fmt.Errorf("reading the answer from %s: %w", c.config.URL, err)}
		}
		return nil
	}

	var err error
	retryable := status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
	refusal := &Refusal{Status: status}
	switch {
	case status >= 400 && mediaType == "application/problem+json" && json.NewDecoder(io.LimitReader(body, 1<<20)).Decode(refusal) == nil:
		err = refusal
	case status/100 == 3:
		err = fmt.Errorf("%s answered %d, and redirects are not followed; set SALTPROOF_URL to the final address", c.config.URL, status)
	default:
		// While the service restarts, some proxies show a page of their own with 200 or 404.
		retryable = retryable || status/100 == 2 || status == http.StatusNotFound
		err = fmt.Errorf("%s answered %d with %s, which is not saltproof's answer; check SALTPROOF_URL and any proxy",
			c.config.URL, status, cmp.Or(mediaType, "no content type"))
	}
	if !retryable {
		return err
	}
	seconds, _ := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16)
	return &retryableError{error: err, retryAfter: time.Duration(seconds) * time.Second}
}

// stallReader restarts the stall timer at each read.
type stallReader struct {
	io.Reader
	stallTimer *time.Timer
}

func (w stallReader) Read(p []byte) (int, error) {
	w.stallTimer.Reset(stallLimit)
	return w.Reader.Read(p)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
