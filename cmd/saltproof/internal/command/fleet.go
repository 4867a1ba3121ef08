package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/saltproof/saltproof/api/client"
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/config"
)

type fleetCmd struct {
	Target     *string            `placeholder:"GLOBS" help:"Only these minions: globs on ids, separated by commas."`
	StaleAfter string             `placeholder:"DURATION" help:"How long a result counts (default: 24h)."`
	Status     string             `enum:"failed,stale,passed," default:"" placeholder:"STATUS" help:"Print only failed, stale or passed minions. All still count for the exit code."`
	Format     string             `enum:"text,json" default:"text" help:"text or json."`
	JUnit      string             `name:"junit" placeholder:"FILE" help:"Write JUnit XML, whatever happens."`
	Connection config.ClientFlags `embed:""`
}

func (fleetCmd) Help() string {
	return `It exits with 1 unless every minion has passed, and also if a part of the target matches none.

The service must have the setting watch.`
}

func (c *fleetCmd) Run(ctx context.Context, console *Console) error {
	// A passing file from an earlier build must not outlive a command that is killed.
	if err := c.writeJUnit(nil, codeNotStarted.Because("The command ended before it had read the fleet.")); err != nil {
		return usage(err)
	}
	minions, err := c.read(ctx, console)
	if err != nil {
		return errors.Join(err, c.writeJUnit(nil, codeNotStarted.Because("%v", err)))
	}
	unmatched := c.unmatched(minions)
	if err := errors.Join(c.writeJUnit(minions, unmatched), c.print(console.Out, minions)); err != nil {
		return err
	}
	if unmatched != nil {
		return &exitStatus{code: exitFailed, cause: errors.New(unmatched.Message)}
	}
	if slices.ContainsFunc(minions, func(m ci.FleetMinion) bool { return m.Status != ci.Passed }) {
		return &exitStatus{code: exitFailed}
	}
	return nil
}

func (c *fleetCmd) target() string {
	if c.Target == nil {
		return ""
	}
	return *c.Target
}

func (c *fleetCmd) read(ctx context.Context, console *Console) ([]ci.FleetMinion, error) {
	if c.Target != nil {
		if err := checkFleetTarget(*c.Target); err != nil {
			return nil, err
		}
	}
	service, err := connectForData(c.Connection, console)
	if err != nil {
		return nil, err
	}
	defer service.Close()
	minions, err := service.Standings(ctx, c.target(), c.StaleAfter)
	return minions, usageIfRefused(err)
}

func checkFleetTarget(target string) error {
	switch globs, err := ci.FleetTarget(target); {
	case err != nil:
		return usage(fmt.Errorf("--target %w", err))
	case globs == nil:
		return usage(errors.New("--target is empty; is a CI variable unset?"))
	}
	return nil
}

// unmatched keeps a misspelt name, or a minion whose key is gone, from passing unseen.
func (c *fleetCmd) unmatched(minions []ci.FleetMinion) *ci.Reason {
	globs, _ := ci.FleetTarget(c.target()) // read has checked it
	for _, glob := range globs {
		wanted := ci.CompileGlobs([]string{glob})
		if !slices.ContainsFunc(minions, func(m ci.FleetMinion) bool { return wanted.Match(m.ID) }) {
			return ci.CodeNoMinions.Because("%q matches no minion that has an accepted key and that this caller may see", glob)
		}
	}
	if len(minions) == 0 {
		return ci.CodeNoMinions.Because("the fleet has no minion that this caller may see")
	}
	return nil
}

func (c *fleetCmd) print(w io.Writer, minions []ci.FleetMinion) error {
	if c.Format == "text" {
		return report.FleetText(w, minions, ci.Status(c.Status))
	}
	return json.NewEncoder(w).Encode(slices.DeleteFunc(slices.Clone(minions), func(m ci.FleetMinion) bool {
		return c.Status != "" && m.Status != ci.Status(c.Status)
	}))
}

func (c *fleetCmd) writeJUnit(minions []ci.FleetMinion, problem *ci.Reason) error {
	if c.JUnit == "" {
		return nil
	}
	return reportFile{c.JUnit, client.JUnit}.fill(func(w io.Writer) error { return report.FleetJUnit(w, minions, problem) })
}
