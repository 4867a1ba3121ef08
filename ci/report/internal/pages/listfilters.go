package pages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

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
	quoted, isGlob := "“"+clean.Short(value)+"”", strings.ContainsAny(value, "*?[")
	switch name {
	case "search":
		f.Text = "a search finds " + quoted
		f.Hint = "Each word must be in the name, kind, SLS, function or target, or be a whole jid, or the first 4 or more characters of a run id or commit."
		if isGlob {
			f.Hint += " Search takes no globs; Name and SLS do."
		}
	case "status":
		f.Text = "the run's status is " + clean.Short(value)
		if v.query.Has("minion") && !v.query.Has("minion_status") {
			f.Hint = "Run status is that of the whole run. For the minion's own, use Minion status."
		}
	case "name", "sls":
		subject := map[string]string{"name": "the name", "sls": "an SLS"}[name]
		f.Text, f.Hint = subject+" fits "+quoted, words.Capital(subject)+" must match as a whole, and in the same letter case."
		if !isGlob {
			f.Text, f.Instead = subject+" is exactly "+quoted, &Link{"Try *" + clean.Short(value) + "*", v.with(name, "*"+value+"*")}
		}
	case "minion":
		f.Text, f.Hint = "the minion "+quoted+" took part", "Minion takes a whole id in its own letter case, not a glob."
	case "minion_status":
		f.Text = cmp.Or(clean.Short(v.query.Get("minion")), "any minion") + " has the status " + clean.Short(value)
	case "since":
		f.Text = "the start is at or after " + words.Timestamp(v.Since)
	case "until":
		f.Text = "the start is before " + words.Timestamp(v.Until)
	case "caller":
		f.Text = "the caller is " + quoted
	}
	return f
}
