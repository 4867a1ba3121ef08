package command

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/kong"
)

// parse is kong's Parse, made to refuse what kong would alter or drop in silence.
func parse(parser *kong.Kong, args []string) (*kong.Context, error) {
	for i, arg := range args {
		if !utf8.ValidString(arg) {
			return nil, fmt.Errorf("argument %d is not UTF-8", i+1)
		}
	}
	parsed, err := parser.Parse(args)
	if failed, ok := errors.AsType[*kong.ParseError](err); ok && failed.Context.Selected() != nil {
		if strings.HasPrefix(err.Error(), "unexpected argument") {
			// The word is left out: it may be the second half of a password.
			err = errors.New("a word belongs to no flag: quote a value that has spaces or a *, and write a switch as --test or --test=false")
		}
		return nil, fmt.Errorf(`%w (see "saltproof %s --help")`, err, failed.Context.Selected().Name)
	}
	if err != nil {
		return nil, err
	}
	// Otherwise --target a --target b would pass with a left out.
	seen := map[*kong.Flag]bool{}
	for _, step := range parsed.Path {
		if step.Flag != nil && seen[step.Flag] && !step.Flag.IsCumulative() {
			return nil, fmt.Errorf("--%s is given twice", step.Flag.Name)
		}
		seen[step.Flag] = true
	}
	return parsed, nil
}

// runID is a run's id as an argument.
type runID string

func (id runID) Validate() error {
	if id == "" {
		return errors.New("the run's id is empty; is a CI variable unset?")
	}
	return nil
}
