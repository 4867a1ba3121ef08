package command

import (
	"context"
	"fmt"

	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
)

type cancelCmd struct {
	ID         runID              `arg:"" help:"The run's id."`
	Force      bool               `help:"Stop at once, not after the current state."`
	Connection config.ClientFlags `embed:""`
}

func (cancelCmd) Help() string {
	return `It exits with 0 once the service has stored the cancel, and does not wait for Salt to stop.

A caller with allow.approve can cancel another caller's run while it waits for an approval.`
}

func (c *cancelCmd) Run(ctx context.Context, console *Console) error {
	service, err := connectForData(c.Connection, console)
	if err != nil {
		return err
	}
	defer service.Close()
	run, err := service.Cancel(ctx, string(c.ID), c.Force)
	switch {
	case err != nil:
		return usageIfRefused(err)
	case run.Status.Finished():
		_, err = fmt.Fprintf(console.Out, "Run %s has ended: %s\n", run.ID, run.Status)
	default:
		_, err = fmt.Fprintf(console.Out, "Canceling. This shows what had run: saltproof wait %s\n", run.ID)
	}
	return err
}
