package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// A connection kept from before a restart would fail the next request.
var httpClient = &http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}

// Client makes plain HTTP requests to a service. It shares no code with the
// product, so it sees what curl would see.
//
// A request body is a string or bytes, sent as they are, or any other value,
// sent as JSON. Headers are written as in curl: "Idempotency-Key: abc".
type Client struct {
	URL   string
	Token string
	t     T
}

// As returns a client that sends another token, or none if it is empty.
func (c Client) As(token string) Client {
	c.Token = token
	return c
}

// For returns a client whose failures stop t, for subtests that share a service.
func (c Client) For(t T) Client {
	c.t = t
	return c
}

// Submit posts a run and waits for its verdict.
func (c Client) Submit(request any, headers ...string) Response {
	c.t.Helper()
	return c.Do(http.MethodPost, "/v1/runs", request, headers...)
}

// SubmitAsync posts a run, which must be accepted, and returns its id at once.
func (c Client) SubmitAsync(request any, headers ...string) string {
	c.t.Helper()
	return c.Submit(request, append(slices.Clip(headers), "Prefer: respond-async")...).Want(http.StatusAccepted).Run().ID
}

// Wait returns a run once it has ended.
func (c Client) Wait(id string) Run {
	c.t.Helper()
	return c.WaitFor(id, "passed", "failed", "error", "canceled")
}

// WaitFor returns a run once it has one of the statuses. It stops the test if
// the run ends with another.
func (c Client) WaitFor(id string, statuses ...string) (run Run) {
	c.t.Helper()
	wanted := strings.Join(statuses, " or ")
	Eventually(c.t, "run "+id+" is "+wanted, func() bool {
		response := c.Get("/v1/runs/" + id).Want(http.StatusOK)
		run = response.Run()
		reached := slices.Contains(statuses, run.Status)
		if !reached && run.Status != "queued" && run.Status != "running" {
			c.t.Fatalf("run %s ended as %s, not %s: %.2000s", id, run.Status, wanted, response.Body)
		}
		return reached
	})
	return run
}

// File returns a finished run's report.txt, report.md, junit.xml or results.
func (c Client) File(id, name string) string {
	c.t.Helper()
	return string(c.Get("/v1/runs/" + id + "/" + name).Want(http.StatusOK).Body)
}

// Metric adds up the series of a metric that have these labels, each written as name="value".
func (c Client) Metric(name string, labels ...string) (sum int) {
	c.t.Helper()
	for line := range strings.Lines(string(c.Get("/metrics").Want(http.StatusOK).Body)) {
		lacks := func(label string) bool { return !strings.Contains(line, label) }
		if !strings.HasPrefix(line, name+" ") && !strings.HasPrefix(line, name+"{") || slices.ContainsFunc(labels, lacks) {
			continue
		}
		fields := strings.Fields(line)
		value, err := strconv.Atoi(fields[len(fields)-1])
		Must(c.t, err)
		sum += value
	}
	return sum
}

// Get requests a path.
func (c Client) Get(path string, headers ...string) Response {
	c.t.Helper()
	return c.Do(http.MethodGet, path, nil, headers...)
}

// Do makes a request, and stops the test if no answer comes.
func (c Client) Do(method, path string, body any, headers ...string) Response {
	c.t.Helper()
	response, err := c.Try(method, path, body, headers...)
	Must(c.t, err)
	return response
}

// Try is Do for other goroutines, and for requests that may be cut off.
func (c Client) Try(method, path string, body any, headers ...string) (Response, error) {
	content, err := encode(body)
	if err != nil {
		return Response{}, err
	}
	request, err := http.NewRequest(method, c.URL+path, bytes.NewReader(content))
	if err != nil {
		return Response{}, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for _, header := range headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return Response{}, fmt.Errorf("header %q is not written as \"Name: value\"", header)
		}
		request.Header.Set(name, strings.TrimSpace(value))
	}
	answer, err := httpClient.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer answer.Body.Close()
	content, err = io.ReadAll(answer.Body)
	return Response{Status: answer.StatusCode, Header: answer.Header, Body: content, t: c.t}, err
}

func encode(body any) ([]byte, error) {
	switch body := body.(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(body), nil
	case []byte:
		return body, nil
	default:
		return json.Marshal(body)
	}
}

// Response is a whole HTTP answer.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	t      T
}

// Want stops the test unless the answer has one of the statuses.
func (r Response) Want(statuses ...int) Response {
	r.t.Helper()
	if !slices.Contains(statuses, r.Status) {
		r.t.Fatalf("HTTP %d, want %v: %.2000s", r.Status, statuses, r.Body)
	}
	return r
}

// Decode reads the body as JSON.
func (r Response) Decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal(r.Body, into); err != nil {
		r.t.Fatalf("HTTP %d with a body that cannot be read: %v: %.2000s", r.Status, err, r.Body)
	}
}

// Run reads the body as a run, and stops the test if it is a refusal.
func (r Response) Run() (run Run) {
	r.t.Helper()
	r.Want(http.StatusOK, http.StatusAccepted, http.StatusFailedDependency).Decode(&run)
	return run
}

// Run holds the fields of a run that most tests look at. Decode gives the rest.
type Run struct {
	ID      string
	Status  string
	Passed  bool
	Reason  Reason
	JIDs    []string
	Summary struct{ Total, Passed, Failed int }
	Minions []Minion
}

// Minion is how one minion of a run has fared.
type Minion struct {
	ID     string
	Status string
	Reason Reason
}

// Reason says why a run or a minion did not pass.
type Reason struct{ Code, Message string }

// Statuses maps each minion's id to its status.
func (r Run) Statuses() map[string]string {
	statuses := map[string]string{}
	for _, minion := range r.Minions {
		statuses[minion.ID] = minion.Status
	}
	return statuses
}
