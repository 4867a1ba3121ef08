package command

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/saltproof/saltproof/ci/report"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
)

type historyCmd struct {
	Minion     string             `arg:"" help:"The minion's id."`
	StaleAfter string             `placeholder:"DURATION" help:"How long a result counts (default: 24h)."`
	Limit      int                `default:"20" help:"The most entries to list."`
	Format     string             `enum:"text,json" default:"text" help:"text or json, which also has the states that failed or changed."`
	Connection config.ClientFlags `embed:""`
}

func (historyCmd) Help() string {
	return "It exits with 0 whatever the minion's status. The service must have the setting watch."
}

func (c *historyCmd) Run(ctx context.Context, console *Console) error {
	if c.Minion == "" {
		return usage(errors.New("the minion's id is empty; is a CI variable unset?"))
	}
	if c.Limit < 1 {
		return usage(errors.New("--limit must be above zero"))
	}
	service, err := connectForData(c.Connection, console)
	if err != nil {
		return err
	}
	defer service.Close()
	history, err := service.History(ctx, c.Minion, c.StaleAfter, c.Limit)
	if err != nil {
		return usageIfRefused(err)
	}
	if c.Format == "json" {
		return json.NewEncoder(console.Out).Encode(history)
	}
	return report.HistoryText(console.Out, history)
}
