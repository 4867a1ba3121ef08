//go:build salt

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/saltproof/saltproof/e2e/child"
	"github.com/saltproof/saltproof/e2e/harness"
)

// pipelineBuild is one build of a pipeline, in a workspace of its own.
type pipelineBuild struct {
	Dir string
	Env map[string]string

	version      string
	mergeRequest bool
	wantCode     int
	code         int
	log, junit   string
}

// command has saltproof on its PATH, and no variable of a CI system that may be running this test.
func (b *pipelineBuild) command(t *testing.T, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = b.Dir
	cmd.Env = append(env, "HOME="+t.TempDir(), "LC_ALL=C.UTF-8", "GORACE=atexit_sleep_ms=0",
		"PATH="+filepath.Dir(harness.Binary(t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	for name, value := range b.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func (b *pipelineBuild) run(t *testing.T, env []string, program string, args ...string) {
	t.Helper()
	cmd := b.command(t, env, program, args...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatalf("%v; make test-all installs or names what is missing", err)
	}
	b.code, b.log = cmd.ProcessState.ExitCode(), string(output)
}

func (b *pipelineBuild) write(t *testing.T, name, text string) {
	t.Helper()
	harness.Must(t, os.WriteFile(filepath.Join(b.Dir, name), []byte(text), 0o600))
}

func (b *pipelineBuild) read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(b.Dir, name))
	if err != nil {
		t.Fatalf("%v\n%.4000s", err, b.log)
	}
	return string(text)
}

// ciJob is the client or the curl script, running in the background.
type ciJob struct {
	pipelineBuild
	process *child.Process
	wait    func() int
}

func startJob(t *testing.T, serviceURL, request, program string, args ...string) *ciJob {
	j := &ciJob{pipelineBuild: pipelineBuild{Dir: t.TempDir()}}
	j.write(t, "request.yaml", request)
	output, err := os.Create(filepath.Join(j.Dir, "log"))
	harness.Must(t, err)
	defer output.Close()
	cmd := j.command(t, []string{"SALTPROOF_URL=" + serviceURL, "SALTPROOF_TOKEN=" + harness.Token}, program, args...)
	cmd.Stdout, cmd.Stderr = output, output
	j.process, err = child.Start(cmd, syscall.SIGKILL)
	harness.Must(t, err)
	t.Cleanup(j.process.Stop)
	j.wait = func() int {
		harness.Eventually(t, "the job ends", func() bool { return !j.process.Running() })
		j.log, j.junit = j.read(t, "log"), j.read(t, "salt-report/junit.xml")
		return cmd.ProcessState.ExitCode()
	}
	return j
}

func (j *ciJob) runID(t *testing.T) (id string) {
	harness.Eventually(t, "the job names its run", func() bool {
		if found := regexp.MustCompile(`Run ([0-9a-f-]{36})`).FindStringSubmatch(j.read(t, "log")); found != nil {
			id = found[1]
		}
		return id != "" || !j.process.Running()
	})
	return id
}
