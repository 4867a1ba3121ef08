package main

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

const (
	noisePerSecond = 2000
	holdFor        = 4 * time.Second
	spreadOver     = 5 * time.Second
)

// waitingTrial is what a crowd of waiting runs cost, and how late their verdicts came.
type waitingTrial struct {
	delays          []time.Duration
	probesPerSecond float64
	cacheCalls      int
}

// waiting measures many runs that wait at once on one busy event stream.
func waiting(t harness.T) {
	table("Runs waiting", "Their returns come", "Median", "p99", "Slowest", "CPU time a verdict", "Probes a second", "Job-cache calls", "Peak memory")
	try := func(count int, spread time.Duration) (w waitingTrial) {
		within(t, func(t harness.T) { w = holdAndRelease(t, count, spread) })
		return w
	}
	few, many := try(*runs/10, spreadOver), try(*runs, spreadOver)
	p99, p99AtOnce := percentile(many.delays, 99), percentile(try(*runs, 0).delays, 99)
	targets()
	target("Verdict within 100 ms of the last return at p99, returns spread", millis(p99), p99 <= 100*time.Millisecond)
	target("Verdict within 250 ms at p99, all in one instant", millis(p99AtOnce), p99AtOnce <= 250*time.Millisecond)
	target("Probes and job-cache calls do not follow the number of runs",
		fmt.Sprintf("ten times the runs: %s the probes, %d job-cache calls", times(many.probesPerSecond/few.probesPerSecond), many.cacheCalls),
		many.probesPerSecond <= 1.5*few.probesPerSecond && many.cacheCalls <= few.cacheCalls)
}

func holdAndRelease(t harness.T, count int, spread time.Duration) (w waitingTrial) {
	salt := sim.Start(t, sim.Options{Hold: true, Noise: noisePerSecond})
	service := serve(t, salt.URL)
	answered := make([]time.Time, count)
	var callers sync.WaitGroup
	for n := range count {
		callers.Go(func() {
			// So short a silence makes every run want a probe each second.
			answer := service.Submit(object{"target": "web*", "sls": "app", "silence": "4s", "pillar": object{"tag": strconv.Itoa(n)}})
			answered[n] = time.Now()
			answer.Want(http.StatusOK)
		})
		time.Sleep(2 * time.Millisecond)
	}
	var before sim.Stats
	harness.Eventually(t, "every run is published, and probing has begun", func() bool {
		before = salt.Stats()
		return len(before.Jobs) == count && before.Probes > 20
	})
	began := time.Now()
	time.Sleep(holdFor)
	w.probesPerSecond = float64(salt.Stats().Probes-before.Probes) / time.Since(began).Seconds()

	pace, cpuBefore := "all in one instant", cpuTime(t, service.PID())
	if began = time.Now(); spread > 0 {
		pace = "over " + spread.String()
		for n := range count {
			time.Sleep(time.Until(began.Add(spread * time.Duration(n) / time.Duration(count))))
			salt.Release(strconv.Itoa(n))
		}
	}
	salt.Release("")
	callers.Wait()
	cpuEach := (cpuTime(t, service.PID()) - cpuBefore) / time.Duration(count)

	after := salt.Stats()
	w.cacheCalls = after.CacheCalls
	for _, job := range after.Jobs {
		n, err := strconv.Atoi(job.Tag)
		harness.Must(t, err)
		w.delays = append(w.delays, answered[n].Sub(job.LastReturn))
	}
	row(count, pace, millis(median(w.delays)), millis(percentile(w.delays, 99)), millis(slices.Max(w.delays)),
		fmt.Sprintf("%.1f ms", cpuEach.Seconds()*1000), fmt.Sprintf("%.1f", w.probesPerSecond), w.cacheCalls, megabytes(peakMemory(t, service.PID())))
	return w
}
