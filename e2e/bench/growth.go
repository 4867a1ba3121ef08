package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

// growth measures how the cost of a rollout of one minion at a time follows the size of the fleet.
func growth(t harness.T) {
	table("Minions", "Of which fail, tolerated", "CPU time", "Written", "Peak memory")
	var cpu, written [2]float64
	for i, failing := range []float64{0, 0.1} {
		smallCPU, smallWritten := rollOut(t, max(*minions/50, 1), failing)
		largeCPU, largeWritten := rollOut(t, *minions/5, failing)
		cpu[i], written[i] = ratio(largeCPU, smallCPU), float64(largeWritten)/float64(smallWritten)
	}
	targets()
	target("Ten times the waves in at most 12× the CPU time", times(cpu[0]), cpu[0] <= 12)
	target("The same, for the bytes written", times(written[0]), written[0] <= 12)
	target("The same, for CPU time where a tenth fail", times(cpu[1]), cpu[1] <= 12)
}

func rollOut(t harness.T, count int, failing float64) (cpu time.Duration, written int) {
	var cpus []time.Duration
	var writes []int
	var run harness.Run
	var peak int
	for range *repeats {
		within(t, func(t harness.T) {
			service := serve(t, sim.Start(t, sim.Options{Minions: count, States: statesEach, Faults: sim.Faults{Failing: failing}}).URL)
			cpuBefore, writtenBefore := cpuTime(t, service.PID()), bytesWritten(t, service.PID())
			answer := service.Submit(object{"target": "web*", "sls": "app", "batch": 1, "allow": object{"failures": "50%"}})
			cpus, writes = append(cpus, cpuTime(t, service.PID())-cpuBefore), append(writes, bytesWritten(t, service.PID())-writtenBefore)
			run, peak = answer.Want(http.StatusOK).Run(), max(peak, peakMemory(t, service.PID()))
			if run.Summary.Passed+run.Summary.Failed != count {
				t.Fatalf("the rollout did not reach all %d minions: %+v", count, run.Summary)
			}
		})
	}
	row(count, fmt.Sprint(run.Summary.Failed), seconds(median(cpus)), megabytes(median(writes)), megabytes(peak))
	return median(cpus), median(writes)
}
