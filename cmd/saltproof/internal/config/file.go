package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/document"
)

// file is the YAML file. The service and the client may share one.
type file struct {
	path  string
	plain map[string]string
	lists
}

// lists are the settings that only the file can give.
type lists struct {
	Callers       []auth.Caller `json:"callers"`
	MaskPatterns  []string      `json:"mask_patterns"`
	SlackWebhooks []struct {
		Name    string   `json:"name"`
		URL     string   `json:"url"`
		URLFile string   `json:"url_file"`
		Runs    []string `json:"runs"`
	} `json:"slack_webhooks"`
}

func (f file) source(values map[string]string, prefix string) source {
	return source{
		get:   func(key string) string { return values[key] },
		spell: func(key string) string { return prefix + key + " in " + f.path },
		dir:   filepath.Dir(f.path),
	}
}

func readFile(path string) (file, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return file{}, fmt.Errorf("cannot read the configuration: %w", err)
	}
	f := file{path: path, plain: map[string]string{}}
	if err := f.parse(data); err != nil {
		return file{}, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

var onlyComments = regexp.MustCompile(`^(\s|#.*(\n|$)|---\n)*$`)

func (f *file) parse(data []byte) error {
	if text, err := document.Text(data); err == nil && onlyComments.Match(text) {
		return nil
	}
	data, err := document.JSON(data)
	if err != nil {
		return err
	}
	var top map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&top) != nil {
		return errors.New(`must hold settings, one "name: value" on each line`)
	}

	fields := fieldsOf(reflect.TypeFor[lists]())
	plain := valuesOf(ServiceFlags{})
	maps.Copy(plain, valuesOf(ClientFlags{}))
	delete(plain, "config")
	for key := range plain {
		fields[key] = plainType
	}
	// A heading whose entries are all commented out is harmless here, unlike inside a caller.
	for key, v := range top {
		if v == nil && fields[key] != nil {
			delete(top, key)
		}
	}
	if err := checkKeys(top, fields, ""); err != nil {
		return err
	}
	for key := range plain {
		if v, given := top[key]; given {
			f.plain[key] = fmt.Sprint(v)
		}
	}
	return json.Unmarshal(data, &f.lists)
}

var (
	plainType  = reflect.TypeFor[any]()         // a plain setting, which any scalar can give
	valuesType = reflect.TypeFor[auth.Values]() // one scalar or a list of them
)

// checkKeys refuses unknown keys and wrong types at any depth. encoding/json can too, but it
// ignores case, and says neither where a key is nor what was meant.
func checkKeys(object map[string]any, fields map[string]reflect.Type, prefix string) error {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		t, known := fields[key]
		if !known {
			return unknownKey(prefix, key, slices.Sorted(maps.Keys(fields)))
		}
		if err := checkValue(object[key], t, prefix+key); err != nil {
			return err
		}
	}
	return nil
}

func checkValue(value any, t reflect.Type, path string) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	var fits bool
	switch v := value.(type) {
	case nil:
		return fmt.Errorf("%s has no value; give one, or leave it out", path)
	case map[string]any:
		if t.Kind() == reflect.Struct {
			return checkKeys(v, fieldsOf(t), path+".")
		}
		fits = t.Kind() == reflect.Map
	case []any:
		fits = t.Kind() == reflect.Slice
		for i := 0; fits && t != valuesType && i < len(v); i++ {
			if err := checkValue(v[i], t.Elem(), fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return err
			}
		}
	default:
		_, isText := v.(string)
		_, isBool := v.(bool)
		fits = t == plainType || t == valuesType || isText && t.Kind() == reflect.String || isBool && t.Kind() == reflect.Bool
	}
	if !fits {
		return fmt.Errorf("%s must be %s", path, describe(t))
	}
	return nil
}

func unknownKey(prefix, key string, known []string) error {
	// In "{token:abc}" or "token=abc:" the value has become part of the key.
	if i := strings.IndexAny(key, ":= "); i > 0 {
		return fmt.Errorf(`%s%s must be followed by ": " and its value`, prefix, key[:i])
	}
	if nearest := ci.Nearest(key, known); nearest != "" {
		return fmt.Errorf("unknown key %q; did you mean %q?", prefix+key, nearest)
	}
	return fmt.Errorf("unknown key %q; the known ones are %s", prefix+key, strings.Join(known, ", "))
}

func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	return fields
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice:
		return "a list, such as [a, b]"
	case reflect.Struct, reflect.Map:
		return `a map of "name: value"`
	case reflect.Bool:
		return "true or false"
	default:
		return "one piece of text; put it in quotes"
	}
}
