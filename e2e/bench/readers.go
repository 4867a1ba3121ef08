package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/saltproof/saltproof/ci/report"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

// errorLines makes each minion's error longer than a reason may be.
const errorLines = 30

// readers measures what it costs to read a large run in which every minion failed differently.
func readers(t harness.T) {
	salt := sim.Start(t, sim.Options{Minions: *minions, States: statesEach, ErrorLines: errorLines, Hold: true, Faults: sim.Faults{Failing: 1}})
	service := serve(t, salt.URL)

	table("300 stalled readers of", "Still being answered", "A healthy reader, alone", "Beside them", "Peak memory")
	id, stalledPeak := stallDuringRun(t, service, salt)
	run := "/v1/runs/" + id
	for _, path := range []string{run, run + "/verdict", run + "/events", run + "/results", run + "/junit.xml", run + "/report.html", "/runs/" + id} {
		within(t, func(t harness.T) { stalledPeak = max(stalledPeak, stallAfterRun(t, service, id, path)) })
	}

	table("Download over HTTP/1.0", "Size", "CPU time", "Peak memory")
	var downloadPeak int
	var reportCPU time.Duration
	for _, path := range []string{run, run + "/results", run + "/report.txt", run + "/report.md", run + "/report.html", run + "/junit.xml", "/runs/" + id} {
		restart(service)
		before := cpuTime(t, service.PID())
		size := download(t, service, path)
		cpu, peak := cpuTime(t, service.PID())-before, peakMemory(t, service.PID())
		row(routeName(path, id), fmt.Sprintf("%.2f MB", float64(size)/1e6), seconds(cpu), megabytes(peak))
		if downloadPeak = max(downloadPeak, peak); path != run+"/results" {
			reportCPU = max(reportCPU, cpu)
		}
	}
	slackCPU := causesCPU(t, service, id)
	row("The causes for Slack", "", seconds(slackCPU), "")
	reportCPU = max(reportCPU, slackCPU)

	judgePeak := judgeSaved(t)
	targets()
	target("Downloads over HTTP/1.0 in at most 256 MB", megabytes(downloadPeak), downloadPeak <= 256e6)
	target("300 stalled readers in at most 256 MB", megabytes(stalledPeak), stalledPeak <= 256e6)
	target("Each report in at most 1 s of CPU time", seconds(reportCPU), reportCPU <= time.Second)
	target("`judge` in at most 256 MB", megabytes(judgePeak), judgePeak <= 256e6)
}

// restart gives the next measurement a peak of its own.
func restart(service *harness.Service) {
	service.Kill()
	service.Start()
}

// download reads an answer as nginx asks for it by default, and gives its size.
func download(t harness.T, service *harness.Service, path string) (size int64) {
	within(t, func(t harness.T) {
		answer := awaitAnswer(t, ask(t, service, http.MethodGet+" "+path+" HTTP/1.0", "", false))
		defer answer.Body.Close()
		var err error
		if size, err = io.Copy(io.Discard, answer.Body); err != nil || size == 0 {
			t.Fatalf("%s broke off after %d bytes: %v", path, size, err)
		}
	})
	return size
}

// causesCPU does in this process the part of a Slack message that grows with the run.
func causesCPU(t harness.T, service *harness.Service, id string) time.Duration {
	service.Kill()
	ctx := context.Background()
	runs, err := store.Open(ctx, store.Config{Database: service.Env["SALTPROOF_DATABASE"]})
	harness.Must(t, err)
	defer runs.Close()
	before := cpuTime(t, os.Getpid())
	run, err := runs.Get(ctx, id)
	harness.Must(t, err)
	causes, err := report.Causes(run, runs.Results(ctx, id, ""))
	if err != nil || len(causes) < min(*minions, 100) {
		t.Fatalf("the run has %d causes: %v", len(causes), err)
	}
	return cpuTime(t, os.Getpid()) - before
}
