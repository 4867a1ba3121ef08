// Command soak submits runs to the real binary while it is killed at random and the simulator
// misbehaves, and then holds every verdict against what truly happened.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/sim"
)

var (
	seed   = flag.Uint64("seed", 1, "decides the requests, the minions' fates and the times of the kills")
	runs   = flag.Int("runs", 1000, "how many runs to submit")
	pace   = flag.Duration("pace", 60*time.Millisecond, "the time between two submissions")
	uptime = flag.Duration("uptime", 1500*time.Millisecond, "how long saltproof lives, on average")
)

const fleetSize = 4

var faults = sim.Faults{DropEvent: 0.01, CutStream: 0.002, FailPublish: 0.03, Silent: 0.01, Failing: 0.03}

func main() {
	flag.Parse()
	harness.Main(func(t harness.T) {
		salt := sim.Start(t, sim.Options{Minions: fleetSize, States: 10, Delay: 400 * time.Millisecond, Noise: 100, Seed: *seed, Faults: faults})
		service := harness.Serve(t, harness.Options{SaltURL: salt.URL, Env: map[string]string{"SALTPROOF_UNCERTAIN_WAIT": "5s"}})
		began, random := time.Now(), rand.New(rand.NewPCG(*seed, 1))

		callers := make([]*caller, *runs)
		var waiting sync.WaitGroup
		for n := range callers {
			c := newCaller(n, service.Client, random)
			callers[n] = c
			waiting.Go(func() {
				time.Sleep(time.Duration(n) * *pace)
				c.deploy()
			})
		}
		kills, terms := disturb(t, service, random, began.Add(time.Duration(*runs)**pace))
		waiting.Wait()

		fmt.Printf("Seed %d: %d runs in %s, through %d kill -9 and %d SIGTERM.\n", *seed, *runs, time.Since(began).Round(time.Second), kills, terms)
		audit(t, service, callers, salt.Stats())
	})
}

// disturb ends and restarts the service until the last run has been submitted.
func disturb(t harness.T, service *harness.Service, random *rand.Rand, until time.Time) (kills, terms int) {
	for time.Now().Before(until) {
		time.Sleep(time.Duration(random.ExpFloat64() * float64(*uptime)))
		if random.IntN(4) > 0 {
			kills++
			service.Kill()
		} else {
			terms++
			if code := service.Term(); code != 0 {
				t.Errorf("saltproof answered SIGTERM with exit code %d", code)
			}
		}
		service.Start()
	}
	return kills, terms
}
