package main

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

const orchestrationRequest = `{"kind": "orchestration", "sls": "deploy", "pillar": {"version": "1.10", "db_password": "correct-horse-9"}}`

// orchestrations measures the memory for one step on a large fleet, and how CPU time grows with the steps.
func orchestrations(t harness.T) {
	table("Steps", "Minions", "States each", "Event stream", "Time", "CPU time", "Job-cache calls", "Peak memory")
	wide := sim.Options{Steps: 1, Minions: *minions, States: statesEach}
	healthy := orchestrate(t, wide, 1)
	wide.CutAtReturn = *minions / 2
	cut := orchestrate(t, wide, 1)
	short := orchestrate(t, sim.Options{Steps: *steps / 10, Minions: 2, States: 2}, *repeats)
	long := orchestrate(t, sim.Options{Steps: *steps, Minions: 2, States: 2}, *repeats)

	growth := ratio(long.cpu, short.cpu)
	targets()
	target("One step on the large fleet in at most 256 MB", megabytes(healthy.peakBytes), healthy.peakBytes <= 256e6)
	target("The same with the stream cut", megabytes(cut.peakBytes), cut.peakBytes <= 256e6)
	target("Ten times the steps in at most 12× the CPU time", times(growth), growth <= 12)
}

type orchestrationCost struct {
	cpu       time.Duration // the median
	peakBytes int
}

// orchestrate runs an orchestration that must pass, each time in a fresh process, and prints its row.
func orchestrate(t harness.T, opts sim.Options, tries int) orchestrationCost {
	var took, cpu []time.Duration
	var peaks, cacheCalls []int
	for range tries {
		within(t, func(t harness.T) {
			salt := sim.Start(t, opts)
			service := serve(t, salt.URL)
			began, cpuBefore := time.Now(), cpuTime(t, service.PID())
			answer := service.Submit(orchestrationRequest)
			took, cpu = append(took, time.Since(began)), append(cpu, cpuTime(t, service.PID())-cpuBefore)
			peaks, cacheCalls = append(peaks, peakMemory(t, service.PID())), append(cacheCalls, salt.Stats().CacheCalls)
			wantEveryState(t, answer, opts)
		})
	}
	stream := "whole"
	if opts.CutAtReturn > 0 {
		stream = fmt.Sprint("cut at return ", opts.CutAtReturn)
	}
	cost := orchestrationCost{cpu: median(cpu), peakBytes: slices.Max(peaks)}
	row(opts.Steps, opts.Minions, opts.States, stream, seconds(median(took)), seconds(cost.cpu), slices.Max(cacheCalls), megabytes(cost.peakBytes))
	return cost
}

// wantEveryState makes sure that the measured run did all of the work.
func wantEveryState(t harness.T, answer harness.Response, opts sim.Options) {
	var run struct {
		Steps   []struct{}
		Minions []struct{ Counts struct{ Passed int } }
	}
	answer.Want(http.StatusOK).Decode(&run)
	passed := 0
	for _, minion := range run.Minions {
		passed += minion.Counts.Passed
	}
	if want := opts.Steps * opts.Minions * opts.States; passed != want || len(run.Steps) != opts.Steps {
		t.Fatalf("saltproof counts %d passed states in %d steps, want %d in %d", passed, len(run.Steps), want, opts.Steps)
	}
}
