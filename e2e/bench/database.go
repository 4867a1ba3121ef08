package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/pgtest"
	"github.com/saltproof/saltproof/e2e/sim"
)

const (
	plainRequest  = `{"target": "web*", "sls": "app"}`
	listers       = 8
	timedRequests = 21
)

// database measures what depends on the store: a long history, a crowd of POSTs, and a long queue for a lock.
func database(t harness.T) {
	postgres := pgtest.Start(t)
	table("Database", "Runs stored", "A page of runs", "`?minion=`, in every run", "In the oldest page only", "With filters that no run meets",
		"A POST", fmt.Sprintf("Beside %d such lists", listers), "POSTs refused")
	var slowestList, slowestPost float64
	var refusedBeside int
	for _, db := range [][2]string{{"SQLite", filepath.Join(databaseFolder(t), "runs.db")}, {"PostgreSQL", postgres.NewDatabase(t)}} {
		within(t, func(t harness.T) {
			h := listHistory(t, db[1], *runs*100)
			row(db[0], *runs*100, tenths(h.page), tenths(h.common), tenths(h.rare), tenths(h.scan), tenths(h.post), tenths(h.postBeside), h.refused)
			slowestList = max(slowestList, ratio(max(h.common, h.rare), h.page))
			slowestPost, refusedBeside = max(slowestPost, ratio(h.postBeside, h.post)), refusedBeside+h.refused
		})
	}

	table("POSTs at once on PostgreSQL", "Median", "Slowest", "Refused")
	var refused int
	within(t, func(t harness.T) { refused = postAtOnce(t, postgres.NewDatabase(t), *runs) })

	table("Runs on one lock", "CPU time for the queue")
	var cpu [2]time.Duration
	for i, count := range []int{20, 200} {
		within(t, func(t harness.T) { cpu[i] = queueForLock(t, count, *repeats*200/count) })
		row(count, millis(cpu[i]))
	}

	targets()
	target("`?minion=` in at most 3× the time of a plain page", times(slowestList), slowestList <= 3)
	target("A POST beside the slowest lists in at most 3× its time alone, and none refused",
		fmt.Sprintf("%s, %d refused", times(slowestPost), refusedBeside), slowestPost <= 3 && refusedBeside == 0)
	target("No POST of a crowd is refused by a healthy PostgreSQL", fmt.Sprintf("%d of %d", refused, *runs), refused == 0)
	target("Ten times the runs on a lock in at most 12× the CPU time", times(ratio(cpu[1], cpu[0])), ratio(cpu[1], cpu[0]) <= 12)
}

// historyTrial holds median times.
type historyTrial struct {
	page, common, rare, scan time.Duration
	post, postBeside         time.Duration
	refused                  int
}

func listHistory(t harness.T, database string, count int) (h historyTrial) {
	storeHistory(t, database, count)
	service := serveOnDatabase(t, sim.Start(t, sim.Options{}).URL, database)
	list := func(query string, want int) func() {
		return func() {
			var page struct{ Runs []struct{} }
			if service.Get("/v1/runs?" + query).Want(http.StatusOK).Decode(&page); len(page.Runs) != want {
				t.Fatalf("?%s lists %d runs, want %d", query, len(page.Runs), want)
			}
		}
	}
	post := func() {
		if service.Submit(plainRequest, "Prefer: respond-async").Status != http.StatusAccepted {
			h.refused++
		}
	}
	scan := list("minion=db1&name=odd&status=failed", 0)
	h.page, h.common, h.rare = medianTime(list("", store.DefaultLimit)), medianTime(list("minion=db1", store.DefaultLimit)), medianTime(list("minion=retired", store.DefaultLimit))
	h.scan, h.post = medianTime(scan), medianTime(post)

	var stop atomic.Bool
	var listing, begun sync.WaitGroup
	begun.Add(listers)
	for range listers {
		listing.Go(func() {
			scan()
			for begun.Done(); !stop.Load(); {
				scan()
			}
		})
	}
	begun.Wait()
	h.postBeside = medianTime(post)
	stop.Store(true)
	listing.Wait()
	return h
}

// storeHistory stores finished runs of five minions. Half are named odd, and the other half failed.
func storeHistory(t harness.T, database string, count int) {
	ctx := context.Background()
	runs, err := store.Open(ctx, store.Config{Database: database})
	harness.Must(t, err)
	defer runs.Close()
	var writers errgroup.Group
	writers.SetLimit(200)
	for n := range count {
		writers.Go(func() error {
			run := ci.Run{ID: uuid.Must(uuid.NewV7()).String(), Caller: "ci", CreatedAt: time.Now(), Outcome: ci.Outcome{Status: ci.Queued}}
			run.Request = ci.Request{Kind: ci.KindHighstate, Target: "*", Name: []string{"even", "odd"}[n%2]}
			_, lease, _, err := runs.Create(ctx, store.New{Run: run})
			if err != nil {
				return err
			}
			ids := []string{"db1", fmt.Sprint("app", n%10), fmt.Sprint("lb", n%100), fmt.Sprint("node", n%1000), "successor"}
			if n < store.DefaultLimit {
				ids[4] = "retired"
			}
			for _, id := range ids {
				run.Minions = append(run.Minions, ci.Minion{ID: id, Status: ci.Passed})
			}
			run.End([]ci.Status{ci.Failed, ci.Passed}[n%2], nil)
			return runs.Save(ctx, lease, store.Update{Run: &run})
		})
	}
	harness.Must(t, writers.Wait())
}

// postAtOnce counts the callers that get no verdict.
func postAtOnce(t harness.T, database string, count int) int {
	service := serveOnDatabase(t, sim.Start(t, sim.Options{}).URL, database)
	var refused atomic.Int64
	var callers sync.WaitGroup
	took, began := make([]time.Duration, count), time.Now()
	for n := range count {
		callers.Go(func() {
			if answer, err := service.Try(http.MethodPost, "/v1/runs", plainRequest); err != nil || answer.Status != http.StatusOK {
				refused.Add(1)
			}
			took[n] = time.Since(began)
		})
	}
	callers.Wait()
	row(count, millis(median(took)), millis(slices.Max(took)), refused.Load())
	return int(refused.Load())
}

// queueForLock gives the mean CPU time of a queue, from its first POST to its last verdict. A short
// one takes only a few ticks of the clock, so it needs more rounds.
func queueForLock(t harness.T, count, rounds int) time.Duration {
	salt := sim.Start(t, sim.Options{Hold: true})
	service := serve(t, salt.URL)
	before := cpuTime(t, service.PID())
	for range rounds {
		ids := make([]string, count)
		for n := range ids {
			ids[n] = service.SubmitAsync(`{"target": "web*", "sls": "app", "lock": "web"}`)
		}
		for _, id := range ids {
			for deadline := time.Now().Add(harness.Patience); salt.Release("") == 0; time.Sleep(time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("run %s was never published", id)
				}
			}
			service.Get("/v1/runs/" + id + "/verdict").Want(http.StatusOK)
		}
	}
	return (cpuTime(t, service.PID()) - before) / time.Duration(rounds)
}

func serveOnDatabase(t harness.T, saltURL, database string) *harness.Service {
	service := harness.Serve(t, harness.Options{SaltURL: saltURL, Database: database})
	harness.Eventually(t, "saltproof is ready", func() bool { return service.Get("/readyz").Status == http.StatusOK })
	return service
}

func databaseFolder(t harness.T) string {
	dir, err := os.MkdirTemp("", "saltproof-bench-")
	harness.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func medianTime(act func()) time.Duration {
	took := make([]time.Duration, timedRequests)
	for i := range took {
		began := time.Now()
		act()
		took[i] = time.Since(began)
	}
	return median(took)
}

func tenths(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }
