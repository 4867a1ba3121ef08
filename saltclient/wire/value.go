// Package wire decodes what Salt sends: its shapes, and its not-quite-JSON. It uses no network.
package wire

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"golang.org/x/text/transform"
)

// Value is a piece of valid JSON of any shape. Strings read from it share its memory: clone one
// that is kept, or it keeps the whole event alive.
type Value = gjson.Result

// Parse reads JSON as Python writes it. Bare NaN and Infinity become strings.
func Parse(data []byte) (Value, error) {
	if !valid(data) {
		data, _, _ = transform.Bytes(&nonFiniteQuoter{}, data) // it has no error of its own
		if !valid(data) {
			return Value{}, syntaxError(data)
		}
	}
	return gjson.Parse(string(bytes.TrimSpace(data))), nil
}

var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func valid(data []byte) bool { return jsontext.Value(data).IsValid(lenient...) }

// syntaxError gives the place but none of the text, which may hold a secret.
func syntaxError(data []byte) error {
	_, err := jsontext.NewDecoder(bytes.NewReader(data), lenient...).ReadValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("not JSON: broken or cut short at byte %d of %d", syntax.ByteOffset, len(data))
	}
	return errors.New("not one JSON value")
}

// Strings reads a list of strings, or one string, as copies.
func Strings(v Value) []string {
	var list []string
	for _, item := range v.Array() {
		list = append(list, strings.Clone(item.String()))
	}
	return list
}

// Text gives a string as it is, a list as one item a line, and anything else as JSON.
func Text(v Value) string {
	if v.IsArray() {
		return strings.Join(Strings(v), "\n")
	}
	if v.Type == gjson.String || v.Type == gjson.Null {
		return v.Str
	}
	return v.Raw
}

// Trimmed is what Salt puts for a long text or list, in an event over max_event_size.
const Trimmed = "VALUE_TRIMMED"

// IsTrimmed reports whether Salt has cut a part out of a value, to keep an event within max_event_size.
func IsTrimmed(v Value) bool {
	// JSON is full of quotes, which makes a search that begins with one slow.
	return strings.Contains(v.Raw, Trimmed) && strings.Contains(v.Raw, `"`+Trimmed+`"`)
}
