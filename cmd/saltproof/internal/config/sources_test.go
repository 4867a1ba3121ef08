package config

import (
	"os"
	"path/filepath"
	"testing"
)

func TestBlankLinesAroundASecretAreIgnored(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte("\t\r\n two words \r\n   \r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := readSecret(path); got != " two words " || err != nil {
		t.Errorf("read %q, %v", got, err)
	}
}
