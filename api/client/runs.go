package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// pollTime keeps each wait well under the minute after which proxies cut a silent request.
const pollTime = 20 * time.Second

// ErrMayHaveStarted is in the error of a Submit that the service may have accepted all the same.
// Another Submit with the same key finds out.
var ErrMayHaveStarted = errors.New("the run may have started all the same")

var (
	jsonType    = []string{"application/json"}
	runStatuses = []ci.Status{ci.Queued, ci.Running, ci.Passed, ci.Failed, ci.Error, ci.Canceled}
)

func runPath(id, rest string) string { return "/v1/runs/" + url.PathEscape(id) + rest }

// runCall is a call that is answered with the run of this id, or with any run if id is empty.
func runCall(method, path, id string, into *ci.Run) *call {
	return &call{method: method, path: path, types: jsonType, read: func(_ http.Header, body io.Reader) error {
		var run ci.Run
		if err := json.NewDecoder(body).Decode(&run); err != nil {
			return err
		}
		rightID := run.ID != "" && (id == "" || run.ID == id)
		validStatus := slices.Contains(runStatuses, run.Status) && run.Passed == (run.Status == ci.Passed)
		if !rightID || !validStatus {
			return errors.New("it is not the run that was asked for")
		}
		*into = run
		return nil
	}}
}

// Submit starts a run, or joins the one that the key started, and does not wait for it. The client
// that it returns holds a token for that run alone, which outlives a CI job's id token.
func (c *Client) Submit(ctx context.Context, req ci.Request, key string) (ci.Run, *Client, error) {
	if key == "" {
		return ci.Run{}, nil, errors.New("a submission needs an idempotency key, or a retry would deploy twice")
	}
	body, err := json.Marshal(req)
	if err != nil {
		return ci.Run{}, nil, err
	}
	var run ci.Run
	follower := *c
	call := runCall(http.MethodPost, "/v1/runs", "", &run)
	call.body = body
	call.header = http.Header{"Content-Type": jsonType, "Prefer": {"respond-async"}, "Idempotency-Key": {key}}
	readRun := call.read
	call.read = func(header http.Header, body io.Reader) error {
		follower.config.Token = cmp.Or(header.Get("Saltproof-Run-Token"), c.config.Token)
		return readRun(header, body)
	}
	if err := c.do(ctx, call); err != nil {
		if call.mayHaveActed {
			err = fmt.Errorf("%w; %w", err, ErrMayHaveStarted)
		}
		return ci.Run{}, nil, err
	}
	return run, &follower, nil
}

// Get gives a run as it stands.
func (c *Client) Get(ctx context.Context, id string) (run ci.Run, err error) {
	err = c.do(ctx, runCall(http.MethodGet, runPath(id, ""), id, &run))
	return run, err
}

// Wait gives a run once it has finished.
func (c *Client) Wait(ctx context.Context, id string) (run ci.Run, err error) {
	for {
		next := time.Now().Add(firstPause)
		err = c.attempt(ctx, runCall(http.MethodGet, runPath(id, "?wait="+pollTime.String()), id, &run))
		if isRetryable(err) {
			// A proxy may cut every long request. Only a failure of short ones uses up patience.
			run, err = c.Get(ctx, id)
		}
		if err != nil || run.Status.Finished() {
			return run, err
		}
		if err := sleep(ctx, time.Until(next)); err != nil {
			return run, err
		}
	}
}

// Cancel asks for a run to be stopped. The run that it gives may not have ended yet.
func (c *Client) Cancel(ctx context.Context, id string, force bool) (run ci.Run, err error) {
	path := runPath(id, "/cancel")
	if force {
		path += "?force=true"
	}
	err = c.do(ctx, runCall(http.MethodPost, path, id, &run))
	return run, err
}

// Approve approves another caller's run at a point. With the point named, a call that is repeated
// cannot approve the next one too.
func (c *Client) Approve(ctx context.Context, id string, point ci.ApprovalPoint) (run ci.Run, err error) {
	err = c.do(ctx, runCall(http.MethodPost, runPath(id, "/approve?point="+url.QueryEscape(string(point))), id, &run))
	return run, err
}

// Format is one of the reports of a finished run.
type Format string

// The formats, named as in their routes.
const (
	Text     Format = "report.txt"
	Markdown Format = "report.md"
	HTML     Format = "report.html"
	JUnit    Format = "junit.xml"
	JSON     Format = "results"
)

var mediaTypes = map[Format][]string{
	Text: {"text/plain"}, Markdown: {"text/markdown"}, HTML: {"text/html"}, JUnit: {"application/xml"}, JSON: jsonType,
}

// Report hands a report to save. After a broken download it calls save again, from the first byte.
func (c *Client) Report(ctx context.Context, id string, format Format, save func(io.Reader) error) error {
	return c.do(ctx, &call{
		method: http.MethodGet, path: runPath(id, "/"+string(format)), types: mediaTypes[format],
		read: func(_ http.Header, body io.Reader) error { return save(body) },
	})
}
