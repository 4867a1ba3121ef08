package config

import (
	"strings"
	"time"
	"unicode"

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

// token drops the space that comes along with pasting, and refuses what no header can carry.
func (l *loader) token(v value) string {
	token := strings.TrimSpace(v.text)
	if strings.ContainsFunc(token, unicode.IsControl) {
		l.fail("%s holds a line break or another control character", v.name)
	}
	return token
}
