// Command bench takes the measurements of docs/performance.md and prints its tables.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
)

var (
	partNames = flag.String("parts", "speed,commands,fleet,faults,orchestrations,readers,growth,waiting,database,verdicts,watch", "the parts to run")
	rounds    = flag.Int("rounds", 45, "speed and commands: how many times the quickest clients each run")
	minions   = flag.Int("minions", 10000, "the size of the large fleet")
	repeats   = flag.Int("repeats", 3, "how many times a timed run on the simulator is made")
	steps     = flag.Int("steps", 6000, "orchestrations: how many steps the long one has")
	runs      = flag.Int("runs", 1000, "waiting: how many runs wait at once")
	waveTime  = flag.Duration("wave", time.Minute, "watch: over how long the fleet's scheduled runs return")
	labs      = flag.Int("labs", 5, "verdicts: how many labs share the cases")
	only      = flag.String("cases", "", "verdicts: a regular expression for the names of the cases to run")
	verbose   = flag.Bool("v", false, "verdicts: show how each tool's output begins")
)

var parts = map[string]func(harness.T){
	"speed": speed, "commands": commands, "fleet": fleet, "faults": faults, "orchestrations": orchestrations, "readers": readers,
	"growth": growth, "waiting": waiting, "database": database, "verdicts": verdicts, "watch": watch,
}

func main() {
	flag.Parse()
	harness.Main(func(t harness.T) {
		names := strings.Split(*partNames, ",")
		for _, name := range names {
			if parts[name] == nil {
				t.Fatalf("there is no part %q: choose from %s", name, flag.Lookup("parts").DefValue)
			}
		}
		if min(*rounds, *minions/10, *repeats, *runs/10, *steps/10, *labs) < 1 {
			t.Fatalf("-minions, -runs and -steps must be 10 or more; -rounds, -repeats and -labs 1 or more")
		}
		harness.Binary(t)
		fmt.Printf("%s/%s, %d cores, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
		for _, name := range names {
			fmt.Printf("\n## %s\n", name)
			began := time.Now()
			within(t, parts[name])
			t.Logf("\n(%s took %s)", name, time.Since(began).Round(time.Second))
		}
	})
}

// within ends whatever body starts as soon as it returns, so that it cannot weigh on the next measurement.
func within(t harness.T, body func(harness.T)) {
	s := &scope{T: t}
	t.Cleanup(s.end)
	body(s)
	s.end()
}

type scope struct {
	harness.T
	cleanups []func()
}

func (s *scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *scope) end() {
	cleanups := s.cleanups
	s.cleanups = nil
	for _, f := range slices.Backward(cleanups) {
		f()
	}
}

// table starts a Markdown table.
func table(columns ...any) {
	fmt.Println()
	row(columns...)
	fmt.Println(strings.Repeat("|---", len(columns)) + "|")
}

func row(cells ...any) {
	for _, cell := range cells {
		fmt.Printf("| %v ", cell)
	}
	fmt.Println("|")
}

// target is a row of a table that begins with targets.
func target(what, measured string, met bool) {
	row(what, measured, map[bool]string{true: "met", false: "**missed**"}[met])
}

// limit is a target that fails the command when it is missed.
func limit(t harness.T, what, measured string, met bool) {
	if target(what, measured, met); !met {
		t.Cleanup(func() { t.Errorf("missed: %s: %s", what, measured) }) // later, so as not to break the table
	}
}

func targets() { table("Target", "Measured", "Result") }

// percentile goes by nearest rank.
func percentile[T cmp.Ordered](values []T, p int) T {
	return slices.Sorted(slices.Values(values))[(len(values)*p+99)/100-1]
}

func median[T cmp.Ordered](values []T) T { return percentile(values, 50) }

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }

func times(r float64) string { return fmt.Sprintf("%.2f×", r) }

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

func millis(d time.Duration) string { return fmt.Sprintf("%.0f ms", d.Seconds()*1000) }
