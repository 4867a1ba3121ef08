package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

// waveTrial is what one scheduled run on every minion cost a service that watches.
type waveTrial struct {
	name string
	sim.Wave
	delays                     []time.Duration // of small runs' verdicts
	gap                        bool            // the watcher said that it had lost events
	right, passed, mostBehind  int
	storedAfter, cpu, listTime time.Duration
	peakBytes, grownBytes      int
}

func (w *waveTrial) measure(t harness.T, salt *sim.Process, service *harness.Service, history historyTable) {
	seqBefore, sizeBefore, cpuBefore := history.lastSeq(), history.size(), cpuTime(t, service.PID())
	began, stats, gaps := time.Now(), salt.Stats(), metric(t, service, unfilledGaps)
	want, lostBefore := stats.Scheduled+*minions, stats.Returns-metric(t, service, storedResults)
	allReturned := func() bool {
		stats = salt.Stats()
		w.mostBehind = max(w.mostBehind, stats.Returns-lostBefore-metric(t, service, storedResults))
		return stats.Scheduled == want
	}
	if salt.Schedule(w.Wave); w.Over > 0 {
		w.delays = smallRunsUntil(t, salt, service, allReturned)
	} else { // a small run's return would wait in the stream behind the whole wave, watched or not
		harness.Eventually(t, "the wave has returned", allReturned)
	}
	w.gap = !awaitStored(t, service, stats.Returns-lostBefore, gaps)
	w.storedAfter, w.cpu = time.Since(stats.LastScheduled), cpuTime(t, service.PID())-cpuBefore

	listing := time.Now()
	fleet := listFleet(t, service)
	w.listTime = time.Since(listing)
	status, failures := ci.Passed, 0
	if w.Failing {
		status, failures = ci.Failed, sim.FailingSLS
		getMasked(t, service, "/v1/fleet/web2")
	}
	once := history.storedOnceSince(seqBefore, status)
	for _, m := range fleet {
		if m.Status == ci.Passed {
			w.passed++
		}
		if once[m.ID] && m.Status == status && len(m.Failures) == failures && m.LastSeen.After(began.Add(-time.Millisecond)) { // times are stored in milliseconds
			w.right++
			delete(once, m.ID)
		}
	}
	w.peakBytes, w.grownBytes = peakMemory(t, service.PID()), history.size()-sizeBefore
}

const (
	storedResults = "saltproof_fleet_results_total"
	unfilledGaps  = "saltproof_fleet_gaps_total"
)

func metric(t harness.T, service *harness.Service, name string) int {
	_, line, _ := strings.Cut(string(service.Get("/metrics").Want(http.StatusOK).Body), "\n"+name+" ")
	var value float64
	_, err := fmt.Sscan(line, &value)
	harness.Must(t, err)
	return int(value)
}

// awaitStored reports whether the watcher came to store that many results, or said first that it had lost some.
func awaitStored(t harness.T, service *harness.Service, results, gapsBefore int) bool {
	deadline := time.Now().Add(watchPatience)
	for tick := time.Tick(50 * time.Millisecond); metric(t, service, storedResults) < results; <-tick {
		if metric(t, service, unfilledGaps) > gapsBefore {
			return false
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s, the watcher has stored %d of %d results", watchPatience, metric(t, service, storedResults), results)
		}
	}
	return true
}

// listFleet reads every page.
func listFleet(t harness.T, service *harness.Service) (all []ci.FleetMinion) {
	for cursor := ""; len(all) <= *minions; {
		var page struct {
			Minions []ci.FleetMinion
			Next    string
		}
		getMasked(t, service, "/v1/fleet?cursor="+url.QueryEscape(cursor)).Decode(&page)
		if all, cursor = append(all, page.Minions...), page.Next; cursor == "" {
			break
		}
	}
	return all
}

func getMasked(t harness.T, service *harness.Service, path string) harness.Response {
	answer := service.Get(path).Want(http.StatusOK)
	if bytes.Contains(answer.Body, []byte(sim.ScheduleSecret)) {
		t.Fatalf("%s shows a password from a scheduled run's arguments", path)
	}
	return answer
}
