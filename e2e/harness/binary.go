package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/saltproof/saltproof/e2e/child"
)

// Binary returns the path of saltproof, built once from this checkout, with the
// race detector if the caller has it. The environment variable E2E_BINARY names
// a ready binary to test instead, such as an installed one.
func Binary(t T) string {
	t.Helper()
	path, err := built()
	Must(t, err)
	return path
}

// Command prepares a run of the binary that no SALTPROOF_ variable of the
// developer's own can reach.
func Command(t T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "SALTPROOF_") })
	// The race detector otherwise adds a second to every exit.
	cmd.Env = append(cmd.Env, "GORACE=atexit_sleep_ms=0")
	return cmd
}

var built = sync.OnceValues(func() (string, error) {
	if ready := os.Getenv("E2E_BINARY"); ready != "" {
		return filepath.Abs(ready)
	}
	return child.Build("./cmd/saltproof", "saltproof", fmt.Sprint("-race=", racing()))
})

func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
