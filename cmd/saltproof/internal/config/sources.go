package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci/document"
)

// source is one place that settings come from.
type source struct {
	get   func(key string) string
	spell func(key string) string // the key as a person wrote it there
	dir   string                  // where relative paths start; empty for the working directory
}

// value is one setting as it was given. Errors quote its name and never its text: a secret may
// have been put in the wrong place.
type value struct {
	text, name, dir string
}

func (v value) path() string {
	if v.text == "" || v.dir == "" || filepath.IsAbs(v.text) {
		return v.text
	}
	return filepath.Join(v.dir, v.text)
}

// loader looks settings up and gathers every problem, so that one start shows them all.
type loader struct {
	sources  []source
	file     file
	problems []error
}

func newLoader(flags any, getenv func(string) string) (*loader, error) {
	given := valuesOf(flags)
	l := &loader{sources: []source{
		{get: func(key string) string { return given[key] }, spell: flagName},
		{get: func(key string) string { return getenv(envName(key)) }, spell: envName},
	}}
	path := l.find("config").text
	if path == "" {
		return l, nil
	}
	var err error
	if l.file, err = readFile(path); err != nil {
		return nil, err
	}
	l.sources = append(l.sources, l.file.source(l.file.plain, ""))
	return l, nil
}

func flagName(key string) string { return "--" + strings.ReplaceAll(key, "_", "-") }
func envName(key string) string  { return "SALTPROOF_" + strings.ToUpper(key) }

func (l *loader) fail(format string, args ...any) {
	l.problems = append(l.problems, fmt.Errorf(format, args...))
}

func (l *loader) err() error { return errors.Join(l.problems...) }

func (l *loader) find(key string) value {
	for _, s := range l.sources {
		if text := s.get(key); text != "" {
			return value{text: text, name: s.spell(key), dir: s.dir}
		}
	}
	return value{name: envName(key)}
}

// secret finds a setting that may also be given as a file, under key_file.
func (l *loader) secret(key string) value { return l.secretIn(key, l.sources...) }

func (l *loader) secretIn(key string, sources ...source) value {
	for _, s := range sources {
		direct := value{text: s.get(key), name: s.spell(key), dir: s.dir}
		file := value{text: s.get(key + "_file"), name: s.spell(key + "_file"), dir: s.dir}
		switch {
		case direct.text != "" && file.text != "":
			l.fail("both %s and %s are set; keep one", direct.name, file.name)
			return direct
		case direct.text != "":
			return direct
		case file.text != "":
			text, err := readSecret(file.path())
			if err != nil {
				l.fail("%s: %w", file.name, err)
			}
			return value{text: text, name: file.name, dir: s.dir}
		}
	}
	return value{name: envName(key)}
}

func readSecret(path string) (string, error) {
	data, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		// The path stays out: it is the secret itself when the two forms were mixed up.
		return "", fmt.Errorf("cannot read the file that it names: %w", pathErr.Err)
	}
	if data, err = document.Text(data); err != nil {
		return "", err
	}
	// Blanks on the value's own line are kept: they may be part of a password.
	lines := slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	text := strings.Trim(strings.Join(lines, "\n"), "\r")
	switch {
	case text == "":
		return "", errors.New("the file is empty")
	case strings.ContainsAny(text, "\n\x00"):
		return "", errors.New("the file must hold the value alone, as one line of text")
	}
	return text, nil
}

// require complains of a missing setting, unless its file was found unreadable already.
func (l *loader) require(v value, what string) value {
	if v.text == "" && strings.HasPrefix(v.name, "SALTPROOF_") && !strings.HasSuffix(v.name, "_FILE") {
		l.fail("%s is not set: give %s", v.name, what)
	}
	return v
}
