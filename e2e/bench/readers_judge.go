package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/saltproof/saltproof/e2e/child"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

// judgeSaved runs judge on what the salt command would print for the fleet, and gives the highest peak.
func judgeSaved(t harness.T) (highest int) {
	dir, err := os.MkdirTemp("", "saltproof-judge-")
	harness.Must(t, err)
	remove, err := child.AtExit(`rm -rf "$1"`, dir)
	harness.Must(t, err)
	t.Cleanup(remove.Run)
	path := filepath.Join(dir, "out.json")
	salt := sim.Start(t, sim.Options{Minions: *minions, States: statesEach})

	table("`judge` on", "Minions", "Size", "Exit code", "CPU time", "Peak memory")
	for _, c := range []struct {
		name   string
		static bool
		most   int // bytes
	}{{"`salt --out=json`", false, 1 << 40}, {"With `--static`, at the limit", true, 63 << 20}, {"With `--static`", true, 500e6}} {
		within(t, func(t harness.T) {
			count, size := saveOutput(t, salt, path, c.static, c.most)
			code, cpu, peak := runJudge(t, path, count)
			if refused := c.static && size > 64<<20; code != 0 && !refused {
				t.Fatalf("judge exits with %d on %s", code, c.name)
			}
			row(c.name, count, megabytes(size), code, seconds(cpu), megabytes(peak))
			highest = max(highest, peak)
		})
	}
	return highest
}

// saveOutput writes a job's returns as Salt's JSON outputter does, until the file has most bytes.
func saveOutput(t harness.T, salt *sim.Process, path string, static bool, most int) (count, size int) {
	file, err := os.Create(path)
	harness.Must(t, err)
	defer file.Close()
	out, client := bufio.NewWriter(file), connectBare(t, salt.URL)
	between := "\n}\n{\n"
	if static {
		between = ",\n"
	}
	total := client.publish("app", false)
	for separator := "{\n"; count < total && size < most; {
		var event struct {
			Data struct {
				ID     string
				Return json.RawMessage
			}
		}
		if harness.Must(t, json.Unmarshal(client.next(), &event)); event.Data.Return == nil {
			continue
		}
		var indented bytes.Buffer
		harness.Must(t, json.Indent(&indented, event.Data.Return, "    ", "    "))
		n, _ := fmt.Fprintf(out, "%s    %q: %s", separator, event.Data.ID, indented.Bytes()) // Flush has the error
		separator, count, size = between, count+1, size+n
	}
	fmt.Fprintln(out, "\n}")
	harness.Must(t, out.Flush())
	return count, size
}

func runJudge(t harness.T, path string, count int) (code int, cpu time.Duration, peak int) {
	cmd := harness.Command(t, "judge", path, fmt.Sprint("--expect-min-minions=", count), "--junit", path+".xml", "--json", os.DevNull)
	cmd.Stdout = io.Discard
	harness.Must(t, cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	// The peak that Linux gives at a child's exit can be its parent's.
	for tick := time.Tick(2 * time.Millisecond); ; {
		select {
		case <-ended:
			state := cmd.ProcessState
			return state.ExitCode(), state.UserTime() + state.SystemTime(), peak
		case <-tick:
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // it may have just ended
			_, line, _ := strings.Cut(string(status), "VmHWM:")
			var kib int
			_, _ = fmt.Sscan(line, &kib)
			peak = max(peak, kib<<10)
		}
	}
}
