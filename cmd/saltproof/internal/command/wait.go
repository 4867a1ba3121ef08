package command

import (
	"context"

	"github.com/saltproof/saltproof/api/client"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
)

// existingRun is what the commands that pick up a run have in common.
type existingRun struct {
	ID         runID              `arg:"" help:"The run's id."`
	Files      reportFiles        `embed:""`
	Connection config.ClientFlags `embed:""`
}

// open finds the run. Close the follower's source afterwards.
func (e existingRun) open(ctx context.Context, console *Console) (*follower, error) {
	f := &follower{screen: console.display(), files: e.Files, run: ci.Run{ID: string(e.ID)}}
	err := f.writeProvisionalReports()
	if err != nil {
		return nil, err
	}
	service, err := connect(e.Connection, console, f.screen)
	if err != nil {
		return nil, f.endWithoutVerdict(ci.CodeOutcomeUnknown, err)
	}
	run, err := service.Get(ctx, f.run.ID)
	if err != nil {
		service.Close()
		return nil, f.endWithoutVerdict(ci.CodeOutcomeUnknown, usageIfRefused(err))
	}
	f.run, f.source = run, service
	return f, nil
}

type waitCmd struct {
	Existing existingRun `embed:""`
}

func (waitCmd) Help() string { return "Interrupting it leaves the run going.\n\n" + exitCodes }

func (c *waitCmd) Run(ctx context.Context, console *Console) error {
	ctx, closing, stop := interruptible(ctx)
	defer stop()
	f, err := c.Existing.open(ctx, console)
	if err != nil {
		return err
	}
	defer f.source.Close()
	if !f.run.Status.Finished() {
		f.screen.Say("%s", firstLine(f.run))
		if err := f.wait(ctx); err != nil {
			return f.endAfterWaitError(ctx, err)
		}
	}
	return f.writeReports(closing, client.Text, f.screen.Report)
}
