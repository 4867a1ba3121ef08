// Package harness drives the real saltproof binary from outside, as a user would.
//
//	l := harness.Borrow(t)
//	service := harness.Serve(t, harness.Options{Lab: l})
//	run := service.Submit(`{"target": "web*", "sls": "ok"}`).Run()
//
// Everything it starts ends with the test, or at the latest with the program,
// so a package that uses it needs no TestMain.
package harness

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/saltproof/saltproof/e2e/lab"
)

// Patience is the ceiling on every wait. It is generous because a busy machine
// must not fail a test; nothing waits this long unless something is broken.
const Patience = 5 * time.Minute

// T is the part of testing.TB that the harness needs. Main provides one to
// programs that are not tests.
type T interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Must stops the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Eventually waits until done reports true. what completes "waiting until".
func Eventually(t T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up after %s of waiting until %s", Patience, what)
		}
	}
}

// SharedLab describes the labs that Borrow lends. Change it only before the first call.
var SharedLab lab.Options

var idle struct {
	sync.Mutex
	labs []*lab.Lab
}

// Borrow lends a running lab to one test until it ends. Tests that follow one
// another share a lab; parallel tests each get their own, because a minion does
// one state run at a time. The test may stop and freeze its processes, and
// should use tags of its own for counted.sls.
func Borrow(t T) *lab.Lab {
	t.Helper()
	l := takeIdle()
	if l == nil {
		var err error
		l, err = lab.Up(SharedLab)
		Must(t, err)
	} else {
		Must(t, l.Reset())
	}
	t.Cleanup(func() {
		// A failed test may have left work behind that would fail the next one too.
		if t.Failed() {
			t.Logf("%s", l.Logs())
			l.Down()
			return
		}
		idle.Lock()
		defer idle.Unlock()
		idle.labs = append(idle.labs, l)
	})
	return l
}

func takeIdle() *lab.Lab {
	idle.Lock()
	defer idle.Unlock()
	if len(idle.labs) == 0 {
		return nil
	}
	l := idle.labs[0]
	idle.labs = idle.labs[1:]
	return l
}

// Main runs a program such as the demo or a benchmark as if it were a test,
// then its clean-ups, and exits with 1 if it failed.
func Main(body func(T)) {
	p := &program{}
	body(p)
	p.exit()
}

type program struct {
	mu       sync.Mutex
	cleanups []func()
	failed   bool
}

func (p *program) Helper() {}

func (p *program) Cleanup(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, f)
}

func (p *program) Failed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failed
}

func (p *program) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (p *program) Errorf(format string, args ...any) {
	p.Logf(format, args...)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failed = true
}

func (p *program) Fatalf(format string, args ...any) {
	p.Errorf(format, args...)
	p.exit()
}

func (p *program) exit() {
	p.mu.Lock()
	cleanups := p.cleanups
	p.cleanups = nil
	p.mu.Unlock()
	for _, f := range slices.Backward(cleanups) {
		f()
	}
	if p.Failed() {
		os.Exit(1)
	}
	os.Exit(0)
}
