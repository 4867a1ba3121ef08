// Package announce shows a run on the forge of the CI job: as a comment and as a commit status.
// It returns no errors, because a forge has no say in a run's verdict. It prints them.
package announce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/forge"
	"github.com/saltproof/saltproof/ci/report"
)

const (
	// startLimit is the longest that a forge can hold up the start of a run, and endLimit the exit.
	startLimit = 10 * time.Second
	endLimit   = 30 * time.Second
	// signalLimit counts from a signal. It outlasts the time that the service gets to confirm
	// the cancel, and ends before Jenkins and GitLab kill the job, after some 5 s.
	signalLimit = 4 * time.Second

	firstPause = time.Second
	maxTries   = 3
)

// Flags say what to write.
type Flags struct {
	Comment      bool `group:"report" help:"Keep the report in one comment on the merge request. Needs SALTPROOF_FORGE_TOKEN."`
	CommitStatus bool `group:"report" help:"Show the verdict as a status of the commit. Needs SALTPROOF_FORGE_TOKEN."`
}

// Announcer writes about one run.
type Announcer struct {
	job     job
	request ci.Request
	token   string
	say     func(format string, args ...any)
	// Each is nil unless it is asked for and can be written.
	comments, statuses *forge.Project
	// closing ends signalLimit after a signal.
	closing context.Context
	// environment is the service's label or, until SetEnvironment, the job's SALTPROOF_ENVIRONMENT.
	environment string
}

// New makes no call. interrupted ends at a signal, and the request is masked.
func New(interrupted context.Context, flags Flags, request ci.Request, getenv func(string) string, say func(string, ...any)) *Announcer {
	a := &Announcer{request: request, token: strings.TrimSpace(getenv("SALTPROOF_FORGE_TOKEN")), say: say}
	a.environment = strings.TrimSpace(getenv("SALTPROOF_ENVIRONMENT"))
	closing, end := context.WithCancel(context.WithoutCancel(interrupted))
	a.closing = closing
	context.AfterFunc(interrupted, func() { time.AfterFunc(signalLimit, end) })
	if flags != (Flags{}) {
		a.warn("nothing is written to the forge", a.open(flags, getenv))
	}
	return a
}

func (a *Announcer) open(flags Flags, getenv func(string) string) (err error) {
	if a.token == "" {
		return errors.New("SALTPROOF_FORGE_TOKEN is not set")
	}
	if a.name() == "" {
		return errors.New("the run's name is not known")
	}
	if a.job, err = findJob(getenv); err != nil {
		return err
	}
	openProject := func(project string) (*forge.Project, error) {
		return forge.Open(forge.Config{Kind: a.job.kind, URL: a.job.forgeURL, Project: project, Token: a.token})
	}
	switch {
	case flags.Comment && a.job.number == 0:
		a.say("This job is not for a merge request, so there is no comment.")
	case flags.Comment:
		if a.comments, err = openProject(cmp.Or(a.job.requestProject, a.job.project)); err != nil {
			return err
		}
	}
	switch {
	case flags.CommitStatus && a.job.commit == "":
		a.warn("no commit status", errors.New("the commit is not known; set SALTPROOF_FORGE_COMMIT to its full id"))
	case flags.CommitStatus:
		a.statuses, err = openProject(a.job.project)
	}
	return err
}

// Comments reports whether End will use its Markdown.
func (a *Announcer) Comments() bool { return a.comments != nil }

// Writes reports whether there is a comment or a status to write.
func (a *Announcer) Writes() bool { return a.comments != nil || a.statuses != nil }

// SetEnvironment gives the service's label. Call it before Start, so that End replaces the pending status.
func (a *Announcer) SetEnvironment(environment string) { a.environment = environment }

// Start sets a pending status, so that not even kill -9 leaves an earlier job's success.
func (a *Announcer) Start(ctx context.Context) {
	if a.statuses == nil {
		return
	}
	ctx, stop := context.WithTimeout(ctx, startLimit)
	defer stop()
	a.warn("no pending status", a.setStatus(ctx, ci.Run{Outcome: ci.Outcome{Status: ci.Running}, Request: a.request, Environment: a.environment}))
}

// End writes the status and the comment at the same time, so that neither uses up the other's time.
func (a *Announcer) End(run ci.Run, markdown string) {
	ctx, stop := context.WithTimeout(a.closing, endLimit)
	defer stop()
	var writes sync.WaitGroup
	defer writes.Wait()
	if a.statuses != nil {
		writes.Go(func() {
			a.warn("the commit status may be out of date", retry(ctx, func() error { return a.setStatus(ctx, run) }))
		})
	}
	if a.comments != nil {
		if a.job.commit != "" {
			markdown = "For commit " + a.job.commit + "\n\n" + markdown
		}
		writes.Go(func() {
			a.warn("the comment may be out of date", retry(ctx, func() error { return a.comments.Comment(ctx, a.job.number, a.withEnvironment(a.name()), markdown) }))
		})
	}
}

func (a *Announcer) name() string { return cmp.Or(a.request.Name, a.request.Title()) }

// withEnvironment keeps one environment's comment or status from replacing another's.
func (a *Announcer) withEnvironment(name string) string {
	if a.environment == "" {
		return name
	}
	return name + " [" + a.environment + "]"
}

func (a *Announcer) setStatus(ctx context.Context, run ci.Run) error {
	name := "saltproof/" + a.name()
	if a.request.DryRun() {
		name += " (dry run)" // so that it never replaces the status of a deployment
	}
	// With its signature, the link would show the run to all who can see the commit.
	page, _, _ := strings.Cut(run.Links["page"], "?")
	return a.statuses.SetStatus(ctx, a.job.commit, forge.Status{
		Name: a.withEnvironment(name), State: run.Status, Description: report.Headline(run), URL: cmp.Or(a.job.page, page), Pipeline: a.job.pipeline,
	})
}

// retry repeats a write after a temporary fault, if the pause that the forge asks for ends in time.
func retry(ctx context.Context, write func() error) error {
	deadline, _ := ctx.Deadline()
	for try := 1; ; try++ {
		err := write()
		fault, ok := errors.AsType[*forge.Error](err)
		if !ok || !fault.Temporary || try == maxTries || fault.RetryAfter > time.Until(deadline) {
			return err
		}
		select {
		case <-time.After(max(fault.RetryAfter, firstPause*time.Duration(try))):
		case <-ctx.Done():
			return err
		}
	}
}

// warn masks the token, which may have been put in another variable by mistake.
func (a *Announcer) warn(consequence string, err error) {
	if err == nil {
		return
	}
	text := fmt.Sprintf("saltproof: %s: %v", consequence, err)
	if a.token != "" {
		text = strings.ReplaceAll(text, a.token, "***")
	}
	a.say("%s", text)
}
