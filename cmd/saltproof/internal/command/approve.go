package command

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/display"
)

type approveCmd struct {
	ID         runID              `arg:"" help:"The run's id."`
	Point      *ci.ApprovalPoint  `enum:"start,canary" placeholder:"POINT" help:"Approve only this: start or canary (default: whichever is awaited)."`
	Show       bool               `help:"Print the request, and approve nothing."`
	Connection config.ClientFlags `embed:""`
}

func (approveCmd) Help() string {
	return `It needs allow.approve, and a token of another caller than the one who asked for the run. It exits with 0 once the service has the approval, and does not wait for the run.

Without --point, running it twice can approve both the start and the canary. To turn a run down, use "saltproof cancel".`
}

func (c *approveCmd) Run(ctx context.Context, console *Console) error {
	service, err := connectForData(c.Connection, console)
	if err != nil {
		return err
	}
	defer service.Close()
	run, err := service.Get(ctx, string(c.ID))
	if err != nil {
		return usageIfRefused(err)
	}
	say := func(format string, args ...any) error {
		_, err := fmt.Fprintln(console.Out, display.Plain(fmt.Sprintf(format, args...)))
		return err
	}
	awaited, waits := run.Awaited()
	point := awaited.Point
	if c.Point != nil {
		point = *c.Point
	}
	switch {
	case run.Approver(point) != "":
		return say("The %s was already approved by %s. Nothing more was approved.", point, run.Approver(point))
	case !waits:
		return usage(fmt.Errorf("run %s is %s, and is not waiting for an approval", run.ID, run.Status))
	case point != awaited.Point:
		return usage(fmt.Errorf("run %s is waiting for an approval of the %s, not of the %s", run.ID, display.Plain(string(awaited.Point)), point))
	}
	if _, err := io.WriteString(console.Out, requestToApprove(run)); err != nil {
		return err
	}
	if c.Show {
		return say("Nothing was approved. This approves it: saltproof approve %s --point %s", run.ID, point)
	}
	if run, err = service.Approve(ctx, run.ID, point); err != nil {
		return usageIfRefused(err)
	}
	if by := run.Approver(point); by != "" { // who may be another caller, a moment earlier
		return say("The %s is approved by %s. This gives the verdict: saltproof wait %s", point, by, run.ID)
	}
	return say("The service has the approval of the %s, and the run has yet to take it up. This gives the verdict: saltproof wait %s", point, run.ID)
}

func requestToApprove(run ci.Run) string {
	lines := []string{run.Caller + inEnvironment(run) + " asks for:"}
	for _, field := range report.RequestFields(run.Request) {
		lines = append(lines, "  "+field.Name+": "+field.Value)
	}
	if warning := report.MaskedWarning(run.Request); warning != "" {
		lines = append(lines, "WARNING "+warning)
	}
	for i, line := range lines {
		lines[i] = display.Plain(line)
	}
	return strings.Join(lines, "\n") + "\n"
}
