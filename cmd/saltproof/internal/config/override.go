package config

import (
	"fmt"
	"net/url"
	"strings"
)

// URLOverride gives a warning if a flag or a variable has replaced the file's url with another one,
// and otherwise "". A variable that was exported earlier is easy to forget.
func (f ClientFlags) URLOverride(getenv func(string) string) string {
	l, err := newLoader(f, getenv)
	if err != nil {
		return "" // Load reports it
	}
	used, inFile := l.find("url"), trimURL(l.file.plain["url"])
	if inFile == "" || inFile == trimURL(used.text) {
		return ""
	}
	return fmt.Sprintf("%s overrides url in %s: using %s, not %s", used.name, l.file.path, shownURL(trimURL(used.text)), shownURL(inFile))
}

func trimURL(text string) string { return strings.TrimRight(strings.TrimSpace(text), "/") }

// shownURL leaves out a user, a password, a query and a fragment. The file's url has passed no check,
// so it may also be a secret that was put in the wrong place.
func shownURL(text string) string {
	u, err := url.Parse(text)
	// A password with a slash in it is read as a port and a path.
	if err != nil || u.Host == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return "an address that cannot be shown"
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}
