package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/saltproof/saltproof/api/client"
	"github.com/saltproof/saltproof/ci"
)

const (
	// verdictWait is how long a canceled run gets to end before the reports are written without its verdict.
	verdictWait = 1500 * time.Millisecond
	// stopWait is how much longer Salt gets to accept the stop. It outlasts a restart of salt-api.
	stopWait = 10 * time.Second
)

// endAfterSignal writes the reports before a CI system would kill the process.
func (d *directRun) endAfterSignal(ctx context.Context, cancelErr error) error {
	if cancelErr != nil {
		return d.endUnfinished(ci.CodeOutcomeUnknown, fmt.Sprintf("interrupted, and the run could not be canceled (%v)", cancelErr))
	}
	brief, stop := context.WithTimeout(ctx, verdictWait)
	defer stop()
	if run, err := d.engine.Wait(brief, d.run.ID); err == nil {
		d.run = run
		return d.writeReports(ctx, client.Text, d.screen.Report)
	}
	d.unfinished = true
	return d.endCanceled()
}

// stayAfterSignal does what the service would do after the client has gone, for as long as the process is
// left alive: it gets the stop to Salt, and sees finally and a rollback that has begun through. It takes
// the command's result so far, and gives the final one.
func (d *directRun) stayAfterSignal(soFar error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if !d.mustStay() {
		return soFar
	}
	d.screen.Say("saltproof: %v", soFar)
	d.screen.Say("Waiting until Salt has the stop, and any rollback or finally has ended. Another signal ends the wait.")
	for giveUp := time.Now().Add(stopWait); ctx.Err() == nil && d.mustStay() && (d.hasWorkToFollow() || time.Now().Before(giveUp)); {
		brief, stop := context.WithTimeout(ctx, 100*time.Millisecond)
		_, err := d.engine.Wait(brief, d.run.ID)
		stop()
		if err == nil {
			break
		}
	}
	switch run, err := d.engine.Get(context.Background(), d.run.ID); {
	case err != nil || !run.Status.Finished():
		if d.engine.StopSent() || d.hasWorkToFollow() {
			return d.endCanceled()
		}
		return d.endUnfinished(ci.CodeOutcomeUnknown, "interrupted, and Salt did not confirm a stop")
	case run.Status == ci.Passed:
		// The forge has been told that it was canceled, and the files must agree with that.
		return d.endWithoutVerdict(ci.CodeCanceled, errors.New("canceled too late to stop the work, which has ended and passed"))
	default:
		d.run = run
		return d.writeReports(context.Background(), client.Text, d.screen.Report)
	}
}

func (d *directRun) mustStay() bool { return !d.engine.StopSent() || d.hasWorkToFollow() }

// hasWorkToFollow reports whether the run may have work that a cancel does not stop. No rollback follows a stop.
func (d *directRun) hasWorkToFollow() bool {
	return d.run.Request.Finally != nil || d.run.Request.Rollback != nil && !d.engine.StopSent()
}

func (d *directRun) endCanceled() error {
	if d.engine.StopSent() {
		return d.endUnfinished(ci.CodeCanceled, "canceled; Salt was told to stop after the current state or step")
	}
	return d.endUnfinished(ci.CodeCanceled, "canceled; Salt has not confirmed a stop")
}

// endUnfinished writes the reports of a run that has not ended, with what is left undone.
func (d *directRun) endUnfinished(code ci.Code, what string) error {
	if run, err := d.engine.Get(context.Background(), d.run.ID); err == nil {
		// A large run is stored some seconds late. From stages that old, a report could say that nothing was changed.
		d.run, d.run.Stages = run, nil
	}
	if last := d.run.Finally; last != nil && !last.Status.Finished() {
		d.run.Finally = nil // a report would say that it did not pass
	}
	sentences := []string{what, "The work may still be running: look with salt-run jobs.active"}
	if jids := d.run.JIDs; len(jids) > 0 {
		sentences = append(sentences, "The last job known is "+jids[len(jids)-1])
	}
	if back := d.run.Rollback; back != nil && !back.Status.Finished() {
		sentences = append(sentences, "The rollback has begun, and is not known to have ended")
	}
	if d.run.Request.Finally != nil {
		sentences = append(sentences, "The request in finally is not known to have run")
	}
	return d.endWithoutVerdict(code, errors.New(strings.Join(sentences, ". ")))
}
