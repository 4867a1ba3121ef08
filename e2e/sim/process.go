package sim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"sync"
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

var built = sync.OnceValues(func() (string, error) { return child.Build("./e2e/sim/cmd", "sim") })

// Start starts the simulator on a free loopback port, until t ends.
func Start(t harness.T, opts Options) *Process {
	t.Helper()
	binary, err := built()
	harness.Must(t, err)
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
		return p.ask(http.MethodGet, "/sim/stats", nil, &Stats{}) == nil
	})
	return p
}

// Stats is Server.Stats.
func (p *Process) Stats() (stats Stats) {
	p.t.Helper()
	harness.Must(p.t, p.ask(http.MethodGet, "/sim/stats", nil, &stats))
	return stats
}

// Release is Server.Release.
func (p *Process) Release(which string) (released int) {
	p.t.Helper()
	harness.Must(p.t, p.ask(http.MethodPost, "/sim/release?job="+url.QueryEscape(which), nil, &released))
	return released
}

// Schedule begins a wave, and does not wait for it.
func (p *Process) Schedule(wave Wave) {
	p.t.Helper()
	harness.Must(p.t, p.ask(http.MethodPost, "/sim/schedule", marshal(wave), &wave))
}

func (p *Process) ask(method, path string, body []byte, into any) error {
	request, err := http.NewRequest(method, p.URL+path, bytes.NewReader(body))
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
