package report

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
)

// RequestField is one field of a request, with its value on one printable line.
type RequestField struct{ Name, Value string }

// RequestFields lays out a run's request for whoever is to approve it. Unlike a report it cuts nothing
// short, and the values are JSON, in which a line break or an escape sequence can hide no text.
func RequestFields(req ci.Request) (fields []RequestField) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(req) // it was read from JSON
	gjson.ParseBytes(data.Bytes()).ForEach(func(name, value gjson.Result) bool {
		spaced := jsontext.Value(value.Raw)
		_ = spaced.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) // if this fails, it is left as it was
		fields = append(fields, RequestField{name.Str, inline(string(spaced))})
		return true
	})
	return fields
}

// MaskedWarning tells an approver which parts of a run's request they cannot see. It is empty if there are none.
func MaskedWarning(req ci.Request) string {
	hidden := req.MaskedFields()
	if len(hidden) == 0 {
		return ""
	}
	return "Parts of the request are masked, in " + strings.Join(hidden, ", ") + ". The requester can mask any text, and an approval covers what is masked too."
}

// approvalView is the approval for which a run is waiting, as the page's reader may act on it.
type approvalView struct {
	ci.Approval
	Fields            []RequestField
	MaskedWarning     string
	Reader, FormToken string
	SignIn            string // the page's address without its signature, if it was opened by one
}

// FailedSoFar gives the minions whose failure was tolerated, or the run would not be waiting. They are a reason to turn it down.
func (p *runPage) FailedSoFar() []string {
	return p.Main.minionsWhere(isFailure)
}

// approvalViewOf gives nil unless the run is waiting for an approval.
func approvalViewOf(run ci.Run, options PageOptions) *approvalView {
	awaited, waits := run.Awaited()
	if !waits || run.Status.Finished() { // a client that gives up ends its copy of the run as an error
		return nil
	}
	view := &approvalView{
		Approval: awaited, Fields: RequestFields(run.Request), MaskedWarning: MaskedWarning(run.Request),
		Reader: options.Reader, FormToken: options.FormToken,
	}
	if options.Query != "" {
		view.SignIn = "./" + url.PathEscape(run.ID)
	}
	return view
}
