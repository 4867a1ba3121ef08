package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/saltproof/saltproof/api/client"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/display"
)

// codeNotStarted is the reason in a report that the client made because no run exists.
const codeNotStarted ci.Code = "not_started"

// codeNoReport is the reason in a commit status when the run passed and the client did not.
const codeNoReport ci.Code = "report_not_written"

// runSource is where a run is followed: the service, or with --direct an engine in this process.
type runSource interface {
	Follow(ctx context.Context, id string, show func(ci.Event)) error
	Wait(ctx context.Context, id string) (ci.Run, error)
	Report(ctx context.Context, id string, format client.Format, save func(io.Reader) error) error
	Close()
}

// follower takes one run to its report files and its exit code.
type follower struct {
	source runSource
	screen *display.Display
	files  reportFiles
	run    ci.Run // as last seen

	wantsMarkdown bool
	markdown      []byte // of a finished run, if wanted
}

// writeProvisionalReports writes failing reports before there is a verdict, so that not even kill -9
// leaves an older passing one. It also finds a path that cannot be written before anything is deployed.
func (f *follower) writeProvisionalReports() error {
	run, advice := f.run, `"saltproof list" shows what became of the run.`
	if run.Direct {
		advice = "Its work may still be running: look with salt-run jobs.active. Later waves, rollback and finally may not have run."
	}
	run.End(ci.Error, ci.CodeOutcomeUnknown.Because("The client ended before it had a verdict. %s", advice))
	if err := f.files.write(run); err != nil {
		return usage(err)
	}
	return nil
}

// endWithoutVerdict records why there is no verdict, and passes the error on.
func (f *follower) endWithoutVerdict(code ci.Code, cause error) error {
	f.run.End(ci.Error, code.Because("%v", cause))
	if code == ci.CodeCanceled {
		f.run.Status, cause = ci.Canceled, &exitStatus{code: exitCanceled, cause: cause}
	}
	if err := f.files.write(f.run); err != nil {
		f.screen.Say("saltproof: %v", err)
	}
	return cause
}

// ending gives the run and its Markdown report for a command that ends with err. The run has passed only if err is nil.
func (f *follower) ending(err error) (ci.Run, string) {
	run := f.run
	switch {
	case err == nil:
	case !run.Status.Finished():
		run.End(ci.Error, codeNotStarted.Because("%v", err))
	case run.Status == ci.Passed:
		run.End(ci.Error, codeNoReport.Because("%v", err))
	}
	if f.markdown != nil {
		return run, string(f.markdown)
	}
	own, _ := renderWithoutResults(run, client.Markdown) // it reads no results, and writes to memory
	return run, own.String()
}

// wait shows progress until the run has finished.
func (f *follower) wait(ctx context.Context) error {
	showing, stop := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer stop()
	id := f.run.ID
	shown := make(chan struct{})
	helpers.Go(func() {
		defer close(shown)
		_ = f.source.Follow(showing, id, f.screen.Event) // the verdict does not depend on progress
	})
	helpers.Go(func() {
		for tick := time.Tick(time.Second); showing.Err() == nil; {
			select {
			case <-tick:
				f.screen.Tick()
			case <-showing.Done():
			}
		}
	})
	run, err := f.source.Wait(ctx, id)
	if err != nil {
		return err
	}
	f.run = run
	select {
	case <-shown:
	case <-time.After(500 * time.Millisecond): // a proxy may be holding the last events back
	}
	return nil
}

// endAfterWaitError ends a command that could not wait for the end of its run.
func (f *follower) endAfterWaitError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	return f.endWithoutVerdict(ci.CodeOutcomeUnknown, fmt.Errorf("%w; the run was not canceled, and this gives its verdict: saltproof wait %s", err, f.run.ID))
}

// writeReports writes the files and the report of a finished run, and gives its verdict.
func (f *follower) writeReports(ctx context.Context, format client.Format, show func(string) error) error {
	var text []byte
	return f.fetchReports(ctx, format, func(body io.Reader) (err error) {
		text, err = io.ReadAll(body)
		return err
	}, func() error { return show(string(text)) })
}

// fetchReports is writeReports for any way to keep the report. A download may break and start again,
// so show is called only after the last call of keep.
func (f *follower) fetchReports(ctx context.Context, format client.Format, keep func(io.Reader) error, show func() error) error {
	var unreachable error // after one download has used up the patience, the others do not try
	fetch := func(format client.Format, save func(io.Reader) error) error {
		if unreachable == nil {
			unreachable = f.source.Report(ctx, f.run.ID, format, save)
			if unreachable == nil {
				return nil
			}
			f.screen.Say("saltproof: the verdict stands, but the reports lack detail: %v", unreachable)
		}
		content, err := renderWithoutResults(f.run, format)
		if err != nil {
			return err
		}
		return save(content)
	}

	var problems []error
	for _, file := range f.files.wanted() {
		problems = append(problems, fetch(file.format, file.save))
	}
	problems = append(problems, fetch(format, keep))
	problems = append(problems, show())
	err := errors.Join(problems...)
	if f.wantsMarkdown {
		// Only a comment needs it, so it has no say in the exit code.
		_ = fetch(client.Markdown, func(body io.Reader) (err error) {
			f.markdown, err = io.ReadAll(body)
			return err
		})
	}

	verdict := exitFor(f.run.Outcome)
	if err != nil && verdict == nil {
		return fmt.Errorf("the run passed, but its report was not written: %w", err)
	}
	if err != nil {
		f.screen.Say("saltproof: %v", err)
	}
	return verdict
}

// firstLine is the first line of a command that follows a run.
func firstLine(run ci.Run) string {
	return "Run " + run.ID + inEnvironment(run) + ": " + run.Request.Title()
}

func inEnvironment(run ci.Run) string {
	if run.Environment == "" {
		return ""
	}
	return " in " + run.Environment
}
