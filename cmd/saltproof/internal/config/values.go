package config

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/saltproof/saltproof/ci"
)

func (l *loader) webURL(v value) string {
	text := strings.TrimSpace(v.text)
	if text == "" {
		return ""
	}
	if u, err := url.Parse(text); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		l.fail("%s must be a URL that starts with https:// or http://", v.name)
	}
	return text
}

// baseURL is a URL that paths are appended to, and that may be shown.
func (l *loader) baseURL(v value) string {
	text := l.webURL(v)
	if u, err := url.Parse(text); err == nil && (u.User != nil || strings.ContainsAny(text, "?#")) {
		l.fail("%s must not hold a user, a password, a query or a fragment", v.name)
	}
	return strings.TrimRight(text, "/")
}

// pair finds a certificate and its key.
func (l *loader) pair(certKey, keyKey string) (cert, key string) {
	c, k := l.find(certKey), l.find(keyKey)
	if (c.text == "") != (k.text == "") {
		l.fail("%s and %s go together; set both or neither", c.name, k.name)
	}
	return c.path(), k.path()
}

func (l *loader) duration(key string, fallback time.Duration) time.Duration {
	v := l.find(key)
	if v.text == "" {
		return fallback
	}
	var d ci.Duration
	if err := d.UnmarshalText([]byte(v.text)); err != nil {
		l.fail("%s %w", v.name, err)
	}
	return time.Duration(d)
}

func (l *loader) count(key string) int {
	v := l.find(key)
	n, err := strconv.Atoi(v.text)
	if v.text != "" && (err != nil || n < 1) {
		l.fail("%s must be a whole number above zero", v.name)
	}
	return n
}

// choice gives one of the options, in any case. The first is the default.
func (l *loader) choice(key string, options ...string) string {
	v := l.find(key)
	for _, option := range options {
		if strings.EqualFold(option, cmp.Or(v.text, options[0])) {
			return option
		}
	}
	l.fail("%s must be one of %s", v.name, strings.Join(options, ", "))
	return options[0]
}

// token drops the space that comes along with pasting, and refuses what no header can carry.
func (l *loader) token(v value) string {
	token := strings.TrimSpace(v.text)
	if strings.ContainsFunc(token, unicode.IsControl) {
		l.fail("%s holds a line break or another control character", v.name)
	}
	return token
}
