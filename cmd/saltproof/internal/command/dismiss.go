package command

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/display"
)

type dismissCmd struct {
	Target     string             `required:"" placeholder:"GLOBS" help:"On these minions: globs on ids, separated by commas."`
	SLS        string             `name:"sls" required:"" placeholder:"NAME" help:"The SLS, as \"saltproof fleet\" names it."`
	Connection config.ClientFlags `embed:""`
}

func (dismissCmd) Help() string {
	return `A failure lasts until its SLS passes on that minion. This ends one whose SLS will never be applied there again, such as a misspelt one. It needs allow.dismiss, and is noted in the minion's history.`
}

func (c *dismissCmd) Run(ctx context.Context, console *Console) error {
	if err := checkFleetTarget(c.Target); err != nil {
		return err
	}
	service, err := connectForData(c.Connection, console)
	if err != nil {
		return err
	}
	defer service.Close()
	minions, err := service.Standings(ctx, c.Target, "")
	if err != nil {
		return usageIfRefused(err)
	}
	minions = slices.DeleteFunc(minions, func(m ci.FleetMinion) bool {
		return !slices.ContainsFunc(m.Failures, func(f ci.Failure) bool { return f.SLS == c.SLS })
	})
	if len(minions) == 0 {
		return usage(errors.New("no minion of the target has a failure in that SLS, or this caller lacks allow.dismiss"))
	}
	for _, m := range minions {
		if err := service.Dismiss(ctx, m.ID, c.SLS); err != nil {
			return usageIfRefused(err)
		}
		fmt.Fprintln(console.Out, "Dismissed on", display.Plain(m.ID))
	}
	return nil
}
