package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/saltclient"
)

const pepperrc = `[DEFAULT]
SALTAPI_USER = ci
[main]
SALTAPI_URL=https://main.test:8000/
SALTAPI_PASS=main-secret
[prod]
saltapi_url: https://prod.test
saltapi_pass: prod-secret
SALTAPI_EAUTH=ldap
[prod.eu]
SALTAPI_URL=https://eu.test
`

// loadDirect has a home with this .pepperrc, or with none if it is empty.
func loadDirect(t *testing.T, rc string, profile *string, env texts) (Direct, error) {
	t.Helper()
	home := t.TempDir()
	if rc != "" {
		must(t, os.WriteFile(filepath.Join(home, ".pepperrc"), []byte(rc), 0o600))
	}
	return DirectFlags{On: true, Profile: profile}.Load(ClientFlags{}, func(name string) string {
		if name == "HOME" {
			return home
		}
		return env[name]
	})
}

func TestDirectFindsTheLogin(t *testing.T) {
	login := func(url, user, password, eauth string) saltclient.Config {
		return saltclient.Config{URL: url, Username: user, Password: password, Eauth: eauth}
	}
	main, prod := login("https://main.test:8000", "ci", "main-secret", "auto"), login("https://prod.test", "ci", "prod-secret", "ldap")
	for name, c := range map[string]struct {
		rc      string
		profile *string
		env     texts
		want    saltclient.Config
	}{
		"main":                    {rc: pepperrc, want: main},
		"saved on Windows":        {rc: "\ufeff" + strings.ReplaceAll(pepperrc, "\n", "\r\n"), want: main},
		"PEPPERPROFILE":           {rc: pepperrc, env: texts{"PEPPERPROFILE": "prod"}, want: prod},
		"the flag wins over that": {rc: pepperrc, profile: new("prod"), env: texts{"PEPPERPROFILE": "main"}, want: prod},
		"the environment wins over the file": {
			rc: pepperrc, env: texts{"SALTAPI_URL": "https://env.test", "SALTAPI_PASS": "p"}, want: login("https://env.test", "ci", "p", "auto"),
		},
		"only the password in the environment": {rc: pepperrc, env: texts{"SALTAPI_PASS": "p"}, want: login("https://main.test:8000", "ci", "p", "auto")},
		"no file": {
			env:  texts{"SALTAPI_URL": "https://env.test", "SALTAPI_USER": "u", "SALTAPI_PASS": "p", "SALTAPI_EAUTH": "pam"},
			want: login("https://env.test", "u", "p", "pam"),
		},
		"our own settings win, and pepper's are not read": {
			rc:   "broken",
			env:  texts{"SALTPROOF_SALT_URL": "https://own.test", "SALTPROOF_SALT_USERNAME": "u", "SALTPROOF_SALT_PASSWORD": "p", "SALTAPI_EAUTH": "ldap"},
			want: login("https://own.test", "u", "p", "pam"),
		},
	} {
		if d, err := loadDirect(t, c.rc, c.profile, c.env); err != nil || d.Salt != c.want {
			t.Errorf("%s: got %+v, %v", name, d.Salt, err)
		}
	}
}

func TestPepperrcKeepsAPasswordAsWritten(t *testing.T) {
	for _, password := range []string{
		"a#b", "a #b", "a ;b", "#a", "100%", "%(saltapi_user)s", "a=b:c", `"quoted"`, `'quoted'`, "`a`b", "`open", `"""a"""`, `ends\`, "two words", "pässword", "[a]",
	} {
		d, err := loadDirect(t, "[main]\nSALTAPI_PASS = "+password+" \nSALTAPI_USER=ci\nSALTAPI_URL=https://main.test\n", nil, nil)
		if err != nil || d.Salt.Password != password {
			t.Errorf("%s was read as %s (%v)", password, d.Salt.Password, err)
		}
	}
}

func TestDirectRefusesSettings(t *testing.T) {
	for want, c := range map[string]struct {
		rc      string
		profile *string
		env     texts
	}{
		"--direct needs salt-api's address":                     {},
		"SALTPROOF_SALT_PASSWORD is not set":                    {rc: pepperrc, env: texts{"SALTPROOF_SALT_URL": "https://own.test"}},
		"SALTPROOF_SALT_URL is not set":                         {rc: pepperrc, env: texts{"SALTPROOF_SALT_PASSWORD": "own-secret"}},
		"but SALTPROOF_SALT_URL is set too":                     {rc: pepperrc, profile: new("prod"), env: texts{"SALTPROOF_SALT_URL": "https://own.test"}},
		"would replace its address":                             {rc: pepperrc, profile: new("prod"), env: texts{"SALTAPI_URL": "https://env.test", "SALTAPI_PASS": "p"}},
		"SALTAPI_PASS is set neither in the environment nor in": {rc: pepperrc, profile: new("prod.eu")},
		`no such profile; the file has ["main" "prod"`:          {rc: pepperrc, profile: new("prd")},
		"--profile is empty":                                    {rc: pepperrc, profile: new("")},
		"cannot read pepper's settings from absent":             {rc: pepperrc, env: texts{"PEPPERRC": "absent"}},
		"line 2 of":                    {rc: "[main]\nSALTAPI_PASS main-secret\n"},
		"SALTAPI_URL is given twice":   {rc: pepperrc + "[main]\nSALTAPI_URL=https://other.test\n"},
		"SALTAPI_PASS is given twice":  {rc: pepperrc + "[main]\nsaltapi_pass=\n"},
		"logs in only with a password": {rc: pepperrc, env: texts{"SALTAPI_EAUTH": "kerberos"}},
	} {
		if _, err := loadDirect(t, c.rc, c.profile, c.env); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "-secret") {
			t.Errorf("want %q and no password, got %v", want, err)
		}
	}
}

func TestDirectSaysThatItChecksCertificates(t *testing.T) {
	d, err := loadDirect(t, pepperrc, nil, texts{"SALTAPI_SSL_VERIFY": "False", "SALTPROOF_SALT_CA_FILE": "ca.pem"})
	if err != nil || len(d.Notes) != 1 || !strings.Contains(d.Notes[0], "always checked") || d.Salt.CAFile != "ca.pem" {
		t.Errorf("got %q, the CA file %q and %v", d.Notes, d.Salt.CAFile, err)
	}
}

func TestDirectSaysWhichMasterAndEnvironment(t *testing.T) {
	d, err := loadDirect(t, pepperrc, nil, texts{"SALTAPI_URL": "https://env.test", "SALTPROOF_ENVIRONMENT": "staging", "SALTPROOF_STATE_PROGRESS": "false"})
	if err != nil || len(d.Notes) != 1 || !strings.Contains(d.Notes[0], "overrides the address in") || d.Environment != "staging" || d.StateProgress == nil || *d.StateProgress {
		t.Errorf("got %q, the environment %q and %v", d.Notes, d.Environment, err)
	}
}

func TestTheSaltPasswordIsMasked(t *testing.T) {
	for password, masked := range map[string]bool{"a.b(c+d": true, "s3cr3t": true, "correcthorse": true, "saltstack": false, "a-1": false, "not\xffUTF-8": false} {
		for _, env := range []texts{
			{"SALTAPI_URL": "https://env.test", "SALTAPI_USER": "u", "SALTAPI_PASS": password},
			{"SALTPROOF_SALT_URL": "https://own.test", "SALTPROOF_SALT_USERNAME": "u", "SALTPROOF_SALT_PASSWORD": password},
		} {
			d, err := loadDirect(t, "", nil, env)
			if got := mask.New(d.MaskPatterns, ci.Request{}).Text("got " + password); err != nil || (got == "got [masked]") != masked {
				t.Errorf("%q gives %q, %v", password, got, err)
			}
		}
		s, err := load(t, ServiceFlags{}, texts{"SALT_PASSWORD": password}, nil)
		if got := mask.New(s.MaskPatterns, ci.Request{}).Text("got " + password); err != nil || (got == "got [masked]") != masked {
			t.Errorf("in the service, %q gives %q, %v", password, got, err)
		}
	}
}
