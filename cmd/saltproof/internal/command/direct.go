package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/saltproof/saltproof/api/client"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/announce"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/direct"
)

// directSettings gives the settings of --direct, or none without that flag.
func (c *runCmd) directSettings(req ci.Request, getenv func(string) string) (config.Direct, error) {
	if !c.Direct.On {
		if c.Direct.Profile != nil {
			return config.Direct{}, errors.New("--profile chooses pepper's settings, which only --direct reads")
		}
		return config.Direct{}, nil
	}
	var problems []error
	refuse := func(given bool, name, why string) {
		if given {
			problems = append(problems, fmt.Errorf("%s needs a service: %s; leave it or --direct out", name, why))
		}
	}
	refuse(req.Lock != "", "lock", "this client cannot see other runs")
	refuse(req.Approval != "", "approval", "nobody can reach this client to approve")
	refuse(req.RetryOf != "", "retry_of", "this client keeps no earlier run")
	refuse(c.Detach, "--detach", "nothing would follow the run after this client")
	refuse(c.IdempotencyKey != "", "--idempotency-key", "this client keeps no earlier run to join")
	settings, err := c.Direct.Load(c.Connection, getenv)
	return settings, errors.Join(append(problems, err)...)
}

// runDirect takes a run to its exit code with no service, and tells the forge how it ended.
func (c *runCmd) runDirect(ctx, closing context.Context, console *Console, f *follower, req ci.Request, settings config.Direct, forge *announce.Announcer) error {
	for _, note := range append(settings.Notes, c.Request.Note) {
		if note != "" {
			f.screen.Say("%s", note)
		}
	}
	// With no memory of earlier runs, auto would slow every run of a pipeline.
	if settings.StateProgress == nil && !f.screen.IsTerminal() {
		settings.StateProgress = new(false)
		if req.Kind == ci.KindState || req.Kind == ci.KindHighstate {
			f.screen.AdviseIfSlow("SALTPROOF_STATE_PROGRESS=true shows each minion's state here")
		}
	}
	engine, err := direct.Open(settings, slog.New(slog.NewTextHandler(console.Err, &slog.HandlerOptions{Level: slog.LevelError})))
	if err != nil {
		err = f.endWithoutVerdict(codeNotStarted, usage(err))
		forge.End(f.ending(err))
		return err
	}
	defer engine.Close()
	d := &directRun{follower: f, engine: engine}
	if err = f.writeProvisionalReports(); err == nil {
		forge.Start(closing)
		err = d.submitAndWait(ctx, closing, req, settings)
	}
	forge.End(f.ending(err))
	if d.unfinished {
		return d.stayAfterSignal(err)
	}
	return err
}

// directRun follows a run that this process carries out.
type directRun struct {
	*follower
	engine     *direct.Engine
	unfinished bool // it was canceled, and the reports were written before it had ended
}

func (d *directRun) submitAndWait(ctx, closing context.Context, req ci.Request, settings config.Direct) error {
	if ctx.Err() != nil {
		return d.endWithoutVerdict(ci.CodeCanceled, errors.New("interrupted; nothing was started"))
	}
	run, err := d.engine.Submit(ctx, req)
	if err != nil {
		return d.endWithoutVerdict(codeNotStarted, err)
	}
	d.run, d.source = run, engineSource{d.engine}
	// A write to a log that nobody reads can block, and the next wave would not wait for it.
	canceled := make(chan error, 1)
	defer context.AfterFunc(ctx, func() { canceled <- d.engine.Cancel(context.WithoutCancel(ctx), run.ID) })()
	d.screen.Say("%s", firstLine(run))
	d.screen.Say("Straight to salt-api at %s (%s)", settings.Salt.URL, settings.Origin)
	switch err := d.wait(ctx); {
	case err == nil:
		return d.writeReports(closing, client.Text, d.screen.Report)
	case ctx.Err() != nil:
		return d.endAfterSignal(closing, <-canceled)
	default:
		return d.endWithoutVerdict(ci.CodeOutcomeUnknown, fmt.Errorf("%w; the work may still be running: look with salt-run jobs.active", err))
	}
}

// engineSource renders the reports that the service would send.
type engineSource struct{ *direct.Engine }

func (s engineSource) Report(ctx context.Context, id string, format client.Format, save func(io.Reader) error) error {
	run, err := s.Get(ctx, id)
	if err != nil {
		return err
	}
	// Through a pipe, since the JSON of a large run would not fit in memory.
	body, w := io.Pipe()
	defer body.Close()
	go func() { w.CloseWithError(renderers[format](w, run, s.Results(ctx, id))) }()
	return save(body)
}
