package config

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
)

// pepper has one name for a setting, in the environment and in its file.
const (
	pepperURL      = "SALTAPI_URL"
	pepperUser     = "SALTAPI_USER"
	pepperPassword = "SALTAPI_PASS"
	pepperEauth    = "SALTAPI_EAUTH"
	pepperVerify   = "SALTAPI_SSL_VERIFY"
)

// pepperLogin reads the address and the login as pepper 0.7.6 does: each from the environment, or else from the profile.
func (l *loader) pepperLogin(d *Direct, chosen *string, getenv func(string) string) {
	profile, err := findPepperProfile(chosen, getenv)
	if err != nil {
		l.fail("%w", err)
		return
	}
	find := func(key string) value {
		if text := getenv(key); text != "" {
			return value{text: text, name: key}
		}
		return value{text: profile.values[key], name: key + " in " + profile.place}
	}
	url, user, password, eauth := find(pepperURL), find(pepperUser), find(pepperPassword), find(pepperEauth)
	switch {
	case url.text == "" && user.text == "" && password.text == "":
		l.fail("--direct needs salt-api's address and a login: set SALTPROOF_SALT_URL, SALTPROOF_SALT_USERNAME and SALTPROOF_SALT_PASSWORD, "+
			"or pepper's %s, %s and %s, in the environment or in %s", pepperURL, pepperUser, pepperPassword, profile.place)
	case eauth.text == "kerberos":
		l.fail("%s is kerberos, but saltproof logs in only with a password", eauth.name)
	case url.text == "" || user.text == "" || password.text == "":
		for _, key := range []string{pepperURL, pepperUser, pepperPassword} {
			if find(key).text == "" {
				l.fail("%s is set neither in the environment nor in %s", key, profile.place)
			}
		}
	case chosen != nil && url.name == pepperURL:
		l.fail("--profile chooses %s, but %s in the environment would replace its address; keep one", profile.place, pepperURL)
	case url.name == pepperURL && profile.values[pepperURL] != "" && profile.values[pepperURL] != url.text:
		d.Notes = append(d.Notes, pepperURL+" in the environment overrides the address in "+profile.place+".")
	}
	d.Origin, d.fromPepper = url.name, true
	d.Salt.URL, d.Salt.Username, d.Salt.Password, d.Salt.Eauth = l.baseURL(url), user.text, password.text, cmp.Or(eauth.text, "auto")
	d.Salt.CAFile = l.find("salt_ca_file").path()
	d.Salt.CertFile, d.Salt.KeyFile = l.pair("salt_cert_file", "salt_key_file")
	if verify := find(pepperVerify); verify.text != "" && !strings.EqualFold(verify.text, "true") {
		d.Notes = append(d.Notes, verify.name+" has no effect: salt-api's certificate is always checked. SALTPROOF_SALT_CA_FILE names an authority to trust.")
	}
}

// findPepperProfile passes over a missing file or section only if nobody has named it.
func findPepperProfile(chosen *string, getenv func(string) string) (pepperProfile, error) {
	name, path := getenv("PEPPERPROFILE"), getenv("PEPPERRC")
	if chosen != nil {
		if name = *chosen; name == "" {
			return pepperProfile{}, errors.New("--profile is empty; is a CI variable unset?")
		}
	}
	named := name != "" || path != ""
	if path == "" {
		home := cmp.Or(getenv("HOME"), getenv("USERPROFILE"))
		if home == "" && named {
			return pepperProfile{}, errors.New("HOME is not set, so name pepper's file in PEPPERRC")
		}
		if home == "" {
			return pepperProfile{place: "the file that PEPPERRC names"}, nil
		}
		path = filepath.Join(home, ".pepperrc")
	}
	profile, err := readPepperProfile(path, cmp.Or(name, "main"))
	if errors.Is(err, fs.ErrNotExist) && !named || errors.Is(err, errNoProfile) && name == "" {
		err = nil
	}
	return profile, err
}
