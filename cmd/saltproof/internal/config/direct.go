package config

import (
	"regexp"
	"strings"
	"time"

	"github.com/saltproof/saltproof/saltclient"
)

// DirectFlags are the flags of a run that needs no service.
type DirectFlags struct {
	On      bool    `name:"direct" group:"salt" help:"Talk to salt-api with no service, by the SALTPROOF_SALT_* settings or pepper's."`
	Profile *string `name:"profile" group:"salt" placeholder:"NAME" help:"With --direct, the section of ~/.pepperrc (default: PEPPERPROFILE, or main)."`
}

// Direct is everything that such a run is told. It holds secrets: never log it.
type Direct struct {
	Salt          saltclient.Config
	Origin        string // names the setting that gave the address of salt-api
	Notes         []string
	Environment   string
	Syndic        bool
	StateProgress *bool
	UncertainWait time.Duration
	MaskPatterns  []*regexp.Regexp

	fromPepper bool
}

// Load gives the settings. With an error it still gives the mask patterns and the environment that it could read.
func (f DirectFlags) Load(client ClientFlags, getenv func(string) string) (Direct, error) {
	l, err := newLoader(client, getenv)
	if err != nil {
		// The failure must replace an earlier job's success, whose commit status has the label in its name.
		return Direct{Environment: strings.TrimSpace(getenv(envName("environment")))}, err
	}
	var d Direct
	// A pattern that does not compile is nil, and would crash the masking of the error's report.
	for _, pattern := range l.maskPatterns() {
		if pattern != nil && !pattern.MatchString("") {
			d.MaskPatterns = append(d.MaskPatterns, pattern)
		}
	}
	d.Syndic, d.UncertainWait = l.choice("salt_syndic", "false", "true") == "true", l.duration("uncertain_wait", 0)
	d.Environment, d.StateProgress = l.environment(), l.stateProgress()
	for _, key := range []string{"url", "token", "token_file", "ca_file", "patience"} {
		if valuesOf(client)[key] != "" {
			l.fail("%s is for a service, and --direct uses none; leave one of them out", flagName(key))
		}
	}
	switch own := l.ownLogin(); {
	case own == "":
		l.pepperLogin(&d, f.Profile, getenv)
	case f.Profile != nil:
		l.fail("--profile chooses pepper's settings, but %s is set too; keep one", own)
	default:
		d.Salt, d.Origin = l.salt(), l.find("salt_url").name
	}
	d.MaskPatterns = withPassword(d.MaskPatterns, d.Salt.Password)
	return d, l.err()
}

// ownLogin names the first of saltproof's own settings for the address or the login that is set. Any one
// rules out all of pepper's, so that a password is never sent to the address that another was meant for.
func (l *loader) ownLogin() string {
	for _, key := range []string{"salt_url", "salt_username", "salt_password", "salt_password_file", "salt_eauth"} {
		if v := l.find(key); v.text != "" {
			return v.name
		}
	}
	return ""
}

var pepperNames = strings.NewReplacer("SALTPROOF_SALT_URL", pepperURL, "SALTPROOF_SALT_USERNAME", pepperUser,
	"SALTPROOF_SALT_PASSWORD", pepperPassword, "SALTPROOF_SALT_EAUTH", pepperEauth)

// NameSettings makes a message about the connection name the settings that are in use.
func (d Direct) NameSettings(message string) string {
	if d.fromPepper {
		return pepperNames.Replace(message)
	}
	return message
}
