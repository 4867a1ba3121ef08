package child

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
)

// Held so that the garbage collector does not close their pipes, which would remove the binaries.
var removeBinaries sync.Map

// Build compiles a command of this checkout, such as "./cmd/saltproof", and returns the path of its
// binary. That lasts until this program ends.
func Build(pkg, name string, flags ...string) (string, error) {
	root, err := RepoPath()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "saltproof-bin-")
	if err != nil {
		return "", err
	}
	remove, err := AtExit(`rm -rf "$1"`, dir)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	build := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-w", "-o", path}, flags, []string{pkg})...)
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		remove.Run()
		return "", fmt.Errorf("build %s: %w\n%s", pkg, err, output)
	}
	removeBinaries.Store(path, remove)
	return path, nil
}
