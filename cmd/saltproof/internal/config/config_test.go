package config

import (
	"bytes"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type texts = map[string]string

// load gives the service's settings from a least environment, changed by env. The files go into
// etc/, and etc/config.yaml is the configuration.
func load(t *testing.T, flags ServiceFlags, env, files texts) (Service, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("etc", 0o700))
	all := texts{"SALT_URL": "https://salt.test", "SALT_USERNAME": "ci", "SALT_PASSWORD": "pw", "TOKEN": "t"}
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join("etc", name), []byte(text), 0o600))
		if name == "config.yaml" {
			all["CONFIG"] = "etc/config.yaml"
		}
	}
	maps.Copy(all, env)
	return flags.Load(func(name string) string { return all[strings.TrimPrefix(name, "SALTPROOF_")] })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDefaults(t *testing.T) {
	for _, files := range []texts{nil, {"config.yaml": "# all is commented out\n"}} {
		s, err := load(t, ServiceFlags{}, nil, files)
		must(t, err)
		if s.Listen != "127.0.0.1:8080" || s.Database != "saltproof.db" || s.Retention != 30*24*time.Hour ||
			s.Salt.Eauth != "pam" || s.LogFormat != "json" || s.LogLevel != slog.LevelInfo || s.Syndic {
			t.Errorf("got %+v", s)
		}
	}
}

func TestPrecedence(t *testing.T) {
	s, err := load(t,
		ServiceFlags{Listen: "flag:1", TokenFile: "etc/token"},
		texts{"LISTEN": "env:1", "LEASE": "2s", "SALT_PASSWORD": "", "DATABASE": ""},
		texts{
			"config.yaml": "\ufefflisten: file:1\r\nlease: 3\r\nmax_unfinished: 7\r\nsalt_syndic: true\r\nsalt_password_file: password\r\ndatabase: runs.db\r\nretention: 0\r\n",
			"token":       "\xff\xfef\x00l\x00a\x00g\x00\r\x00\n\x00",
			"password":    "\ufeff two words \r\n",
		})
	must(t, err)
	if s.Listen != "flag:1" || s.Token != "flag" || s.Lease != 2*time.Second || s.MaxUnfinished != 7 || !s.Syndic ||
		s.Salt.Password != " two words " || s.Database != filepath.Join("etc", "runs.db") || s.Retention != 0 {
		t.Errorf("got %+v", s)
	}
}

func TestNumbersInSecretsStayAsTyped(t *testing.T) {
	for _, password := range []string{"007", "1.10", "1e3", "12345678901234567890123", "0x1F"} {
		s, err := load(t, ServiceFlags{}, texts{"SALT_PASSWORD": ""}, texts{"config.yaml": "salt_password: " + password})
		if err != nil || s.Salt.Password != password {
			t.Errorf("%s became %s, %v", password, s.Salt.Password, err)
		}
	}
}

func TestRefusalsNameTheSettingAndHideTheSecret(t *testing.T) {
	for _, c := range []struct {
		env        texts
		file, says string
	}{
		{env: texts{"TOKEN": ""}, says: `"saltproof token"`},
		{env: texts{"SALT_URL": ""}, says: "SALTPROOF_SALT_URL is not set"},
		{env: texts{"SALT_URL": "salt:8000"}, says: "starts with https://"},
		{env: texts{"SALT_URL": "https://ci:hunter2@salt"}, says: "must not hold a user"},
		{env: texts{"TOKEN_FILE": "x"}, says: "both SALTPROOF_TOKEN and SALTPROOF_TOKEN_FILE"},
		{env: texts{"TOKEN": "", "TOKEN_FILE": "hunter2"}, says: "SALTPROOF_TOKEN_FILE: cannot read"},
		{env: texts{"TOKEN": "", "TOKEN_FILE": "etc/empty"}, says: "the file is empty"},
		{env: texts{"TOKEN": "", "TOKEN_FILE": "etc/lines"}, says: "one line"},
		{env: texts{"DATABASE": "postgres://u:hunter2@db/x"}, says: "SALTPROOF_SECRET_KEY is not set"},
		{env: texts{"DATABASE": "mysql://u:hunter2@db/x"}, says: "starts with postgres://"},
		{env: texts{"SECRET_KEY": "hunter2"}, says: "shorter than 16"},
		{env: texts{"SLACK_WEBHOOK_URL": "hooks.test/hunter2"}, says: "SALTPROOF_SLACK_WEBHOOK_URL must be a URL"},
		{env: texts{"RETENTION": "30"}, says: "with a unit"},
		{env: texts{"LISTEN": "8080"}, says: "a host and a port"},
		{env: texts{"LOG_LEVEL": "loud"}, says: "one of info, debug"},
		{env: texts{"TLS_CERT_FILE": "c"}, says: "go together"},
		{file: "salt_pasword: hunter2", says: `unknown key "salt_pasword"; did you mean "salt_password"`},
		{file: "callers: [{name: a, allow: {dryrun_only: true}}]", says: `"callers[0].allow.dryrun_only"; did you mean "dry_run_only"`},
		{file: "callers: [{name: a, allow: {sls: app}}]", says: "callers[0].allow.sls must be a list"},
		{file: "callers: [{name: a, allow: {minions: }}]", says: "callers[0].allow.minions has no value"},
		{file: "{token:hunter2}", says: `token must be followed by ": "`},
		{file: "token=hunter2", says: "must hold settings"},
		{file: "token: *hunter2", says: "quote it"},
		{file: "token: [hunter2]", says: "token must be one piece of text"},
		{file: "mask_patterns: ['hunter2(']", says: "mask_patterns[0] in"},
		{file: "mask_patterns: ['x*']", says: "matches empty text"},
		{file: "hooks: [{name: a/b}]", says: "hooks[0].name in"},
		{file: "hooks: [{name: a}, {name: a}]", says: "hooks[1].name in"},
		{file: "hooks: [{forge: bitbucket}]", says: "must be gitlab, github or gitea"},
		{file: "hooks: [{secret: ''}]", says: "give it or secret_file"},
		{file: "hooks: [{secret_file: hunter2}]", says: "hooks[0].secret_file in"},
		{file: "hooks: [{branch: 'release/*'}]", says: "the name of one branch"},
		{file: "hooks: [{forge_token: hunter2}]", says: "go together"},
		{file: "hooks: [{forge: gitea, project: a/b, forge_token: t, forge_url: 'https://u:hunter2@git.test'}]", says: "without a login"},
		{file: "hooks: [{states_dir: ../salt}]", says: "from the top of the repository"},
		{file: "hooks: [{request: {target: a, sls: b, tset: true}}]", says: `did you mean "test"`},
		{file: "hooks: [{request: {target: a, sls: b, pillar: {saltproof: hunter2}}}]", says: "which each push gives"},
		{file: "slack_webhooks: [{name: a}]", says: "slack_webhooks[0].url in"},
		{file: "slack_webhooks: [{url: 'https://hooks.test/hunter2'}]", says: "slack_webhooks[0].name in"},
		{file: "notifications: [{name: a}]", says: "notifications[0].url in"},
		{file: "notifications: [{name: a, url: 'http://a.test'}]\nslack_webhooks: [{name: a, url: 'http://a.test'}]", says: "notifications[0].name in"},
		{file: "notifications: [{name: 'http://a.test/hunter2', url: 'http://a.test'}]", says: "give it a short name"},
		{file: "notifications: [{name: a, url: 'http://a.test', format: hunter2}]", says: `notifications[0] in etc/config.yaml: the format of "a" must be slack, teams or json`},
		{file: "notifications: [{name: a, url: 'http://a.test', events: [failed, hunter2]}]", says: `events[1] of "a" must be failed, recovered`},
		{file: "notifications: [{name: a, url: 'http://a.test', events: []}]", says: "has no events"},
		{file: "notifications: [{name: a, url: 'http://a.test', events: failed}]", says: "notifications[0].events must be a list"},
		{file: "notifications: [{name: a, url: 'http://a.test', dry_runs: hunter2}]", says: "notifications[0].dry_runs must be true or false"},
		{file: "notifications: [{name: a, url: 'http://a.test', dry_run: false}]", says: `did you mean "dry_runs"`},
		{file: "notifications: [{name: a, url: 'http://a.test', secret: hunter2}]", says: "only the format json is signed"},
		{file: "notifications: [{name: a, url: 'http://a.test', format: json}]", says: "needs a secret to sign with"},
		{file: "notifications: [{name: a, url: 'http://a.test', format: json, secret: whsec_hunter2A}]", says: "24 to 64 bytes"},
		{file: "notifications: [{name: a, url: 'http://a.test', format: json, secret_file: empty}]", says: "notifications[0].secret_file in etc/config.yaml: the file is empty"},
		{file: "slack_webhooks: [{name: a, url: 'http://a.test', format: teams}]", says: `unknown key "slack_webhooks[0].format"`},
	} {
		_, err := load(t, ServiceFlags{}, c.env, texts{"config.yaml": c.file, "empty": "\n", "lines": "hunter2\nmore\n"})
		if err == nil || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v %s: got %v, want %q", c.env, c.file, err, c.says)
		}
	}
}

func TestTheKeyIsMadeOnceAndKeptPrivate(t *testing.T) {
	dir := t.TempDir()
	keys := make(chan []byte)
	for range 8 {
		go func() {
			key, err := Service{Database: filepath.Join(dir, "a.db")}.Key()
			if err != nil {
				t.Error(err)
			}
			keys <- key
		}()
	}
	first := <-keys
	for range 7 {
		if !bytes.Equal(first, <-keys) {
			t.Error("two starts got different keys")
		}
	}
	other, err := Service{Database: filepath.Join(dir, "b.db")}.Key()
	must(t, err)
	info, err := os.Stat(filepath.Join(dir, "a.db.key"))
	must(t, err)
	if len(first) != 32 || bytes.Equal(first, other) || info.Mode().Perm() != 0o600 {
		t.Errorf("keys %x and %x, mode %s", first, other, info.Mode())
	}
}
