package command

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// signalGrace is the time from a signal to the exit. Jenkins and GitLab kill a job some 5 s after SIGTERM.
const signalGrace = 2500 * time.Millisecond

// interruptible gives ctx, which ends at SIGINT or SIGTERM, and closing, which ends signalGrace later:
// closing is for canceling the run and writing its reports.
func interruptible(parent context.Context) (ctx, closing context.Context, stop func()) {
	ctx, release := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	closing, end := context.WithCancel(context.WithoutCancel(parent))
	forget := context.AfterFunc(ctx, func() { time.AfterFunc(signalGrace, end) })
	// A CI system that cancels a job may close its log first. That must not end us before the cancel.
	brokenLog := make(chan os.Signal, 1)
	signal.Notify(brokenLog, syscall.SIGPIPE)
	return ctx, closing, func() { forget(); release(); end(); signal.Stop(brokenLog) }
}
