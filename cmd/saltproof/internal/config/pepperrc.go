package config

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/saltproof/saltproof/ci/document"
)

// pepperProfile is one section of a .pepperrc.
type pepperProfile struct {
	place  string            // the section and the file, for messages
	values map[string]string // by key in upper case
}

var errNoProfile = errors.New("there is no such profile")

// likeConfigparser takes a value as Python's configparser does: all that follows the first = or :, with
// any # ; % or backslash in it. Shadows are the values of a key that is given twice.
var likeConfigparser = ini.LoadOptions{
	InsensitiveKeys: true, IgnoreInlineComment: true, IgnoreContinuation: true, PreserveSurroundedQuote: true,
	AllowShadows: true, AllowDuplicateShadowValues: true, PreserveEmptyShadowValues: true,
}

// The library has no option to keep the ` or """ that a value starts with, so quoteMark goes before each
// until the file is parsed. document.Text has refused a file with that character.
const quoteMark = "\x00"

var markQuotes = strings.NewReplacer("`", quoteMark+"`", `"`, quoteMark+`"`)

func readPepperProfile(path, name string) (pepperProfile, error) {
	profile := pepperProfile{place: fmt.Sprintf("[%s] of %s", name, path), values: map[string]string{}}
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = document.Text(data)
	}
	if err != nil {
		return profile, fmt.Errorf("cannot read pepper's settings from %s: %w", path, err)
	}
	text := markQuotes.Replace(string(data))
	file, err := ini.LoadSources(likeConfigparser, []byte(text))
	if err != nil {
		// The library's error quotes the line, which may be a password, and does not number it.
		line := slices.IndexFunc(strings.Split(text, "\n"), func(line string) bool {
			_, err := ini.LoadSources(likeConfigparser, []byte(line))
			return err != nil
		})
		return profile, fmt.Errorf("line %d of %s is not a [section], a NAME=value or a comment", line+1, path)
	}
	section, err := file.GetSection(markQuotes.Replace(name))
	if err != nil {
		return profile, fmt.Errorf("%s: %w; the file has %q", profile.place, errNoProfile, file.SectionStrings()[1:])
	}
	// Keys and Value, unlike Key and String, neither inherit from [a] in [a.b] nor expand %(name)s.
	for _, key := range slices.Concat(file.Section(ini.DefaultSection).Keys(), section.Keys()) {
		upper := strings.ToUpper(key.Name())
		if strings.HasPrefix(upper, "SALTAPI_") && len(key.ValueWithShadows()) > 1 {
			return profile, fmt.Errorf("%s is given twice in %s; keep one", upper, profile.place)
		}
		profile.values[upper] = strings.ReplaceAll(key.Value(), quoteMark, "")
	}
	return profile, nil
}
