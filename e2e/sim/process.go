package sim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/saltproof/saltproof/e2e/child"
	"github.com/saltproof/saltproof/e2e/harness"
)

// Process is a simulator in a process of its own, so that its work and memory
// stay out of a measurement.
type Process struct {
	URL string // Give it to harness.Options.SaltURL.
	t   harness.T
}

// Start builds and starts the simulator on a free loopback port, until t ends.
func Start(t harness.T, opts Options) *Process {
	t.Helper()
	dir, err := os.MkdirTemp("", "saltproof-sim-")
	harness.Must(t, err)
	remove, err := child.AtExit(`rm -rf "$1"`, dir)
	harness.Must(t, err)
	t.Cleanup(remove.Run)
	source, err := child.RepoPath("e2e", "sim", "cmd")
	harness.Must(t, err)
	binary := filepath.Join(dir, "sim")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, source).CombinedOutput(); err != nil {
		t.Fatalf("build the simulator: %v\n%s", err, output)
	}

	port, err := child.FreePort()
	harness.Must(t, err)
	cmd := exec.Command(binary, fmt.Sprint("-port=", port), "-options="+string(marshal(opts)))
	cmd.Stderr = os.Stderr
	process, err := child.Start(cmd, syscall.SIGKILL)
	harness.Must(t, err)
	t.Cleanup(process.Stop)
	p := &Process{URL: "http://" + child.Address(port), t: t}
	harness.Eventually(t, "the simulator answers", func() bool {
		if !process.Running() {
			t.Fatalf("the simulator ended while starting: %v", process.Wait())
		}
		return p.ask(http.MethodGet, "/sim/stats", &Stats{}) == nil
	})
	return p
}

// Stats is Server.Stats.
func (p *Process) Stats() (stats Stats) {
	p.t.Helper()
	harness.Must(p.t, p.ask(http.MethodGet, "/sim/stats", &stats))
	return stats
}

// Release is Server.Release.
func (p *Process) Release(which string) (released int) {
	p.t.Helper()
	harness.Must(p.t, p.ask(http.MethodPost, "/sim/release?job="+url.QueryEscape(which), &released))
	return released
}

func (p *Process) ask(method, path string, into any) error {
	request, err := http.NewRequest(method, p.URL+path, nil)
	if err != nil {
		return err
	}
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	return json.NewDecoder(answer.Body).Decode(into)
}
