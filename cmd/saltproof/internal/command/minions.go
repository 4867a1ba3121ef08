package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/display"
)

type minionsCmd struct {
	Target     string             `required:"" placeholder:"TARGET" help:"Minions to ping."`
	TargetType string             `placeholder:"TYPE" help:"glob (default), list, compound, grain, pillar, pcre, nodegroup, ..."`
	Format     string             `enum:"text,json" default:"text" help:"text or json."`
	Connection config.ClientFlags `embed:""`
}

func (minionsCmd) Help() string {
	return "It exits with 1 if a minion is down, or if the target matches none."
}

func (c *minionsCmd) Run(ctx context.Context, console *Console) error {
	if strings.TrimSpace(c.Target) == "" {
		return usage(errors.New("--target is empty; is a CI variable unset?"))
	}
	service, err := connectForData(c.Connection, console)
	if err != nil {
		return err
	}
	defer service.Close()
	fleet, err := service.Minions(ctx, c.Target, c.TargetType)
	if err != nil {
		return usageIfRefused(err)
	}
	if c.Format == "json" {
		err = json.NewEncoder(console.Out).Encode(fleet)
	} else {
		for _, id := range fleet.Up {
			fmt.Fprintln(console.Out, "up  ", display.Plain(id))
		}
		for _, id := range fleet.Down {
			fmt.Fprintln(console.Out, "DOWN", display.Plain(id))
		}
	}
	switch {
	case len(fleet.Down) > 0:
		return &exitStatus{code: exitFailed}
	case len(fleet.Up) == 0:
		return &exitStatus{code: exitFailed, cause: errors.New("the target matches no minion")}
	}
	return err
}
