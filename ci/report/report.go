// Package report shows a run to people and to CI systems: as text, Markdown, JUnit, JSON and web pages.
//
// Results are streamed, so that memory stays in bounds however large the run is. Text from minions and
// callers is never trusted to be printable or free of markup.
//
// This package only names what others may call. The work is done in its internal packages, of which
// summary is the one to read first.
package report

import (
	"io"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/junit"
	"github.com/saltproof/saltproof/ci/report/internal/markdown"
	"github.com/saltproof/saltproof/ci/report/internal/pages"
	"github.com/saltproof/saltproof/ci/report/internal/resultsjson"
	"github.com/saltproof/saltproof/ci/report/internal/text"
)

// Text writes the report for a CI log or a terminal.
func Text(w io.Writer, run ci.Run, results ci.Results) error {
	return text.Write(w, run, results)
}

// Markdown writes the report as a merge request comment. Foreign text stands only in code spans
// and fences, where neither markup nor mentions take effect.
func Markdown(w io.Writer, run ci.Run, results ci.Results) error {
	return markdown.Write(w, run, results)
}

// JUnit writes the run as JUnit XML: red exactly when the run did not pass.
func JUnit(w io.Writer, run ci.Run, results ci.Results) error {
	return junit.Write(w, run, results)
}

// JSON writes every result in full, one to a line. After an error the document is left unclosed,
// so that no reader takes a part of it for the whole.
func JSON(w io.Writer, run ci.Run, results ci.Results) error {
	return resultsjson.Write(w, run, results)
}

// HTML writes the run's page as one file that needs no service, for a CI artifact.
func HTML(w io.Writer, run ci.Run, results ci.Results) error {
	return pages.RunFile(w, run, results)
}
