package command

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/saltproof/saltproof/api/client"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/display"
)

type listCmd struct {
	Status       string             `placeholder:"STATUS" help:"Only queued, running, passed, failed, error or canceled runs."`
	Name         string             `placeholder:"NAME" help:"Only runs of this name, or whose name fits this glob."`
	SLS          string             `name:"sls" placeholder:"SLS" help:"Only runs of this SLS, or of one that fits this glob."`
	Minion       string             `placeholder:"ID" help:"Only runs that this minion took part in."`
	MinionStatus string             `placeholder:"STATUS" help:"Only runs in which --minion, or else any minion, is pending, passed, failed, no_return, not_run or unverified. --status is the run's."`
	Since        string             `placeholder:"WHEN" help:"Only runs created since then: 24h, 7d, a date in UTC such as 2026-03-04, or an RFC 3339 time."`
	Until        string             `placeholder:"WHEN" help:"Only runs created before then. A date includes its day."`
	Search       string             `placeholder:"WORDS" help:"Only runs with each word in their name, kind, SLS, function or target, as a jid, or at the start of their id or commit."`
	Limit        int                `default:"20" help:"The most runs to list."`
	Format       string             `enum:"text,json" default:"text" help:"text or json."`
	Connection   config.ClientFlags `embed:""`
}

func (c *listCmd) Run(ctx context.Context, console *Console) error {
	if c.Limit < 1 {
		return usage(errors.New("--limit must be above zero"))
	}
	service, err := connectForData(c.Connection, console)
	if err != nil {
		return err
	}
	defer service.Close()
	runs, err := service.List(ctx, client.Filter{
		Status: c.Status, Name: c.Name, SLS: c.SLS, Minion: c.Minion, MinionStatus: c.MinionStatus,
		Since: c.Since, Until: c.Until, Search: c.Search,
	}, c.Limit)
	if err != nil {
		return usageIfRefused(err)
	}
	if c.Format == "json" {
		return json.NewEncoder(console.Out).Encode(runs)
	}
	table := tabwriter.NewWriter(console.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATUS\tCREATED (UTC)\tPASSED\tCALLER\tRUN")
	for _, run := range runs {
		what := ansi.Truncate(display.Plain(cmp.Or(run.Request.Name, run.Request.Title())), 80, "...")
		if run.Request.DryRun() {
			what += " (dry run)"
		}
		if run.AwaitingApproval {
			what += " (awaiting approval)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d/%d\t%s\t%s\n", run.ID, run.Status, run.CreatedAt.UTC().Format(time.DateTime),
			run.Summary.Passed, run.Summary.Total, run.Caller, what)
	}
	return table.Flush()
}
