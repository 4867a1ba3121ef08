package command

import (
	"context"

	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/doctor"
	"github.com/saltproof/saltproof/saltclient"
)

type doctorCmd struct {
	Salt   config.SaltFlags `embed:""`
	Target string           `default:"*" placeholder:"GLOB" help:"The minions to ask for a sign of life (default: all)."`
}

func (doctorCmd) Help() string {
	return `It tries the address, TLS, login, clients, permissions, events and job cache with the service's own settings, and prints the master configuration that mends what is wrong. It changes nothing on minions.

Exit codes: 0 ready, perhaps with warnings; 1 not ready; 2 wrong usage or settings.`
}

func (c *doctorCmd) Run(ctx context.Context, console *Console) error {
	settings, err := c.Salt.Load(console.Getenv)
	if err != nil {
		return usage(err)
	}
	salt, err := saltclient.New(settings)
	if err != nil {
		return usage(err)
	}
	defer salt.Close()
	if !doctor.Examine(ctx, salt, settings, c.Target, console.Out) {
		return &exitStatus{code: exitFailed}
	}
	return nil
}
