package api

import (
	"encoding/json"
	"io"

	fastjson "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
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
	runJSON = format{contentType: echo.MIMEApplicationJSON, render: writeRun}
)

// asEncodingJSON gives the bytes that encoding/json would. Only that knows the json.Number in a request.
var asEncodingJSON = fastjson.JoinOptions(jsonv1.DefaultOptionsV1(),
	fastjson.WithMarshalers(fastjson.MarshalFunc(func(r ci.Request) ([]byte, error) { return json.Marshal(r) })))

// writeRun writes as it encodes. encoding/json would build a large run in a buffer, and keep that for reuse.
func writeRun(w io.Writer, run ci.Run, _ ci.Results) error {
	return fastjson.MarshalEncode(jsontext.NewEncoder(w, asEncodingJSON), &run, asEncodingJSON)
}

const htmlType = "text/html; charset=utf-8"

// withLinks adds the links, and makes the lists that the contract promises never null.
func (s *Server) withLinks(base string, run ci.Run) ci.Run {
	self := base + "/v1/runs/" + run.ID
	run.Links = map[string]string{"self": self, "verdict": self + "/verdict", "events": self + "/events", "page": s.auth.Link(base, run)}
	for _, f := range formats {
		run.Links[f.link] = self + "/" + f.file
	}
	run.Outcome, run.JIDs = withLists(run.Outcome), orEmpty(run.JIDs)
	if run.Rollback != nil {
		run.Rollback = new(withLists(*run.Rollback))
	}
	if run.Finally != nil {
		run.Finally = new(withLists(*run.Finally))
	}
	return run
}

func withLists(o ci.Outcome) ci.Outcome {
	o.Minions, o.Steps, o.Warnings = orEmpty(o.Minions), orEmpty(o.Steps), orEmpty(o.Warnings)
	return o
}

// orEmpty keeps a list from being sent as null.
func orEmpty[T any](items []T) []T {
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
