package config

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/saltproof/saltproof/api/client"
)

// Load gives the connection to the service. The URL has no default: on a CI machine, port 8080 is
// often Jenkins, which must not be sent the token.
func (f ClientFlags) Load(getenv func(string) string) (client.Config, error) {
	l, err := newLoader(f, getenv)
	if err != nil {
		return client.Config{}, err
	}
	c := client.Config{
		URL:      l.baseURL(l.require(l.find("url"), "the address of the service, such as https://saltproof.example.com")),
		Token:    l.token(l.require(l.secret("token"), "a token that the service knows, or a file with it as SALTPROOF_TOKEN_FILE")),
		CAFile:   l.find("ca_file").path(),
		Patience: l.duration("patience", 2*time.Minute),
	}
	return c, l.err()
}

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
