package ci

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/saltproof/saltproof/ci/document"
)

const maxDepth = 64

// readTree decodes one JSON value. Unlike encoding/json it refuses repeated keys and broken
// Unicode, which would otherwise reach Salt as something that the caller did not write.
func readTree(data []byte) (any, *FieldError) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, refuse("", "is empty")
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(data))
	for {
		_, err := tokens.ReadToken()
		var syntax *jsontext.SyntacticError
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName) && errors.As(err, &syntax):
			path := ""
			for name := range syntax.JSONPointer.Tokens() {
				path = under(path, name)
			}
			return nil, refuse(path, "is given twice")
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, refuse("", "the JSON is cut short")
		case err != nil:
			return nil, refuse("", "is not valid JSON after byte %d", tokens.InputOffset())
		case tokens.StackDepth() > maxDepth:
			for name := range tokens.StackPointer().Tokens() {
				return nil, refuse(under("", name), "is nested deeper than the limit of %d levels", maxDepth)
			}
		}
		if tokens.StackDepth() == 0 {
			break
		}
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&tree) != nil || len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		return nil, refuse("", "has more text after its end, at byte %d", decoder.InputOffset())
	}
	return tree, nil
}

// decode fills a request from a tree, by the json tags of its fields.
func decode(object map[string]any, r *Request) *FieldError {
	type fields Request             // without UnmarshalJSON, which is not strict
	data, _ := json.Marshal(object) // it was read from JSON
	switch m := document.Decode(data, (*fields)(r)); {
	case m == nil:
		return nil
	case m.Known != nil:
		return refuse(under(m.Path, m.Key), "unknown field; %s", suggestField(m.Key, m.Path, m.Known))
	case m.Reason != nil:
		return refuse(m.Path, "%v", m.Reason)
	case m.Got == 'n':
		return refuse(m.Path, "must not be null; leave it out instead")
	case m.Want == reflect.Int:
		return refuse(m.Path, "must be a count such as 3, without quotes")
	default:
		return refuse(m.Path, "must be %s, not %s", wantedNames[m.Want], jsonKindNames[m.Got])
	}
}

var (
	wantedNames = map[reflect.Kind]string{
		reflect.Struct: "an object", reflect.Map: "an object", reflect.Slice: "an array",
		reflect.Bool: "true or false, without quotes", reflect.String: "a string, in quotes",
	}
	jsonKindNames = map[jsontext.Kind]string{
		'"': "a string", '0': "a number", 't': "a boolean", 'f': "a boolean", '[': "an array", '{': "an object", 'n': "null",
	}
)

func typeOf(value any) string {
	data, _ := json.Marshal(value) // it was read from JSON
	return jsonKindNames[jsontext.Value(data).Kind()]
}

// otherSpellings maps what salt-api, the salt command and other tools call a field to our name,
// and a nested field written at the top to its full path.
var otherSpellings = map[string]string{
	"tgt": "target", "tgt_type": "target_type", "expr_form": "target_type", "fun": "function",
	"arg": "args", "kwarg": "kwargs", "mods": "sls", "state": "sls", "states": "sls", "client": "kind",
	"env": "saltenv", "dry_run": "test", "dry-run": "test", "dryrun": "test", "check": "test", "noop": "test",
	"batch_size": "batch", "minions": "expect.minions", "min_minions": "expect.min_minions",
	"no_changes": "expect.no_changes", "ignore_changes": "expect.ignore_changes",
	"missing": "allow.missing", "failures": "allow.failures", "allow_fail": "allow.failures",
}

func suggestField(name, path string, known []string) string {
	meant := otherSpellings[strings.ToLower(name)]
	if meant == "" || path != "" {
		meant = Nearest(name, known)
	}
	if meant == "" {
		return "the fields are " + strings.Join(known, ", ")
	}
	return fmt.Sprintf("did you mean %q?", meant)
}
