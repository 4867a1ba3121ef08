package child

import (
	"errors"
	"os"
	"path/filepath"
)

// RepoPath returns the absolute path of a file in the checkout that holds the
// working directory.
func RepoPath(elem ...string) (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(append([]string{dir}, elem...)...), nil
		}
	}
	return "", errors.New("no go.mod above the working directory: run this inside the saltproof checkout")
}
