package command

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/saltproof/saltproof/api/client"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/display"
)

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

// connectForData is connect for a command whose standard output a program may read.
func connectForData(flags config.ClientFlags, console *Console) (*client.Client, error) {
	return connect(flags, console, console.forData().display())
}

// usageIfRefused gives the exit code of wrong usage to what the service refused as the caller's fault.
func usageIfRefused(err error) error {
	refusal, ok := errors.AsType[*client.Refusal](err)
	if ok && refusal.Status < http.StatusInternalServerError && !errors.Is(err, client.ErrMayHaveStarted) {
		return usage(err)
	}
	return err
}
