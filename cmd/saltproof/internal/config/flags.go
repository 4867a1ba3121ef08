// Package config reads settings from flags, the environment and a YAML file, in that order of
// precedence. A setting has one name in three spellings: --salt-url, SALTPROOF_SALT_URL, salt_url.
package config

import (
	"reflect"
	"strings"
)

// The structs here declare every plain setting. All fields are strings, and empty means not given,
// so that a value is parsed by the same code, with the same errors, wherever it came from.

// SaltFlags are the flags of a command that talks to salt-api. Embed them with `embed:""`.
type SaltFlags struct {
	Config string `name:"config" placeholder:"FILE" help:"YAML file of settings."`

	SaltURL          string `name:"salt-url" group:"salt" placeholder:"URL" help:"Address of salt-api."`
	SaltUsername     string `name:"salt-username" group:"salt" placeholder:"NAME" help:"User to log in as."`
	SaltPassword     string `name:"salt-password" hidden:""`
	SaltPasswordFile string `name:"salt-password-file" group:"salt" placeholder:"FILE" help:"File with the password. Or set SALTPROOF_SALT_PASSWORD."`
	SaltEauth        string `name:"salt-eauth" group:"salt" placeholder:"NAME" help:"Salt's external authentication system (default: pam)."`
	SaltCAFile       string `name:"salt-ca-file" group:"salt" placeholder:"FILE" help:"PEM certificates to trust for salt-api."`
	SaltCertFile     string `name:"salt-cert-file" group:"salt" placeholder:"FILE" help:"Client certificate to show to salt-api."`
	SaltKeyFile      string `name:"salt-key-file" group:"salt" placeholder:"FILE" help:"Private key of that certificate."`
}

// ServiceFlags are the flags of the service.
type ServiceFlags struct {
	SaltFlags `embed:""`

	SaltSyndic string `name:"salt-syndic" group:"salt" placeholder:"BOOL" help:"true treats the master as having syndics. saltproof finds that out by itself."`

	Listen              string `name:"listen" placeholder:"HOST:PORT" help:"Address to listen on (default: 127.0.0.1:8080)."`
	URL                 string `name:"url" placeholder:"URL" help:"Where clients and links reach the service."`
	Environment         string `name:"environment" placeholder:"LABEL" help:"A label, such as production, shown in every report, page and message."`
	TLSCertFile         string `name:"tls-cert-file" placeholder:"FILE" help:"Serve HTTPS with this PEM certificate chain."`
	TLSKeyFile          string `name:"tls-key-file" placeholder:"FILE" help:"Private key of that certificate."`
	Token               string `name:"token" hidden:""`
	TokenFile           string `name:"token-file" placeholder:"FILE" help:"File with a token that may do everything. Or set SALTPROOF_TOKEN."`
	Database            string `name:"database" placeholder:"PATH|URL" help:"SQLite file or postgres:// URL (default: saltproof.db)."`
	DatabaseFile        string `name:"database-file" placeholder:"FILE" help:"File with the postgres:// URL."`
	SecretKey           string `name:"secret-key" hidden:""`
	SecretKeyFile       string `name:"secret-key-file" placeholder:"FILE" help:"File with the key that signs links and encrypts unfinished runs (default: made beside the SQLite file)."`
	SlackWebhookURL     string `name:"slack-webhook-url" hidden:""`
	SlackWebhookURLFile string `name:"slack-webhook-url-file" placeholder:"FILE" help:"File with a Slack incoming webhook for every run. Or set SALTPROOF_SLACK_WEBHOOK_URL."`
	Watch               string `name:"watch" placeholder:"BOOL" help:"true judges and keeps every state run on the master, scheduled ones too (default: false)."`
	StateProgress       string `name:"state-progress" placeholder:"WHEN" help:"Show each state as it ends, which slows minions: true, false, or auto (default) unless the work was quick last time."`
	Retention           string `name:"retention" placeholder:"DURATION" help:"How long finished runs and watched results are kept; 0 is forever (default: 30d)."`
	MaxUnfinished       string `name:"max-unfinished" placeholder:"N" help:"Unfinished runs beyond which new ones are refused (default: 2000)."`
	Lease               string `name:"lease" placeholder:"DURATION" help:"How soon the runs of a killed process are taken over (default: 12s)."`
	UncertainWait       string `name:"uncertain-wait" placeholder:"DURATION" help:"How long to look for a job that Salt may have published (default: 90s)."`
	LogLevel            string `name:"log-level" placeholder:"LEVEL" help:"debug, info (default), warn or error."`
	LogFormat           string `name:"log-format" placeholder:"FORMAT" help:"json (default) or text."`
}

// ClientFlags are the flags of a command that talks to the service.
type ClientFlags struct {
	URL       string `name:"url" group:"connection" placeholder:"URL" help:"Address of the service. Or set SALTPROOF_URL."`
	Token     string `name:"token" hidden:""`
	TokenFile string `name:"token-file" group:"connection" placeholder:"FILE" help:"File with the token. Or set SALTPROOF_TOKEN."`
	CAFile    string `name:"ca-file" group:"connection" placeholder:"FILE" help:"PEM certificates to trust for the service."`
	Patience  string `name:"patience" group:"connection" placeholder:"DURATION" help:"How long to keep trying while the service does not answer (default: 2m)."`
	Config    string `name:"config" group:"connection" placeholder:"FILE" help:"YAML file of settings."`
}

// valuesOf gives a struct of flags by key, such as salt_url.
func valuesOf(flags any) map[string]string {
	values := map[string]string{}
	v := reflect.ValueOf(flags)
	for _, field := range reflect.VisibleFields(v.Type()) {
		if name := field.Tag.Get("name"); name != "" {
			values[strings.ReplaceAll(name, "-", "_")] = v.FieldByIndex(field.Index).String()
		}
	}
	return values
}
