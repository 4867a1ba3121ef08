package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

const (
	statesEach = 200
	// The password gives masking a secret to look for, as most deployments do.
	fleetRequest = `{"target": "web*", "sls": "app", "pillar": {"version": "1.10", "db_password": "correct-horse-9"}}`
)

// fleetTrial holds the repeated measurements of one size of fleet.
type fleetTrial struct {
	minions, streamBytes     int
	read, judged, downloaded []time.Duration
	readCPU, judgedCPU       []time.Duration
	peakBytes                []int
	directPeakBytes          int
}

// fleet compares judging and storing a large run with only reading its events.
func fleet(t harness.T) {
	small, large := &fleetTrial{minions: *minions / 10}, &fleetTrial{minions: *minions}
	table("Minions", "Stream", "Read and `json.Valid`", "Judged and stored", "Ratio", "CPU time of each", "Downloads", "Peak memory", "The same, `--direct`")
	for _, f := range []*fleetTrial{small, large} {
		within(t, func(t harness.T) {
			salt := sim.Start(t, sim.Options{Minions: f.minions, States: statesEach})
			for range *repeats {
				within(t, func(t harness.T) { f.readBare(t, salt) })
				within(t, func(t harness.T) { f.judge(t, salt) })
			}
			within(t, func(t harness.T) { f.judgeDirect(t, salt) })
		})
		row(f.minions, megabytes(f.streamBytes), seconds(median(f.read)), seconds(median(f.judged)), times(f.overhead()),
			seconds(median(f.readCPU))+", "+seconds(median(f.judgedCPU)), seconds(median(f.downloaded)), megabytes(slices.Max(f.peakBytes)), megabytes(f.directPeakBytes))
	}
	peak, growth := slices.Max(large.peakBytes), ratio(median(large.judged), median(small.judged))
	targets()
	target("At most 1.5× the time to read and validate", times(large.overhead()), large.overhead() <= 1.5)
	target("At most 256 MB, downloads included", megabytes(peak), peak <= 256e6)
	target("The same with `--direct`", megabytes(large.directPeakBytes), large.directPeakBytes <= 256e6)
	target("Ten times the minions in at most 12× the time", times(growth), growth <= 12)
}

func (f *fleetTrial) overhead() float64 { return ratio(median(f.judged), median(f.read)) }

func (f *fleetTrial) readBare(t harness.T, salt *sim.Process) {
	client := connectBare(t, salt.URL)
	began, cpuBefore := time.Now(), cpuTime(t, os.Getpid())
	f.streamBytes = 0
	for range 1 + client.publish("app", false) { // the job's "new" event, then the returns
		event := client.next()
		if !json.Valid(event) {
			t.Fatalf("the simulator's stream broke off, or is not JSON: %.200s", event)
		}
		f.streamBytes += len(event)
	}
	f.read, f.readCPU = append(f.read, time.Since(began)), append(f.readCPU, cpuTime(t, os.Getpid())-cpuBefore)
}

func (f *fleetTrial) judge(t harness.T, salt *sim.Process) {
	service := serve(t, salt.URL)
	began, cpuBefore := time.Now(), cpuTime(t, service.PID())
	answer := service.Submit(fleetRequest)
	f.judged, f.judgedCPU = append(f.judged, time.Since(began)), append(f.judgedCPU, cpuTime(t, service.PID())-cpuBefore)

	var run struct {
		ID      string
		Minions []struct{ Counts struct{ Passed int } }
	}
	answer.Want(http.StatusOK).Decode(&run)
	passed := 0
	for _, minion := range run.Minions {
		passed += minion.Counts.Passed
	}
	if passed != f.minions*statesEach {
		t.Fatalf("saltproof counts %d passed states, want %d", passed, f.minions*statesEach)
	}

	if len(f.downloaded) == 0 { // once is enough for the peak
		began = time.Now()
		for _, name := range []string{"report.txt", "report.md", "report.html", "junit.xml"} {
			service.File(run.ID, name)
		}
		f.downloaded = append(f.downloaded, time.Since(began))
	}
	f.peakBytes = append(f.peakBytes, peakMemory(t, service.PID()))
}

// judgeDirect measures the client that holds the whole store in its memory, and writes the same four reports.
func (f *fleetTrial) judgeDirect(t harness.T, salt *sim.Process) {
	dir, err := os.MkdirTemp("", "saltproof-direct-")
	harness.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	cmd := directCommand(t, salt.URL, fleetRequest, "--junit", "junit.xml", "--markdown", "report.md", "--html", "report.html")
	cmd.Dir = dir
	if o := runPeer(t, cmd); !o.passed || !strings.Contains(strings.ReplaceAll(o.said, ",", ""), fmt.Sprint(f.minions, " passed")) {
		t.Fatalf("--direct did not pass %d minions: %.2000s", f.minions, o.said)
	}
	f.directPeakBytes = int(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) << 10
}

func megabytes(bytes int) string { return fmt.Sprintf("%.0f MB", float64(bytes)/1e6) }
