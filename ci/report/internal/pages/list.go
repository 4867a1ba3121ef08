package pages

import (
	"io"
	"maps"
	"net/url"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/words"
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
	view := listView{layoutData: page.Frame.titled("Runs", "./"), ListPage: page, query: url.Values{}}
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
	layoutData
	ListPage
	query url.Values // without the cursor, and without blank fields
}

// with gives the list's address with one parameter changed, or dropped if the value is empty.
func (v listView) with(name, value string) string {
	query := maps.Clone(v.query)
	if query.Set(name, value); value == "" {
		query.Del(name)
	}
	return words.Join("?", "./", query.Encode())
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
