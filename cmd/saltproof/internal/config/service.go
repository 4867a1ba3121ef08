package config

import (
	"cmp"
	"log/slog"
	"net"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/saltproof/saltproof/api"
	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/notify"
	"github.com/saltproof/saltproof/saltclient"
)

// Service is everything that the service is told. It holds secrets: never log it.
type Service struct {
	Salt                    saltclient.Config
	Syndic, Watch           bool
	StateProgress           *bool // nil is auto
	Listen, URL             string
	Environment             string
	TLSCertFile, TLSKeyFile string
	Token                   string
	Callers                 []auth.Caller
	Database                string
	MaskPatterns            []*regexp.Regexp
	Webhooks                []notify.Webhook
	Notifications           []notify.Destination
	Hooks                   []api.Hook
	Statuses                []notify.CommitStatuses // of the hooks that have a forge token
	Retention               time.Duration           // zero keeps runs forever
	LogLevel                slog.Level
	LogFormat               string

	// Zero leaves these to the packages that use them.
	Lease, UncertainWait time.Duration
	MaxUnfinished        int

	secretKey string
}

// Load gives the settings of the service. It reads files and writes none.
func (f ServiceFlags) Load(getenv func(string) string) (Service, error) {
	l, err := newLoader(f, getenv)
	if err != nil {
		return Service{}, err
	}
	s := Service{
		Salt:          l.salt(),
		Syndic:        l.choice("salt_syndic", "false", "true") == "true",
		Watch:         l.choice("watch", "false", "true") == "true",
		Listen:        l.listen(),
		URL:           l.baseURL(l.find("url")),
		Environment:   l.environment(),
		Database:      l.database(),
		Retention:     l.retention(),
		LogFormat:     l.choice("log_format", "json", "text"),
		Lease:         l.duration("lease", 0),
		UncertainWait: l.duration("uncertain_wait", 0),
		MaxUnfinished: l.count("max_unfinished"),
	}
	s.StateProgress, s.MaskPatterns = l.stateProgress(), withPassword(l.maskPatterns(), s.Salt.Password)
	for _, c := range l.file.Callers {
		s.Callers = append(s.Callers, auth.Caller(c))
	}
	s.Webhooks, s.Notifications = l.notifications()
	s.Hooks, s.Statuses = l.hooks()
	s.TLSCertFile, s.TLSKeyFile = l.pair("tls_cert_file", "tls_key_file")
	s.secretKey = l.secretKey(s.Database)
	_ = s.LogLevel.UnmarshalText([]byte(l.choice("log_level", "info", "debug", "warn", "error")))

	token := l.secret("token")
	if len(s.Callers) == 0 {
		l.require(token, `it a token made by "saltproof token", or list callers in the configuration file`)
	}
	s.Token = l.token(token)
	return s, l.err()
}

func (l *loader) stateProgress() *bool {
	choice := l.choice("state_progress", "auto", "true", "false")
	if choice == "auto" {
		return nil
	}
	return new(choice == "true")
}

func (l *loader) listen() string {
	v := l.find("listen")
	address := cmp.Or(v.text, "127.0.0.1:8080")
	if _, _, err := net.SplitHostPort(address); err != nil {
		l.fail("%s must be a host and a port, such as 127.0.0.1:8080, or :8080 for every interface", v.name)
	}
	return address
}

func (l *loader) database() string {
	v := l.secret("database")
	v.text = strings.TrimSpace(v.text)
	switch {
	case v.text == "":
		return "saltproof.db"
	case isPostgres(v.text):
		return v.text
	case strings.Contains(v.text, "://") || strings.Contains(v.text, "password="):
		// Taken for a path, it would become a file name with a password in it.
		l.fail("%s must be the path of a SQLite file, or a URL that starts with postgres://", v.name)
	}
	return v.path()
}

func isPostgres(database string) bool {
	return strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://")
}

// retention takes no bare number but zero: 30 seconds read for 30 days would delete the history.
func (l *loader) retention() time.Duration {
	v := l.find("retention")
	text := cmp.Or(v.text, "30d")
	if days, ok := ci.ParseDays(text); ok {
		return days
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		l.fail(`%s must be a duration with a unit, such as "30d" or "12h", or 0 to keep runs forever`, v.name)
	}
	return d
}

// ordinaryText is a password such as "salt", which the masks in a report would give away.
var ordinaryText = regexp.MustCompile(`^(.{0,5}|[A-Za-z]{0,11})$`)

// withPassword adds a pattern for saltproof's own Salt password, which a minion may print.
func withPassword(patterns []*regexp.Regexp, password string) []*regexp.Regexp {
	if pattern, err := regexp.Compile(regexp.QuoteMeta(password)); err == nil && !ordinaryText.MatchString(password) {
		return append(patterns, pattern)
	}
	return patterns
}

func (l *loader) maskPatterns() []*regexp.Regexp {
	var patterns []*regexp.Regexp
	for i, text := range l.file.MaskPatterns {
		// A pattern may spell out the secret that it hides, so neither error quotes it.
		pattern, err := regexp.Compile(text)
		switch {
		case err != nil:
			l.fail("mask_patterns[%d] in %s is not a regular expression in RE2 syntax", i, l.file.path)
		case pattern.MatchString(""):
			l.fail("mask_patterns[%d] in %s matches empty text; make it match at least one character", i, l.file.path)
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

// maxEnvironment, in characters, fits a phone's header bar and leaves most of a commit status to the verdict.
const maxEnvironment = 32

func (l *loader) environment() string {
	v := l.find("environment")
	label := strings.TrimSpace(v.text)
	switch {
	case !utf8.ValidString(label) || strings.ContainsFunc(label, func(r rune) bool { return !unicode.IsPrint(r) }):
		l.fail("%s must be one line of printable text, such as production", v.name)
	case utf8.RuneCountInString(label) > maxEnvironment:
		l.fail("%s must have at most %d characters", v.name, maxEnvironment)
	}
	return label
}
