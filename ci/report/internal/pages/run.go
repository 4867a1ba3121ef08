package pages

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// RunOptions says how a served page links to its run's other routes.
type RunOptions struct {
	Query string // appended to those links, already encoded: the signature that opened the page
	// FormToken, for a reader who may approve the run, goes into the form that does so.
	FormToken string
	Reader    string // the caller who is signed in, whom the page of a waiting run names
	Frame     Frame
}

// Run writes the run's page, served at /runs/{id}. It follows an unfinished run by itself.
func Run(w io.Writer, run ci.Run, results ci.Results, options RunOptions) error {
	return writeRun(w, run, results, options.Frame.titled("", "../"), options)
}

// RunFile writes the run's page as one file that needs no service, for a CI artifact.
func RunFile(w io.Writer, run ci.Run, results ci.Results) error {
	return writeRun(w, run, results, layoutData{Standalone: true}, RunOptions{})
}

// runPage is the data of run.html and minion.html.
type runPage struct {
	layoutData
	*summary.Model
	*inlineStates
	options  RunOptions
	Banner   string        // the status, unless the run is waiting for an approval
	Approval *approvalView // nil unless it is

	foldedBytes int // spent on the lists that open
}

func writeRun(w io.Writer, run ci.Run, results ci.Results, f layoutData, options RunOptions) error {
	m, picker := summary.WithoutResults(run), &resultPicker{}
	consider := func(r ci.Result) { picker.consider(r, f.Standalone || len(m.Main.Minions) <= summary.SmallFleet) }
	if err := m.Read(results, consider); err != nil {
		return err
	}
	f.EnvironmentLabel = cmp.Or(run.Environment, f.EnvironmentLabel)
	page := &runPage{layoutData: f, Model: m, options: options, Banner: describe.UpperStatus(run.Status), Approval: approvalViewOf(run, options)}
	var err error
	if page.inlineStates, err = readInlineStates(page, results, picker); err != nil {
		return err
	}
	if page.Approval != nil {
		page.Banner = "AWAITING APPROVAL"
	}
	page.Title = page.Banner + " " + describe.Title(run.Request)
	return render(w, "run.html", page)
}

// Live reports whether the page should follow the run.
func (p *runPage) Live() bool { return !p.Standalone && !p.Run.Status.Finished() }

// Searchable reports whether the page needs the script that finds a minion. A run that goes on may come to need it.
func (p *runPage) Searchable() bool {
	return p.Live() || slices.ContainsFunc(p.Parts(), isLarge)
}

// Code says which code the run was given.
func (p *runPage) Code() string { return describe.Code(p.Run, words.AsIs) }

// Downloads names the run's reports.
func (p *runPage) Downloads() []struct{ Label, Route string } {
	return []struct{ Label, Route string }{
		{"Text", "report.txt"}, {"Markdown", "report.md"}, {"HTML", "report.html"}, {"JUnit", "junit.xml"}, {"JSON", "results"},
	}
}

// RequestText lays out the masked request.
func (p *runPage) RequestText() (string, error) {
	data, err := json.Marshal(p.Run.Request)
	return clean.Excerpt(describe.JSON(data), 300), err
}

// AfterNote says what became of the rollback and of finally.
func (p *runPage) AfterNote() string { return describe.AfterNote(p.Run) }

type laterCause struct{ Field, Title, Anchor string }

// LaterCauses gives the first cause of the rollback and of finally, whose sections are below the work's whole fleet.
func (p *runPage) LaterCauses() (causes []laterCause) {
	for _, part := range p.After {
		c := part.OwnCause
		if len(part.Causes.List) > 0 {
			c = part.Causes.List[0]
		}
		if c != nil {
			causes = append(causes, laterCause{part.Field, c.Title, causeAnchor(part, c)})
		}
	}
	return causes
}

// Drained links the minions that a finished run has left out of service, or is nil.
func (p *runPage) Drained() *chips {
	ids := p.Main.MinionsWhere(func(m ci.Minion) bool { return m.Drained })
	if len(ids) == 0 || !p.Run.Status.Finished() {
		return nil
	}
	return new(p.Chips(ids))
}
