package config

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const minKeyLength = 16

func (l *loader) secretKey(database string) string {
	v := l.secret("secret_key")
	if isPostgres(database) {
		l.require(v, `every replica on this PostgreSQL database the same one; "saltproof token" makes a good value`)
	}
	if v.text != "" && len(v.text) < minKeyLength {
		l.fail(`%s is shorter than %d characters; "saltproof token" makes a good value`, v.name, minKeyLength)
	}
	return v.text
}

// Key gives the 32 bytes that sign links and encrypt unfinished runs. With none configured, it uses
// the file beside the SQLite database, and makes that on the first start.
func (s Service) Key() ([]byte, error) {
	text := s.secretKey
	if text == "" {
		path := s.Database + ".key"
		err := createKey(path)
		if err == nil {
			text, err = readSecret(path)
		}
		if err != nil {
			return nil, fmt.Errorf("the secret key %s: %w; mend that, or set SALTPROOF_SECRET_KEY", path, err)
		}
	}
	key := sha256.Sum256([]byte(text))
	return key[:], nil
}

// createKey links a finished file into place, so that neither a crash nor a second process that
// starts at the same moment can leave half a key, or two.
func createKey(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".key-*") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintln(draft, rand.Text()+rand.Text())
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
