package lab

import (
	"errors"
	"os"
	"path/filepath"
)

// Twin is the process that Options.Twin adds: a second machine with web1's id
// and key, as a cloned disk gives. Scratch and Executions know it by this name.
const Twin = "twin"

func (l *Lab) configureTwin(overrides settings) error {
	twin := l.minionSettings(Twin, "web")
	twin["id"] = "web1"
	if err := l.writeConfig(Twin, "minion", twin, overrides); err != nil {
		return err
	}
	return os.Mkdir(l.Scratch(Twin), 0o755)
}

// cloneKey copies the key that web1 made at its first start.
func (l *Lab) cloneKey() error {
	return os.CopyFS(filepath.Join(l.Dir, Twin, "pki"), os.DirFS(filepath.Join(l.Dir, "web1", "pki")))
}

// awaitTwin waits until a job for web1 leaves a file in the twin's folder. A
// ping would not say which of the two machines answered.
func (l *Lab) awaitTwin() error {
	sign := filepath.Join(l.Scratch(Twin), "twin-is-up")
	if err := os.Remove(sign); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return l.await([]string{Master, Twin}, func() error {
		_ = l.Command("salt", "--timeout=2", "web1", "cmd.run", "touch {{ grains.scratch }}/twin-is-up", "template=jinja").Run()
		_, err := os.Stat(sign)
		return err
	})
}
