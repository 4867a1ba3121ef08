package describe

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
)

// Title names a request: "dry run of deploy (state app on web*)".
func Title(req ci.Request) string {
	text := cmp.Or(clean.Short(req.Title()), "run")
	if req.Name != "" {
		text = clean.Short(req.Name) + " (" + text + ")"
	}
	if req.DryRun() {
		return "dry run of " + text
	}
	return text
}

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
		fields = append(fields, RequestField{name.Str, clean.OneLine(string(spaced))})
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
