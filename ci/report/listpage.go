package report

import (
	"cmp"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
)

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
func List(w io.Writer, page ListPage) error {
	view := listView{frame: page.Frame.titled("Runs", "./"), ListPage: page, query: url.Values{}}
	if page.Frame == (Frame{}) {
		view.SignOut = page.Caller != ""
	}
	for _, given := range []url.Values{{"status": {page.Status}, "name": {page.Name}, "minion": {page.Minion}}, page.Query} {
		for name := range given {
			if value := given.Get(name); value != "" && name != "cursor" {
				view.query.Set(name, value)
			}
		}
	}
	return render(w, "list.html", view)
}

type listView struct {
	frame
	ListPage
	query url.Values // without the cursor, and without blank fields
}

// with gives the list's address with one parameter changed, or dropped if the value is empty.
func (v listView) with(name, value string) string {
	query := maps.Clone(v.query)
	if query.Set(name, value); value == "" {
		query.Del(name)
	}
	return joined("?", "./", query.Encode())
}

// Older gives the address of the next page, if there is one.
func (v listView) Older() string {
	if v.Next == "" {
		return ""
	}
	return v.with("cursor", v.Next)
}

// Continued reports whether newer runs were on earlier pages.
func (v listView) Continued() bool { return v.Query.Get("cursor") != "" }

// Hidden gives the parameters that have no field, which the form must keep.
func (v listView) Hidden() map[string]string {
	hidden := map[string]string{}
	for _, name := range []string{"caller", "limit"} {
		if v.query.Has(name) {
			hidden[name] = v.query.Get(name)
		}
	}
	return hidden
}

type filterField struct {
	Name, Label, Example string
	Choices              []string
	Value, Problem       string
}

// Fields gives the form.
func (v listView) Fields() []filterField {
	fields := []filterField{
		{Name: "search", Label: "Search", Example: "name, SLS, target, run id, jid, commit"},
		{Name: "name", Label: "Name", Example: "deploy-*"},
		{Name: "sls", Label: "SLS", Example: "app or app.*"},
		{Name: "minion", Label: "Minion", Example: "its whole id"},
		{Name: "minion_status", Label: "Minion status", Choices: []string{"pending", "passed", "failed", "no_return", "not_run", "unverified"}},
		{Name: "since", Label: "Since", Example: "24h, 7d or a date"},
		{Name: "until", Label: "Until", Example: "YYYY-MM-DD"},
		{Name: "status", Label: "Run status", Choices: []string{"queued", "running", "passed", "failed", "error", "canceled"}},
	}
	for i := range fields {
		f := &fields[i]
		f.Value = v.query.Get(f.Name)
		if at := slices.IndexFunc(v.Problems, func(p *ci.FieldError) bool { return p.Field == f.Name }); at >= 0 {
			f.Problem = v.Problems[at].Message
			if f.Choices != nil {
				f.Choices = append(f.Choices, f.Value) // or the field would show "any" beside its problem
			}
		}
	}
	return fields
}

// filterInForce says in words what one filter asks for.
type filterInForce struct {
	Text    string
	Without string // the list's address without it
	Hint    string // why it may have matched nothing
	Instead *Link  // a wider filter to try
}

// InForce gives the filters that chose the runs.
func (v listView) InForce() (filters []filterInForce) {
	if len(v.Problems) > 0 {
		return nil
	}
	for _, name := range []string{"search", "name", "sls", "minion", "minion_status", "since", "until", "status", "caller"} {
		if v.query.Has(name) {
			filter := v.describe(name, v.query.Get(name))
			filter.Without = v.with(name, "")
			filters = append(filters, filter)
		}
	}
	return filters
}

func (v listView) describe(name, value string) (f filterInForce) {
	quoted, isGlob := "“"+short(value)+"”", strings.ContainsAny(value, "*?[")
	switch name {
	case "search":
		f.Text = "a search finds " + quoted
		f.Hint = "Each word must be in the name, kind, SLS, function or target, or be a whole jid, or the first 4 or more characters of a run id or commit."
		if isGlob {
			f.Hint += " Search takes no globs; Name and SLS do."
		}
	case "status":
		f.Text = "the run's status is " + short(value)
		if v.query.Has("minion") && !v.query.Has("minion_status") {
			f.Hint = "Run status is that of the whole run. For the minion's own, use Minion status."
		}
	case "name", "sls":
		subject := map[string]string{"name": "the name", "sls": "an SLS"}[name]
		f.Text, f.Hint = subject+" fits "+quoted, capital(subject)+" must match as a whole, and in the same letter case."
		if !isGlob {
			f.Text, f.Instead = subject+" is exactly "+quoted, &Link{"Try *" + short(value) + "*", v.with(name, "*"+value+"*")}
		}
	case "minion":
		f.Text, f.Hint = "the minion "+quoted+" took part", "Minion takes a whole id in its own letter case, not a glob."
	case "minion_status":
		f.Text = cmp.Or(short(v.query.Get("minion")), "any minion") + " has the status " + short(value)
	case "since":
		f.Text = "the start is at or after " + moment(v.Since)
	case "until":
		f.Text = "the start is before " + moment(v.Until)
	case "caller":
		f.Text = "the caller is " + quoted
	}
	return f
}
