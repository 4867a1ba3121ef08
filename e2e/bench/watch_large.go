package main

import (
	"net/http"
	"slices"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

// largeRunTrial holds the repeated measurements of a run on the whole fleet.
type largeRunTrial struct {
	verdict, stored, cpu []time.Duration
	peakBytes            []int
}

// largeRunWatched compares a run on the whole fleet with watch on and off. The watcher judges its returns a second time.
func largeRunWatched(t harness.T) (slower float64, peakBytes int) {
	var off, on largeRunTrial
	within(t, func(t harness.T) {
		salt := sim.Start(t, sim.Options{Minions: *minions, States: statesEach})
		for range *repeats {
			within(t, func(t harness.T) { off.measure(t, serve(t, salt.URL), 0) })
			within(t, func(t harness.T) { on.measure(t, serveWatching(t, salt.URL, ""), *minions) })
		}
	})
	table("A run on the whole fleet", "Verdict after", "The fleet is up to date after", "CPU time", "Peak memory")
	row("Watch off", seconds(median(off.verdict)), "", seconds(median(off.cpu)), megabytes(slices.Max(off.peakBytes)))
	row("Watch on", seconds(median(on.verdict)), seconds(median(on.stored)), seconds(median(on.cpu)), megabytes(slices.Max(on.peakBytes)))
	return ratio(median(on.verdict), median(off.verdict)), slices.Max(on.peakBytes)
}

func (l *largeRunTrial) measure(t harness.T, service *harness.Service, watchedResults int) {
	began, cpuBefore := time.Now(), cpuTime(t, service.PID())
	service.Submit(fleetRequest).Want(http.StatusOK)
	if l.verdict = append(l.verdict, time.Since(began)); watchedResults > 0 && !awaitStored(t, service, watchedResults, 0) {
		t.Fatalf("the watcher lost returns of the large run")
	}
	l.stored, l.cpu = append(l.stored, time.Since(began)), append(l.cpu, cpuTime(t, service.PID())-cpuBefore)
	l.peakBytes = append(l.peakBytes, peakMemory(t, service.PID()))
}
