package document

import (
	"encoding"
	jsonv1 "encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Mismatch says where JSON does not fit the struct that it is decoded into. It holds none of the JSON's values.
type Mismatch struct {
	Path   string        // such as "callers[0].allow"
	Key    string        // an unknown key of the object at Path
	Known  []string      // that object's own keys, sorted; nil unless the fault is an unknown key
	Want   reflect.Kind  // of the field at Path
	Got    jsontext.Kind // of the JSON there
	Reason error         // what the field's own unmarshal method said, if it has one
}

// ownReason marks the error of a field's own unmarshal method. The library's errors may quote a value.
type ownReason struct{ error }

var (
	errNull  = errors.New("null")
	errCount = errors.New("not a count")
	strict   = json.JoinOptions(json.RejectUnknownMembers(true), json.WithUnmarshalers(json.UnmarshalFromFunc(decodeField)))
)

// Decode fills a struct from valid JSON. It refuses an unknown key, a key in another case, null in
// a typed field, and an int that is not a count. Untyped numbers become json.Number.
func Decode(data []byte, into any) *Mismatch {
	err := json.Unmarshal(data, into, strict)
	if err == nil {
		return nil
	}
	failed, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return &Mismatch{Reason: errors.New("is not valid JSON")}
	}
	m, at := &Mismatch{Want: failed.GoType.Kind(), Got: failed.JSONKind}, failed.JSONPointer
	switch own, isOwn := errors.AsType[ownReason](err); {
	case isOwn:
		m.Reason = own.error
	case errors.Is(err, errNull):
		m.Want, m.Got = reflect.Invalid, 'n'
	case errors.Is(err, errCount):
		m.Want = reflect.Int
	case errors.Is(err, json.ErrUnknownName):
		m.Key, m.Known, at = at.LastToken(), keysOf(failed.GoType), at.Parent()
	}
	for token := range at.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			m.Path += "[" + token + "]"
		} else {
			m.Path += "." + token
		}
	}
	m.Path = strings.TrimPrefix(m.Path, ".")
	return m
}

// decodeField runs before the library decodes any value. errors.ErrUnsupported leaves the value to it.
func decodeField(in *jsontext.Decoder, field any) error {
	kind := in.PeekKind()
	switch field := field.(type) {
	case *jsonv1.RawMessage:
		return errors.ErrUnsupported
	case *any:
		if kind != '0' {
			return errors.ErrUnsupported
		}
		number, err := in.ReadValue()
		*field = jsonv1.Number(number)
		return err
	}
	if kind == 'n' {
		return errNull
	}
	var err error
	switch field := field.(type) {
	case *int:
		value, _ := in.ReadValue()
		count, err := strconv.ParseUint(string(value), 10, 31)
		if *field = int(count); err != nil {
			return errCount
		}
	case encoding.TextUnmarshaler: // the library would refuse a number, as in "timeout": 90
		value, _ := in.ReadValue()
		if kind == '"' {
			value, _ = jsontext.AppendUnquote(nil, value)
		}
		err = field.UnmarshalText(value)
	case jsonv1.Unmarshaler:
		value, _ := in.ReadValue()
		err = field.UnmarshalJSON(value)
	default:
		return errors.ErrUnsupported
	}
	if err != nil {
		return ownReason{err}
	}
	return nil
}

func keysOf(object reflect.Type) []string {
	keys := []string{}
	for field := range object.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
