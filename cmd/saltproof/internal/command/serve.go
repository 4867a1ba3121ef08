package command

import (
	"context"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/service"
)

type serveCmd struct {
	Flags config.ServiceFlags `embed:""`
}

func (serveCmd) Help() string {
	return `A flag such as --salt-url is also the variable SALTPROOF_SALT_URL and the key salt_url in the --config file, in that order of precedence. The file also takes callers, hooks, notifications, slack_webhooks and mask_patterns.

SIGHUP reloads the callers and the TLS certificate. SIGTERM hands unfinished runs over to the next process.`
}

func (c *serveCmd) Run(ctx context.Context, console *Console, version linkedVersion) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	settings, err := c.Flags.Load(console.Getenv)
	if err != nil {
		return usage(err)
	}
	if settings.Watch && console.Getenv("GOGC") == "" {
		// By default Go lets the heap double, and a full queue of the watcher would then take over 256 MB.
		defer debug.SetGCPercent(debug.SetGCPercent(70))
	}
	log := newLogger(console.Err, settings)
	s, err := service.Open(ctx, settings, log)
	if err != nil {
		return err
	}
	defer s.Close()
	log.Info("listening", "address", s.Address(), "version", version.String(), "salt_url", settings.Salt.URL)

	stopped := make(chan error)
	go func() { stopped <- s.Serve(ctx) }()
	for {
		select {
		case err := <-stopped:
			log.Info("stopped")
			return err
		case <-hangups:
			settings, err := c.Flags.Load(console.Getenv)
			if err == nil {
				err = s.Reload(settings)
			}
			if err != nil {
				log.Error("not reloaded; the old callers stay in force", "error", err)
			} else {
				log.Info("reloaded", "callers", len(settings.Callers))
			}
		}
	}
}

func newLogger(w io.Writer, settings config.Service) *slog.Logger {
	options := &slog.HandlerOptions{Level: settings.LogLevel}
	if settings.LogFormat == "text" {
		return slog.New(slog.NewTextHandler(w, options))
	}
	return slog.New(slog.NewJSONHandler(w, options))
}
