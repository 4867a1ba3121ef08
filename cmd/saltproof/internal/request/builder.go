package request

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/saltproof/saltproof/ci/document"
)

// object is a JSON object whose numbers are json.Number, and so stay as written.
type object = map[string]any

// builder lays files and flags over each other, as one JSON object. It keeps the first error.
type builder struct {
	tree  object
	stdin io.Reader // nil once it has been read
	err   error
}

func (b *builder) fail(format string, args ...any) {
	if b.err == nil {
		b.err = fmt.Errorf(format, args...)
	}
}

func (b *builder) overlay(over object) { merge(b.tree, over) }

// merge lays one object over another. Objects merge at every depth; anything else is replaced.
func merge(under, over object) {
	for key, value := range over {
		below, belowIsObject := under[key].(object)
		if above, ok := value.(object); ok && belowIsObject {
			merge(below, above)
		} else {
			under[key] = value
		}
	}
}

func (b *builder) decode(data []byte, err error) (tree object) {
	if err == nil {
		err = unmarshal(data, &tree)
	}
	if err != nil {
		b.fail("reading the flags: %w", err)
	}
	return tree
}

func (b *builder) file(flag, path string) (tree object) {
	data, err := b.read(path)
	if err == nil {
		data, err = document.JSON(data)
	}
	if err == nil && (unmarshal(data, &tree) != nil || tree == nil) {
		err = errors.New(`it must hold a map, one "name: value" on each line`)
	}
	if err != nil {
		b.fail("%s %s: %w", flag, path, err)
	}
	return tree
}

// request replaces one of the requests around the work, if its flag is given.
func (b *builder) request(field string, path *string) {
	if path != nil {
		b.tree[field] = b.file("--"+strings.ReplaceAll(field, "_", "-"), *path)
	}
}

func (b *builder) read(path string) ([]byte, error) {
	switch {
	case path == "":
		return nil, errors.New("the file name is empty; is a CI variable unset?")
	case path != "-":
		return os.ReadFile(path)
	case b.stdin == nil:
		return nil, errors.New("only one flag can read standard input")
	}
	defer func() { b.stdin = nil }()
	return io.ReadAll(b.stdin)
}

// pairs sets KEY=VALUE flags in a field. Its errors show no value, which may be a secret.
func (b *builder) pairs(field, flag string, pairs []string, parse func(string) (any, error)) {
	values := object{}
	for i, pair := range pairs {
		key, text, found := strings.Cut(pair, "=")
		if !found || key == "" || key != strings.TrimSpace(key) || strings.ContainsAny(key, `{"`) {
			b.fail("%s number %d must be KEY=VALUE, with no space before the = sign", flag, i+1)
			return
		}
		if _, repeated := values[key]; repeated {
			b.fail("%s gives %q twice", flag, key)
		}
		value, err := parse(text)
		if err != nil {
			b.fail("%s %s: %w", flag, key, err)
		}
		values[key] = value
	}
	if len(values) > 0 {
		b.overlay(object{field: values})
	}
}

func asText(text string) (any, error) { return text, nil }

func asJSON(text string) (value any, err error) {
	if !json.Valid([]byte(text)) {
		return nil, errors.New(`the value must be JSON, such as true, 3 or ["a"]; for text use --kwarg`)
	}
	data, err := document.JSON([]byte(text))
	if err == nil {
		err = unmarshal(data, &value)
	}
	return value, err
}

func unmarshal(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}
