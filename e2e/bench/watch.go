package main

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/pgtest"
	"github.com/saltproof/saltproof/e2e/sim"
)

const (
	smallRunEvery = 100 * time.Millisecond
	// smallRunTakes lets a run's publish be answered before its minion returns, as on real Salt.
	smallRunTakes = 50 * time.Millisecond
	// watchPatience is for work that grows with the fleet, which harness.Patience does not allow for.
	watchPatience = 5 * time.Minute
)

// watchTrial is what one database gave.
type watchTrial struct {
	database     string
	unwatched    []time.Duration // verdicts' delays
	waves        []waveTrial
	pruned       int
	pruneTime    time.Duration
	whilePruning []time.Duration
}

// watch measures what watching a fleet's scheduled runs costs, and what it costs the runs beside it.
func watch(t harness.T) {
	postgres := pgtest.Start(t)
	trials := []*watchTrial{{database: "SQLite"}, {database: "PostgreSQL"}}
	trials[0].measure(t, func(t harness.T) string { return filepath.Join(databaseFolder(t), "runs.db") })
	trials[1].measure(t, postgres.NewDatabase)

	table("Database", "Wave", "Counted once, and right", "Most returns behind", "Stored after the last return", "CPU time", "Peak memory", "`GET /v1/fleet`", "History, for each result")
	var peak, wrong, falsePasses int
	var behind time.Duration
	for _, w := range trials {
		for _, wave := range w.waves {
			row(w.database, wave.name, wave.right, wave.mostBehind, seconds(wave.storedAfter), seconds(wave.cpu), megabytes(wave.peakBytes),
				seconds(wave.listTime), fmt.Sprintf("%.1f kB", float64(wave.grownBytes)/float64(*minions)/1000))
			if peak = max(peak, wave.peakBytes); wave.Over > 0 {
				behind = max(behind, wave.storedAfter)
			}
			if wave.Over == 0 && wave.Failing && wave.gap { // it is more than the watcher's queue holds
				falsePasses += wave.passed
			} else {
				wrong += *minions - wave.right
			}
		}
	}

	table("Database", "Small runs beside", "Runs", "Median", "p99", "Slowest", "Median and p99 against watch off")
	var inWaves, inPruning time.Duration
	for _, w := range trials {
		w.delayRow("A healthy wave, watch off", w.unwatched)
		for _, wave := range w.waves {
			if wave.Over > 0 {
				inWaves = max(inWaves, w.delayRow(wave.name, wave.delays))
			}
		}
		inPruning = max(inPruning, w.delayRow(fmt.Sprintf("Pruning %d results in %s", w.pruned, seconds(w.pruneTime)), w.whilePruning))
	}

	slower, largePeak := largeRunWatched(t)
	targets()
	limit(t, "Every minion counted once, with the right status", fmt.Sprintf("%d wrong", wrong), wrong == 0)
	limit(t, "Where a failing wave in one instant overflows the queue, no minion stays `passed`", fmt.Sprintf("%d passed", falsePasses), falsePasses == 0)
	limit(t, "At most 256 MB", megabytes(peak), peak <= 256e6)
	limit(t, "A spread wave is stored within 5 s of its last return", seconds(behind), behind <= 5*time.Second)
	limit(t, "A small run's verdict within 100 ms of its last return at p99", millis(inWaves), inWaves <= 100*time.Millisecond)
	limit(t, "The same while pruning", millis(inPruning), inPruning <= 100*time.Millisecond)
	limit(t, "A large run in at most 1.5× its time with watch off", times(slower), slower <= 1.5)
	limit(t, "A large run in at most 256 MB", megabytes(largePeak), largePeak <= 256e6)
}

func (w *watchTrial) measure(t harness.T, newDatabase func(harness.T) string) {
	options := sim.Options{Minions: *minions, States: statesEach, ErrorLines: 30, Delay: smallRunTakes}
	within(t, func(t harness.T) {
		salt := sim.Start(t, options)
		service := serveOnDatabase(t, salt.URL, newDatabase(t))
		salt.Schedule(sim.Wave{Over: *waveTime})
		w.unwatched = smallRunsUntil(t, salt, service, func() bool { return salt.Stats().Scheduled == *minions })
	})
	within(t, func(t harness.T) {
		salt, database := sim.Start(t, options), newDatabase(t)
		service := serveWatching(t, salt.URL, database)
		history := openHistory(t, database)
		w.waves = []waveTrial{
			{name: "Healthy", Wave: sim.Wave{Over: *waveTime}},
			{name: "All fail", Wave: sim.Wave{Over: *waveTime, Failing: true}},
			{name: "All recover", Wave: sim.Wave{Over: *waveTime}},
			{name: "Healthy, in one instant"},
			{name: "All fail, in one instant", Wave: sim.Wave{Failing: true}},
		}
		for i := range w.waves {
			w.waves[i].measure(t, salt, service, history)
		}

		service.Term()
		w.pruned = history.doubleAndAge()
		last := history.lastSeq()
		service.Start() // it prunes as it starts
		began := time.Now()
		w.whilePruning = smallRunsUntil(t, salt, service, func() bool { return !history.has(last) })
		w.pruneTime = time.Since(began)
	})
}

func (w *watchTrial) delayRow(beside string, delays []time.Duration) (p99 time.Duration) {
	p99 = percentile(delays, 99)
	row(w.database, beside, len(delays), millis(median(delays)), millis(p99), millis(slices.Max(delays)),
		times(ratio(median(delays), median(w.unwatched)))+", "+times(ratio(p99, percentile(w.unwatched, 99))))
	return p99
}

// serveWatching returns once the service has listed the fleet's keys.
func serveWatching(t harness.T, saltURL, database string) *harness.Service {
	service := harness.Serve(t, harness.Options{SaltURL: saltURL, Database: database, Env: map[string]string{"SALTPROOF_WATCH": "true"}})
	service.Get("/v1/fleet?limit=1").Want(http.StatusOK)
	return service
}

// smallRunsUntil makes one run on one minion after another, and gives the time from each one's return to its verdict.
func smallRunsUntil(t harness.T, salt *sim.Process, service *harness.Service, done func() bool) (delays []time.Duration) {
	const runsPerCheck = 5 // a check costs CPU time too
	answered, first := map[string]time.Time{}, len(salt.Stats().Jobs)
	deadline := time.Now().Add(*waveTime + watchPatience)
	for tick := time.Tick(smallRunEvery); len(answered) == 0 || !done(); {
		if time.Now().After(deadline) {
			t.Fatalf("the work beside the small runs did not end within %s", *waveTime+watchPatience)
		}
		for range runsPerCheck {
			<-tick
			tag := strconv.Itoa(first + len(answered))
			answer := service.Submit(object{"target": "web1", "sls": "app", "pillar": object{"tag": tag}})
			answered[tag] = time.Now()
			answer.Want(http.StatusOK)
		}
	}
	for _, job := range salt.Stats().Jobs[first:] {
		delays = append(delays, answered[job.Tag].Sub(job.LastReturn))
	}
	return delays
}
