// Package document reads JSON and YAML as people really save them, and alters no value on the way.
// Its errors give a line and never quote a value, which may be a secret.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const maxDepth = 64

// What starts like JSON must be JSON. YAML would accept {"version": }, left by an unset variable.
var startsAsJSON = regexp.MustCompile(`^\s*[{\[][\s{\[]*"`)

// JSON turns one JSON or YAML document into JSON. Numbers and whatever YAML would rewrite, such as
// 1.10 and 007, stay as typed. Repeated keys and more than 64 levels of nesting are refused.
func JSON(data []byte) ([]byte, error) {
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d: this is not UTF-8; save it as UTF-8", i+1)
		}
	}
	if !startsAsJSON.Match(text) && !jsontext.Value(text).IsValid() {
		return fromYAML(text)
	}
	if err := checkJSON(text); err != nil {
		return nil, err
	}
	return bytes.TrimSpace(text), nil
}

func checkJSON(text []byte) error {
	fail := func(offset int64, format string, args ...any) error {
		before := text[:offset]
		column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
		return fmt.Errorf("line %d, column %d: %s", bytes.Count(before, []byte("\n"))+1, column, fmt.Sprintf(format, args...))
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(text))
	for {
		_, err := tokens.ReadToken()
		syntax := &jsontext.SyntacticError{ByteOffset: tokens.InputOffset()}
		errors.As(err, &syntax)
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			return fail(syntax.ByteOffset, repeatedKey, syntax.JSONPointer.LastToken())
		case errors.Is(err, io.ErrUnexpectedEOF):
			return fail(int64(len(text)), "the JSON is cut short")
		case err != nil:
			return fail(syntax.ByteOffset, "this is not valid JSON; look for a missing value, comma or quote, a comment, or a comma too many")
		case tokens.StackDepth() > maxDepth:
			return fail(tokens.InputOffset(), tooDeep, maxDepth)
		case tokens.StackDepth() > 0:
			continue
		}
		if rest := bytes.TrimLeft(text[tokens.InputOffset():], " \t\n"); len(rest) > 0 {
			return fail(int64(len(text)-len(rest)), "more text follows the JSON; give one document")
		}
		return nil
	}
}

const (
	repeatedKey = "the key %.40q is given twice"
	tooDeep     = "nested deeper than the limit of %d levels"
)
