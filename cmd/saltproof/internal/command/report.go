package command

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/saltproof/saltproof/api/client"
	"github.com/saltproof/saltproof/ci"
)

type reportCmd struct {
	Format   string      `enum:"text,markdown,junit,html,json" default:"text" help:"What to print: text, markdown, junit, html or json."`
	Existing existingRun `embed:""`
}

func (reportCmd) Help() string { return "The exit code is the run's verdict.\n\n" + exitCodes }

func (c *reportCmd) Run(ctx context.Context, console *Console) error {
	f, err := c.Existing.open(ctx, console.forData())
	if err != nil {
		return err
	}
	defer f.source.Close()
	if !f.run.Status.Finished() {
		return f.endWithoutVerdict(ci.CodeOutcomeUnknown, fmt.Errorf("the run is still %s; wait for it with: saltproof wait %s", f.run.Status, f.run.ID))
	}
	if c.Format == "text" {
		return f.writeReports(ctx, client.Text, console.display().Report)
	}
	// The other formats have a limit on their size. Without a temporary folder, this one is held in memory like them.
	if c.Format == "json" {
		if file, err := os.CreateTemp("", "saltproof-results-"); err == nil {
			return f.printThrough(ctx, file, console.Out)
		}
	}
	return f.writeReports(ctx, formats[c.Format], func(content string) error {
		_, err := io.WriteString(console.Out, content)
		return err
	})
}

// printThrough downloads the results into a temporary file, so that a broken try is never printed.
func (f *follower) printThrough(ctx context.Context, file *os.File, out io.Writer) error {
	// Without a name, no signal leaves it behind. Windows removes no open file.
	if os.Remove(file.Name()) != nil {
		defer os.Remove(file.Name())
	}
	defer file.Close()
	var size int64
	return f.fetchReports(ctx, client.JSON, func(content io.Reader) (err error) {
		size, err = io.Copy(io.NewOffsetWriter(file, 0), content)
		return err
	}, func() error {
		_, err := io.Copy(out, io.NewSectionReader(file, 0, size))
		return err
	})
}
