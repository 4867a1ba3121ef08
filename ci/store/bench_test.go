//go:build all

package store

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/pgtest"
)

func onBoth(b *testing.B, bench func(*testing.B, *Store)) {
	b.Run("sqlite", func(b *testing.B) { bench(b, sqliteSite(b).open(b)) })
	b.Run("postgres", func(b *testing.B) {
		bench(b, (&site{Config: Config{Database: pgtest.Start(b).NewDatabase(b)}}).open(b))
	})
}

// reportCPU adds this process's processor time, which a busy machine distorts less than the clock.
func reportCPU(b *testing.B) (done func()) {
	used := func() time.Duration {
		var usage syscall.Rusage
		check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start := used()
	return func() { b.ReportMetric((used()-start).Seconds()*1000/float64(b.N), "cpu-ms/op") }
}

// highstates are 100 results of 200 states. A fifth of the states ran a command.
func highstates() []ci.Result {
	random, results := rand.New(rand.NewPCG(1, 2)), fleetResults(100)
	for i := range results {
		results[i].States = make([]ci.State, 200)
		for j := range results[i].States {
			path := fmt.Sprintf("/etc/app/conf.d/part-%03d.conf", j)
			state := ci.State{
				ID: fmt.Sprintf("app-config-%03d", j), Name: path, Function: "file.managed", SLS: fmt.Sprintf("app.part%d", j/20),
				Status: ci.Passed, Comment: "File " + path + " is in the correct state", DurationMS: float64(random.IntN(90000)) / 1000,
			}
			if j%5 == 0 {
				state.Function, state.Changed = "cmd.run", true
				state.Changes = json.RawMessage(fmt.Sprintf(`{"pid":%d,"retcode":0,"stdout":"unpacked %x\nreloaded","stderr":""}`, random.IntN(99999), random.Uint64()))
			}
			results[i].States[j] = state
		}
	}
	return results
}

func saveLargeRun(b *testing.B, s *Store, batch []ci.Result) string {
	run := newRun(ci.Request{})
	lease := create(b, s, run)
	for len(run.Minions) < 10000 {
		var events []ci.Event
		for i := range batch {
			batch[i].ID = fmt.Sprintf("web%05d", len(run.Minions)*7919%10000) // they arrive in no order
			run.Minions = append(run.Minions, batch[i].Minion)
			events = append(events, ci.Event{At: noon, Type: "minion", Name: batch[i].ID, Status: ci.Passed})
		}
		check(b, s.Save(b.Context(), lease, Update{Results: batch, Events: events}))
	}
	check(b, s.Save(b.Context(), lease, Update{Run: ended(run, ci.Passed)}))
	return run.ID
}

func BenchmarkSave10000Minions(b *testing.B) {
	onBoth(b, func(b *testing.B, s *Store) {
		batch := highstates()
		defer reportCPU(b)()
		for b.Loop() {
			saveLargeRun(b, s, batch)
		}
	})
}

func BenchmarkRead10000Minions(b *testing.B) {
	onBoth(b, func(b *testing.B, s *Store) {
		results := s.Results(b.Context(), saveLargeRun(b, s, highstates()), "")
		for _, detailed := range []bool{false, true} {
			b.Run(fmt.Sprint("detail=", detailed), func(b *testing.B) {
				defer reportCPU(b)()
				for b.Loop() {
					for _, err := range results(func(ci.Result) bool { return detailed }) {
						check(b, err)
					}
				}
			})
		}
	})
}

func waitingRuns(b *testing.B, s *Store, n int) (leases []Lease) {
	for range n {
		leases = append(leases, create(b, s, newRun(ci.Request{})))
		_, stop := s.Watch(leases[len(leases)-1].RunID)
		b.Cleanup(stop)
	}
	return leases
}

// BenchmarkVerdictAmong1000 times a finishing Save, the waiter's waking and its Get.
func BenchmarkVerdictAmong1000(b *testing.B) {
	onBoth(b, func(b *testing.B, s *Store) {
		waitingRuns(b, s, 1000)
		results := fleetResults(2)
		for b.Loop() {
			b.StopTimer()
			run := newRun(ci.Request{})
			lease := create(b, s, run)
			changed, stop := s.Watch(run.ID)
			b.StartTimer()
			check(b, s.Save(b.Context(), lease, Update{Run: ended(run, ci.Passed), Results: results, Events: []ci.Event{{At: noon}}}))
			<-changed
			get(b, s, run.ID)
			stop()
		}
	})
}

func BenchmarkRenew2000(b *testing.B) {
	onBoth(b, func(b *testing.B, s *Store) {
		first := waitingRuns(b, s, 1)
		for range 10 { // PostgreSQL settles on a plan while the table is still small
			renew(b, s, first...)
		}
		leases := append(first, waitingRuns(b, s, 1999)...)
		defer reportCPU(b)()
		for b.Loop() {
			equal(b, len(renew(b, s, leases...)), len(leases))
		}
	})
}

// BenchmarkSearch100000 times searches that find nothing, and a new run with its verdict beside them.
func BenchmarkSearch100000(b *testing.B) {
	onBoth(b, func(b *testing.B, s *Store) {
		run := newRun(ci.Request{
			Name: "deploy shop", Kind: ci.KindState, Target: "web*", SLS: []string{"app", "nginx"}, Pillar: map[string]any{"version": "1.10"},
			Source: ci.Source{URL: "https://git.example.com/shop/web/-/jobs/4711", Project: "shop/web", Ref: "main", Commit: "3f2a9c1d5e7b8a6f4c2d0e1f3a5b7c9d8e6f4a2b"},
		})
		run.JIDs = []string{"20260304120000123456"}
		copyRun(b, s, finish(b, s, run, ci.Passed), 100000-1)
		for name, filter := range map[string]Filter{
			"search": {Search: "absent"}, "glob": {NameGlob: "*absent*"}, "minion_status": {MinionStatus: ci.Failed}, "since": {Since: time.Now()},
		} {
			b.Run(name, func(b *testing.B) {
				defer reportCPU(b)()
				for b.Loop() {
					equal(b, len(listIDs(b, s, filter)), 0)
				}
			})
		}
		for _, searches := range []int{0, 8} {
			b.Run(fmt.Sprintf("verdict beside %d", searches), func(b *testing.B) {
				ctx, cancel := context.WithCancel(b.Context())
				var searching sync.WaitGroup
				defer searching.Wait()
				defer cancel()
				for range searches {
					searching.Go(func() {
						for err := error(nil); err == nil; {
							_, _, err = s.List(ctx, Filter{Search: "absent"})
						}
					})
				}
				var slowest time.Duration
				for b.Loop() {
					start := time.Now()
					get(b, s, finish(b, s, newRun(ci.Request{}), ci.Passed))
					slowest = max(slowest, time.Since(start))
				}
				b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
			})
		}
	})
}
