package command

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/saltproof/saltproof/api/client"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/display"
)

func (c *Console) display() *display.Display { return display.New(c.Out, c.Err, c.Getenv) }

func connect(flags config.ClientFlags, console *Console, screen *display.Display) (*client.Client, error) {
	settings, err := flags.Load(console.Getenv)
	if err != nil {
		return nil, usage(err)
	}
	if warning := flags.URLOverride(console.Getenv); warning != "" {
		fmt.Fprintln(console.Err, "saltproof:", display.Plain(warning))
	}
	settings.Retrying = func(err error) { screen.Say("saltproof: %v; trying for up to %s", err, settings.Patience) }
	service, err := client.New(settings)
	if err != nil {
		return nil, usage(err)
	}
	return service, nil
}

// refused gives the exit code of wrong usage to what the service refused as the caller's fault.
func refused(err error) error {
	refusal, ok := errors.AsType[*client.Refusal](err)
	if ok && refusal.Status < http.StatusInternalServerError && !errors.Is(err, client.ErrMayHaveStarted) {
		return usage(err)
	}
	return err
}

// runID is a run's id as an argument.
type runID string

func (id runID) Validate() error {
	if id == "" {
		return errors.New("the run's id is empty; is a CI variable unset?")
	}
	return nil
}

// forData gives a console for the remarks of a command whose standard output a program may read.
func (c *Console) forData() *Console {
	return &Console{In: c.In, Out: c.Err, Err: c.Err, Getenv: c.Getenv}
}
