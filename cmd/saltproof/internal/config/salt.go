package config

import (
	"cmp"

	"github.com/saltproof/saltproof/saltclient"
)

// Load gives the connection to salt-api.
func (f SaltFlags) Load(getenv func(string) string) (saltclient.Config, error) {
	l, err := newLoader(f, getenv)
	if err != nil {
		return saltclient.Config{}, err
	}
	salt := l.salt()
	return salt, l.err()
}

func (l *loader) salt() saltclient.Config {
	salt := saltclient.Config{
		URL:      l.baseURL(l.require(l.find("salt_url"), "the address of salt-api, such as https://salt.example.com:8000")),
		Username: l.require(l.find("salt_username"), "the user that logs in to salt-api").text,
		Password: l.require(l.secret("salt_password"), "that user's password, or a file with it as SALTPROOF_SALT_PASSWORD_FILE").text,
		Eauth:    cmp.Or(l.find("salt_eauth").text, "pam"),
		CAFile:   l.find("salt_ca_file").path(),
	}
	salt.CertFile, salt.KeyFile = l.pair("salt_cert_file", "salt_key_file")
	return salt
}
