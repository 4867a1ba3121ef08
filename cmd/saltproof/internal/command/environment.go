package command

import (
	"context"
	"errors"
	"time"

	"github.com/saltproof/saltproof/api/client"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/announce"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
)

// askEnvironment asks the service for its label, if the forge is written to: the label is part of the
// name of the pending status, which is set before a run exists. An error ends the command.
func (f *follower) askEnvironment(ctx context.Context, service *client.Client, forge *announce.Announcer) error {
	switch err := f.learnEnvironment(ctx, service, forge); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return f.endWithoutVerdict(ci.CodeCanceled, errors.New("interrupted; nothing was started"))
	default:
		return f.endWithoutVerdict(codeNotStarted, usageIfRefused(err))
	}
}

// askEnvironmentBriefly is for a request that will not be sent. Its failure must replace an earlier job's
// success under the same name, but is not worth a long wait.
func (f *follower) askEnvironmentBriefly(ctx context.Context, flags config.ClientFlags, console *Console, forge *announce.Announcer) {
	if !forge.Writes() {
		return
	}
	service, err := connect(flags, console, f.screen)
	if err != nil {
		return // the request's own error is the one to show
	}
	defer service.Close()
	ctx, stop := context.WithTimeout(ctx, 5*time.Second)
	defer stop()
	_ = f.learnEnvironment(ctx, service, forge) // here too, the request's own error is the one to show
}

func (f *follower) learnEnvironment(ctx context.Context, service *client.Client, forge *announce.Announcer) error {
	if !forge.Writes() {
		return nil
	}
	environment, err := service.Environment(ctx)
	if err == nil {
		f.run.Environment = environment
		forge.SetEnvironment(environment)
	}
	return err
}
