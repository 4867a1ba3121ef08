package report

import (
	"io"
	"net/url"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/pages"
)

// ContentSecurityPolicy is the header for every page. It allows the pages' own style sheet and
// scripts, by hash, and nothing from elsewhere.
func ContentSecurityPolicy() string { return pages.ContentSecurityPolicy() }

// Frame is what a served page's header bar depends on. [pages.Frame] documents its fields.
type Frame = pages.Frame

// PageOptions says how a served page links to its run's other routes.
type PageOptions struct {
	Query string // appended to those links, already encoded: the signature that opened the page
	// FormToken, for a reader who may approve the run, goes into the form that does so.
	FormToken string
	Reader    string // the caller who is signed in, whom the page of a waiting run names
	Frame     Frame
}

// Page writes the run's page, served at /runs/{id}. It follows an unfinished run by itself.
func Page(w io.Writer, run ci.Run, results ci.Results, options PageOptions) error {
	return pages.Run(w, run, results, pages.RunOptions(options))
}

// MinionPage writes one minion's states and changes, failures first, from results that are narrowed to it.
// It follows an unfinished run by itself.
func MinionPage(w io.Writer, run ci.Run, results ci.Results, minion string, options PageOptions) error {
	return pages.Minion(w, run, results, minion, pages.RunOptions(options))
}

// Output writes as plain text, uncut, what a page shows an excerpt of. The key is from the page's
// link. An empty minion is the master.
func Output(w io.Writer, run ci.Run, results ci.Results, minion, key string) error {
	return pages.UncutOutput(w, run, results, minion, key)
}

// ListPage is one page of the list of runs, with the filters that chose it.
type ListPage struct {
	Runs                 []ci.Run
	Next                 string // the cursor of the next page, if there is one
	Status, Name, Minion string // these filters, unless Query has them
	Caller               string // who is signed in

	Frame        Frame
	Query        url.Values       // the parameters of GET /v1/runs, as the reader wrote them
	Since, Until time.Time        // what those two parameters came to
	Problems     []*ci.FieldError // the filters that are wrong, so that no runs were looked for
}

// List writes the list of runs, served at /.
func List(w io.Writer, page ListPage) error { return pages.List(w, pages.ListPage(page)) }

// SignInPage is the form served at /login. [pages.SignInPage] documents its fields.
type SignInPage = pages.SignInPage

// SignIn writes the form.
func SignIn(w io.Writer, page SignInPage) error { return pages.SignIn(w, page) }

// Login is SignIn for a reader who was going nowhere else.
func Login(w io.Writer, problem string) error { return SignIn(w, SignInPage{Problem: problem}) }

// ErrorPage tells a person why a request was refused, and what to do next. [pages.ErrorPage] documents its fields.
type ErrorPage = pages.ErrorPage

// Link is a Label that leads to an Address under the service's root.
type Link = pages.Link

// Error writes the page of a refusal.
func Error(w io.Writer, page ErrorPage) error { return pages.Error(w, page) }
