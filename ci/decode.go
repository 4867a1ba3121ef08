package ci

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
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
	return fill(reflect.ValueOf(r).Elem(), object, "")
}

func fill(dst reflect.Value, value any, path string) *FieldError {
	if raw, ok := dst.Addr().Interface().(*json.RawMessage); ok {
		*raw, _ = json.Marshal(value) // it was read from JSON
		return nil
	}
	if value == nil {
		return refuse(path, "must not be null; leave it out instead")
	}
	if dst.Kind() == reflect.Pointer {
		dst.Set(reflect.New(dst.Type().Elem()))
		dst = dst.Elem()
	}
	if quantity, ok := dst.Addr().Interface().(encoding.TextUnmarshaler); ok {
		if err := quantity.UnmarshalText(fmt.Append(nil, value)); err != nil {
			return refuse(path, "%v", err)
		}
		return nil
	}
	switch dst.Kind() {
	case reflect.Struct:
		return fillStruct(dst, value, path)
	case reflect.Slice:
		return fillSlice(dst, value, path)
	case reflect.Map:
		object, ok := value.(map[string]any)
		if !ok {
			return refuse(path, "must be an object, not %s", typeOf(value))
		}
		if len(object) > 0 {
			dst.Set(reflect.ValueOf(object))
		}
	case reflect.Bool:
		flag, ok := value.(bool)
		if !ok {
			return refuse(path, "must be true or false, without quotes, not %s", typeOf(value))
		}
		dst.SetBool(flag)
	case reflect.Int:
		number, _ := value.(json.Number)
		count, err := strconv.ParseUint(string(number), 10, 31)
		if err != nil {
			return refuse(path, "must be a count such as 3, without quotes")
		}
		dst.SetInt(int64(count))
	default:
		text, ok := value.(string)
		if !ok {
			return refuse(path, "must be a string, in quotes, not %s", typeOf(value))
		}
		dst.SetString(text)
	}
	return nil
}

func fillSlice(dst reflect.Value, value any, path string) *FieldError {
	items, ok := value.([]any)
	switch {
	case !ok:
		return refuse(path, "must be an array, not %s", typeOf(value))
	case len(items) == 0:
		return nil
	case dst.Type() == reflect.TypeOf(items):
		dst.Set(reflect.ValueOf(items))
		return nil
	}
	dst.Set(reflect.MakeSlice(dst.Type(), len(items), len(items)))
	for i, item := range items {
		if err := fill(dst.Index(i), item, at(path, i)); err != nil {
			return err
		}
	}
	return nil
}

func fillStruct(dst reflect.Value, value any, path string) *FieldError {
	object, ok := value.(map[string]any)
	if !ok {
		return refuse(path, "must be an object, not %s", typeOf(value))
	}
	fields := fieldsOf(dst.Type())
	for _, name := range sortedKeys(object) {
		index, known := fields[name]
		if !known {
			return refuse(under(path, name), "unknown field; %s", suggestField(name, path, sortedKeys(fields)))
		}
		if err := fill(dst.Field(index), object[name], under(path, name)); err != nil {
			return err
		}
	}
	return nil
}

// fieldsOf gives the position of each of a struct's fields by its JSON name.
func fieldsOf(t reflect.Type) map[string]int {
	fields := make(map[string]int, t.NumField())
	for i := range t.NumField() {
		name, _, _ := strings.Cut(t.Field(i).Tag.Get("json"), ",")
		fields[name] = i
	}
	return fields
}

func typeOf(value any) string {
	switch value.(type) {
	case string:
		return "a string"
	case json.Number:
		return "a number"
	case bool:
		return "a boolean"
	case []any:
		return "an array"
	case map[string]any:
		return "an object"
	}
	return "null"
}

// under names a key of the object at path. A key can be any text, so an odd one is quoted and cut.
func under(path, key string) string {
	if quoted := fmt.Sprintf("%.40q", key); key == "" || quoted != `"`+key+`"` {
		key = quoted
	}
	if path == "" {
		return key
	}
	return path + "." + key
}

func at(path string, index int) string { return fmt.Sprintf("%s[%d]", path, index) }
