package command

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/api/client"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

// reportFiles are the files that a command leaves for the CI system.
type reportFiles struct {
	JUnit    string `name:"junit" group:"report" placeholder:"FILE" help:"Write JUnit XML, whatever happens."`
	Markdown string `name:"markdown" group:"report" placeholder:"FILE" help:"Write the report as Markdown."`
	HTML     string `name:"html" group:"report" placeholder:"FILE" help:"Write the report as one web page."`
	JSON     string `name:"json" group:"report" placeholder:"FILE" help:"Write the run with every state's result as JSON."`
}

type reportFile struct {
	path   string
	format client.Format
}

func (f reportFiles) wanted() []reportFile {
	all := []reportFile{{f.JUnit, client.JUnit}, {f.Markdown, client.Markdown}, {f.HTML, client.HTML}, {f.JSON, client.JSON}}
	return slices.DeleteFunc(all, func(file reportFile) bool { return file.path == "" })
}

// formats are the values of --format.
var formats = map[string]client.Format{
	"text": client.Text, "markdown": client.Markdown, "junit": client.JUnit, "html": client.HTML, "json": client.JSON,
}

var renderers = map[client.Format]func(io.Writer, ci.Run, ci.Results) error{
	client.Text: report.Text, client.JUnit: report.JUnit, client.Markdown: report.Markdown, client.HTML: report.HTML, client.JSON: report.JSON,
}

// renderWithoutResults makes a report from the run alone, for when the service gives none.
func renderWithoutResults(run ci.Run, format client.Format) (*bytes.Buffer, error) {
	var out bytes.Buffer
	return &out, renderers[format](&out, run, ci.ResultsOf(nil))
}

// write fills every file from the run alone.
func (f reportFiles) write(run ci.Run) error {
	var problems []error
	for _, file := range f.wanted() {
		problems = append(problems, file.write(run))
	}
	return errors.Join(problems...)
}

func (f reportFile) write(run ci.Run) error {
	content, err := renderWithoutResults(run, f.format)
	if err != nil {
		return err
	}
	return f.save(content)
}

func (f reportFile) save(content io.Reader) error {
	return f.fill(func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

func (f reportFile) fill(write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return fmt.Errorf("cannot write %s: %w", f.path, err)
	}
	file, err := os.Create(f.path)
	if err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	return cmp.Or(write(file), file.Close())
}

// writeFailedJUnit writes a failing JUnit file when the command line cannot even be parsed. A workspace that
// is kept between builds would otherwise publish the last build's passing one.
func writeFailedJUnit(args []string, cause error) {
	for i, arg := range args {
		path, found := strings.CutPrefix(arg, "--junit=")
		if arg == "--junit" && i+1 < len(args) {
			path, found = args[i+1], true
		}
		// With the name left out, the next word is something else, perhaps the file to judge.
		if found && strings.HasSuffix(path, ".xml") && !strings.HasPrefix(path, "-") {
			var run ci.Run
			run.End(ci.Error, codeNotStarted.Because("%v", cause))
			_ = reportFiles{JUnit: path}.write(run) // the exit code is 2 either way
		}
	}
}
