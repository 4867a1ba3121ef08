package command

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/saltproof/saltproof/api/client"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/announce"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/request"
)

type runCmd struct {
	Request    request.Flags      `embed:""`
	Files      reportFiles        `embed:""`
	Forge      announce.Flags     `embed:""`
	Connection config.ClientFlags `embed:""`
	Direct     config.DirectFlags `embed:""`

	Detach         bool   `help:"On SIGINT or SIGTERM, leave the run going instead of canceling it."`
	IdempotencyKey string `placeholder:"KEY" help:"Join the run that this key started, if any (default: a random key)."`
}

func (runCmd) Help() string {
	return `It rides out cut connections and restarts of the service. Progress goes to standard error, and the report to standard output.

	saltproof run --target 'web*' --sls app --pillar version=1.10 --junit salt.xml
	saltproof run --kind orchestration --sls orch.update --test
	saltproof run -f deploy.yaml --canary 1 --batch 25%
	saltproof run --direct --target 'web*' --sls app --test

` + exitCodes
}

func (c *runCmd) Run(ctx context.Context, console *Console) error {
	f := &follower{screen: console.display(), files: c.Files}
	req, err := c.Request.Build(console.In, console.Getenv)
	settings, settingsErr := c.directSettings(req, console.Getenv)
	err = errors.Join(err, settingsErr)
	f.run.Request, f.run.Direct = mask.New(settings.MaskPatterns, req).Request(req), c.Direct.On

	ctx, closing, stop := interruptible(ctx)
	defer stop()
	forge := announce.New(ctx, c.Forge, f.run.Request, console.Getenv, f.screen.Say)
	f.wantsMarkdown = forge.Comments()
	if c.Direct.On {
		f.run.Environment = settings.Environment
		forge.SetEnvironment(settings.Environment)
	} else if err != nil {
		f.askEnvironmentBriefly(ctx, c.Connection, console, forge)
	}
	switch {
	case err != nil:
		err = f.endWithoutVerdict(codeNotStarted, usage(err))
	case c.Direct.On:
		return c.runDirect(ctx, closing, console, f, req, settings, forge)
	default:
		err = c.submitAndWait(ctx, closing, console, f, req, forge)
	}
	forge.End(f.ending(err))
	return err
}

func (c *runCmd) submitAndWait(ctx, closing context.Context, console *Console, f *follower, req ci.Request, forge *announce.Announcer) error {
	if c.Request.Note != "" {
		f.screen.Say("%s", c.Request.Note)
	}
	service, err := connect(c.Connection, console, f.screen)
	if err != nil {
		return f.endWithoutVerdict(codeNotStarted, err)
	}
	defer service.Close()
	if err := f.writeProvisionalReports(); err != nil {
		return err
	}
	if err := f.askEnvironment(ctx, service, forge); err != nil {
		return err
	}
	forge.Start(closing)

	// The key is random because a retried CI job keeps its ids, and would be given the old failure.
	key := cmp.Or(c.IdempotencyKey, rand.Text())
	run, runClient, err := service.Submit(ctx, req, key)
	uncertain := errors.Is(err, client.ErrMayHaveStarted)
	if uncertain && ctx.Err() != nil && !c.Detach {
		// Only the answer names the run to cancel, and the same key gets that answer again.
		run, runClient, err = service.Submit(closing, req, key)
	}
	switch {
	case err == nil:
	case uncertain && ctx.Err() != nil:
		return f.endWithoutVerdict(ci.CodeOutcomeUnknown, errors.New(`interrupted before the service answered, and the run may have started; look with "saltproof list"`))
	case uncertain:
		return f.endWithoutVerdict(ci.CodeOutcomeUnknown, fmt.Errorf("%w; to be sure of one run only, repeat the command with --idempotency-key %s", err, key))
	case ctx.Err() != nil:
		return f.endWithoutVerdict(ci.CodeCanceled, errors.New("interrupted; nothing was started"))
	default:
		return f.endWithoutVerdict(codeNotStarted, usageIfRefused(err))
	}

	f.run, f.source = run, runClient
	canceled := make(chan cancelAnswer, 1)
	if !c.Detach {
		// A write to a log that nobody reads can block, and the next wave would not wait for it.
		defer context.AfterFunc(ctx, func() {
			run, err := runClient.Cancel(closing, run.ID, false)
			canceled <- cancelAnswer{run, err}
		})()
	}
	f.screen.Say("%s", firstLine(run))
	if page := run.Links["page"]; page != "" {
		f.screen.Say("Watch it at %s", page)
	}
	switch err := f.wait(ctx); {
	case err == nil:
		return f.writeReports(closing, client.Text, f.screen.Report)
	case ctx.Err() != nil && !c.Detach:
		return f.endAfterCancel(closing, <-canceled)
	default:
		return f.endAfterWaitError(ctx, err)
	}
}

type cancelAnswer struct {
	run ci.Run
	err error
}

func (f *follower) endAfterCancel(ctx context.Context, canceled cancelAnswer) error {
	id := f.run.ID
	if canceled.err != nil {
		return f.endWithoutVerdict(ci.CodeOutcomeUnknown, fmt.Errorf("interrupted, and the service did not confirm the cancel (%w); try: saltproof cancel %s", canceled.err, id))
	}
	f.run = canceled.run
	brief, stop := context.WithTimeout(ctx, time.Second)
	defer stop()
	if run, err := f.source.Wait(brief, id); err == nil {
		f.run = run
		return f.writeReports(ctx, client.Text, f.screen.Report)
	}
	return f.endWithoutVerdict(ci.CodeCanceled, fmt.Errorf("canceled; Salt stops after the current state, and this shows what had run: saltproof wait %s", id))
}
