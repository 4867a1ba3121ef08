package api

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

// format is one way to show a run.
type format struct {
	link, file, contentType string
	render                  func(io.Writer, ci.Run, ci.Results) error
	params                  []string
}

var (
	text     = format{"report", "report.txt", "text/plain; charset=utf-8", report.Text, nil}
	markdown = format{"markdown", "report.md", "text/markdown; charset=utf-8", report.Markdown, nil}
	junit    = format{"junit", "junit.xml", "application/xml; charset=utf-8", report.JUnit, nil}
	formats  = []format{
		text, markdown, junit,
		{"html", "report.html", htmlType, report.HTML, nil},
		{"results", "results", echo.MIMEApplicationJSON, report.JSON, []string{"minion"}},
	}
	runJSON = format{contentType: echo.MIMEApplicationJSON, render: func(w io.Writer, run ci.Run, _ ci.Results) error {
		return json.NewEncoder(w).Encode(run)
	}}
)

const htmlType = "text/html; charset=utf-8"

func (s *Server) sendRun(c echo.Context, status int, f format, run ci.Run) error {
	results := s.store.Results(c.Request().Context(), run.ID, c.QueryParam("minion"))
	return send(c, status, f.contentType, func(w io.Writer) error { return f.render(w, s.withLinks(c, run), results) })
}

// withLinks adds the links, and makes the lists that the contract promises never null.
func (s *Server) withLinks(c echo.Context, run ci.Run) ci.Run {
	base := s.baseURL(c)
	self := base + "/v1/runs/" + run.ID
	run.Links = map[string]string{"self": self, "verdict": self + "/verdict", "events": self + "/events", "page": s.auth.Link(base, run)}
	for _, f := range formats {
		run.Links[f.link] = self + "/" + f.file
	}
	run.Outcome, run.JIDs = withLists(run.Outcome), list(run.JIDs)
	if run.Finally != nil {
		run.Finally = new(withLists(*run.Finally))
	}
	return run
}

func withLists(o ci.Outcome) ci.Outcome {
	o.Minions, o.Steps, o.Warnings = list(o.Minions), list(o.Steps), list(o.Warnings)
	return o
}

func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func (s *Server) baseURL(c echo.Context) string {
	if s.url != "" {
		return s.url
	}
	if c.IsTLS() {
		return "https://" + c.Request().Host
	}
	return "http://" + c.Request().Host
}

// send holds back the start of a body, so that an early failure can still become a problem.
func send(c echo.Context, status int, contentType string, render func(io.Writer) error) error {
	body := &heldBody{c: c, status: status, contentType: contentType}
	if err := render(body); err != nil {
		return storeProblem(err)
	}
	if c.Response().Committed {
		return nil
	}
	c.Response().Header().Set(echo.HeaderContentLength, strconv.Itoa(body.held.Len()))
	return c.Blob(status, contentType, body.held.Bytes())
}

const maxHeld = 256 << 10

type heldBody struct {
	c           echo.Context
	status      int
	contentType string
	held        bytes.Buffer
}

func (b *heldBody) Write(p []byte) (int, error) {
	if !b.c.Response().Committed {
		// Without chunks a broken body looks whole, so HTTP/1.0, which nginx speaks to its
		// upstreams by default, gets all of it or nothing.
		if b.held.Len()+len(p) <= maxHeld || !b.c.Request().ProtoAtLeast(1, 1) {
			return b.held.Write(p)
		}
		if err := b.c.Blob(b.status, b.contentType, b.held.Bytes()); err != nil {
			return 0, err
		}
	}
	return b.c.Response().Write(p)
}

const writeTimeout = time.Minute

// timedWriter cuts off a client that stops reading, without limiting how long one may wait. The
// deadline is lifted between writes, because HTTP/2 enforces it on an idle stream too.
type timedWriter struct{ http.ResponseWriter }

func (w timedWriter) Write(p []byte) (int, error) {
	w.limit()
	defer w.deadline(time.Time{})
	return w.ResponseWriter.Write(p)
}

// FlushError is what http.ResponseController calls.
func (w timedWriter) FlushError() error {
	w.limit()
	defer w.deadline(time.Time{})
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w timedWriter) limit() { w.deadline(time.Now().Add(writeTimeout)) }

func (w timedWriter) deadline(at time.Time) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(at) // if this fails, so does the write
}
