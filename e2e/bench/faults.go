package main

import (
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

// faultTrial is a large run in which something goes wrong.
type faultTrial struct {
	name    string
	options sim.Options
	restart bool // saltproof is killed while the minions work, and they return before it is back
}

// faults measures the memory of large runs that need the job cache.
func faults(t harness.T) {
	n := *minions
	table("Situation", "Minions that passed", "Job-cache calls", "Returns read from the cache", "CPU time", "Peak memory")
	var peaks []int
	var readForDead int
	for _, f := range []faultTrial{
		{name: "Two minions never return", options: sim.Options{Dead: 2}},
		{name: "The stream is cut", options: sim.Options{CutAtReturn: n / 10}},
		{name: "saltproof is killed, and two minions never return", options: sim.Options{Dead: 2, Hold: true}, restart: true},
	} {
		within(t, func(t harness.T) {
			f.options.Minions, f.options.States = n, statesEach
			peak, stats := f.measure(t)
			if peaks = append(peaks, peak); f.options.Dead > 0 && !f.restart {
				readForDead = stats.CacheRows
			}
		})
	}
	targets()
	target("At most 256 MB in each", megabytes(slices.Max(peaks)), slices.Max(peaks) <= 256e6)
	target("The master sends no returns again for the sake of a dead minion", fmt.Sprint(readForDead, " returns"), readForDead == 0)
}

func (f faultTrial) measure(t harness.T) (peak int, stats sim.Stats) {
	salt := sim.Start(t, f.options)
	service := serve(t, salt.URL)
	request, key := object{"target": "web*", "sls": "app", "silence": "4s", "pillar": object{"db_password": "correct-horse-9"}}, "Idempotency-Key: one"
	if f.restart {
		service.SubmitAsync(request, key)
		harness.Eventually(t, "the job is published", func() bool { return len(salt.Stats().Jobs) > 0 })
		service.Kill()
		salt.Release("")
		service.Start()
	}
	summary := service.Submit(request, key).Run().Summary
	if want := f.options.Minions - f.options.Dead; summary.Passed != want || summary.Total != f.options.Minions {
		t.Fatalf("%s: %d of %d minions passed, want %d of %d", f.name, summary.Passed, summary.Total, want, f.options.Minions)
	}
	peak, stats = peakMemory(t, service.PID()), salt.Stats()
	row(f.name, summary.Passed, stats.CacheCalls, stats.CacheRows, seconds(cpuTime(t, service.PID())), megabytes(peak))
	return peak, stats
}
