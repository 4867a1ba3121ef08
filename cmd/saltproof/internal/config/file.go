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
	Callers       []caller       `json:"callers"`
	Hooks         []hook         `json:"hooks"`
	MaskPatterns  []string       `json:"mask_patterns"`
	Notifications []notification `json:"notifications"`
	SlackWebhooks []slackWebhook `json:"slack_webhooks"`
}

// caller lacks the UnmarshalJSON of auth.Caller, whose errors say neither where a key is nor what was meant.
type caller auth.Caller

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

	plain := valuesOf(ServiceFlags{})
	maps.Copy(plain, valuesOf(ClientFlags{}))
	delete(plain, "config")
	plainKeys := slices.Sorted(maps.Keys(plain))
	for _, key := range plainKeys {
		switch value := top[key].(type) {
		case nil:
		case map[string]any, []any:
			return fmt.Errorf("%s must be %s", key, describe(reflect.String))
		default:
			f.plain[key] = fmt.Sprint(value)
		}
		delete(top, key)
	}
	for key, value := range top {
		// A heading whose entries are all commented out is an empty list here, unlike inside a caller.
		if value == nil {
			top[key] = []any{}
		}
	}
	data, _ = json.Marshal(top) // it was read from JSON
	switch m := document.Decode(data, &f.lists); {
	case m == nil:
		return nil
	case m.Known != nil && m.Path == "":
		return unknownKey("", m.Key, slices.Sorted(slices.Values(append(m.Known, plainKeys...))))
	case m.Known != nil:
		return unknownKey(m.Path+".", m.Key, m.Known)
	case m.Reason != nil:
		return fmt.Errorf("%s: %w", m.Path, m.Reason)
	case m.Got == 'n':
		return fmt.Errorf("%s has no value; give one, or leave it out", m.Path)
	default:
		return fmt.Errorf("%s must be %s", m.Path, describe(m.Want))
	}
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

func describe(kind reflect.Kind) string {
	switch kind {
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
