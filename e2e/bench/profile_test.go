package main

import (
	"context"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	cifleet "github.com/saltproof/saltproof/ci/fleet"
	"github.com/saltproof/saltproof/ci/runner"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
	"github.com/saltproof/saltproof/e2e/sim"
	"github.com/saltproof/saltproof/saltclient"
)

// BenchmarkFleet judges and stores a large run in this process, where -cpuprofile can see it.
func BenchmarkFleet(b *testing.B) {
	ctx := b.Context()
	salt := sim.Start(b, sim.Options{Minions: 2000, States: 200})
	client, err := saltclient.New(saltclient.Config{URL: salt.URL, Username: lab.Username, Password: lab.Password, Eauth: lab.Eauth})
	harness.Must(b, err)
	defer client.Close()
	runs, err := store.Open(ctx, store.Config{Database: filepath.Join(b.TempDir(), "runs.db")})
	harness.Must(b, err)
	defer runs.Close()
	r, err := runner.New(runner.Config{Store: runs, Salt: client, Key: []byte("a key for the benchmark alone")})
	harness.Must(b, err)
	serving, stop := context.WithCancel(ctx)
	var served sync.WaitGroup
	served.Go(func() { r.Serve(serving) })
	defer served.Wait()
	defer stop()
	request, err := ci.ParseRequest([]byte(fleetRequest))
	harness.Must(b, err)

	for b.Loop() {
		run, _, err := r.Submit(ctx, runner.Submission{Request: request})
		harness.Must(b, err)
		changed, unwatch := runs.Watch(run.ID)
		for {
			_, run.Status, err = runs.Peek(ctx, run.ID)
			if harness.Must(b, err); run.Status.Finished() {
				break
			}
			<-changed
		}
		if unwatch(); run.Status != ci.Passed {
			b.Fatalf("the run ended as %s", run.Status)
		}
	}
}

// BenchmarkWatch watches a wave in which every minion fails, in this process too.
func BenchmarkWatch(b *testing.B) {
	const count = 2000
	salt := sim.Start(b, sim.Options{Minions: count, States: statesEach, ErrorLines: 30})
	client, err := saltclient.New(saltclient.Config{URL: salt.URL, Username: lab.Username, Password: lab.Password, Eauth: lab.Eauth})
	harness.Must(b, err)
	defer client.Close()
	runs, err := store.Open(b.Context(), store.Config{Database: filepath.Join(b.TempDir(), "runs.db")})
	harness.Must(b, err)
	defer runs.Close()
	f := cifleet.New(cifleet.Config{Store: runs, Salt: client, Key: []byte("a key for the benchmark alone")})
	serving, stop := context.WithCancel(b.Context())
	var served sync.WaitGroup
	served.Go(func() { f.Serve(serving) })
	defer served.Wait()
	defer stop()
	failedSince := func(then time.Time) (failed int) {
		harness.Must(b, f.Minions(serving, cifleet.Query{Status: ci.Failed}, func(m ci.FleetMinion) bool {
			if m.LastSeen.After(then) {
				failed++
			}
			return true
		}))
		return failed
	}
	failedSince(time.Now()) // which waits until the watcher is connected

	for b.Loop() {
		began := time.Now().Add(-time.Millisecond) // times are stored in milliseconds
		salt.Schedule(sim.Wave{Failing: true})
		harness.Eventually(b, "every minion has failed", func() bool { return failedSince(began) == count })
	}
}
