// Package command is the command line: one file for each command.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/alecthomas/kong"
)

// Console is all that a command knows of the process around it.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
	Getenv   func(string) string
}

// root lists the commands. The Run method of each may ask for a context.Context and a *Console.
type root struct {
	Token   tokenCmd   `cmd:"" group:"service" help:"Make a token for a caller."`
	Version versionCmd `cmd:"" group:"service" help:"Print the version."`
}

const description = `Run Salt from a CI pipeline, and pass only on proof.

Exit codes: 0 passed, 1 failed, 2 wrong usage or refused request, 3 error, 4 canceled.`

var groups = kong.Groups{
	"pipeline": "In a pipeline:",
	"service":  "On the server:",
	"salt":     "Salt:",
}

// Main runs one command and gives its exit code.
func Main(ctx context.Context, args []string, console *Console, version string) int {
	if len(args) == 0 {
		Main(ctx, []string{"--help"}, console, version)
		return exitUsage
	}
	helped := false
	parser := kong.Must(&root{},
		kong.Name("saltproof"), kong.Description(description), groups,
		kong.Writers(console.Out, console.Err),
		kong.Exit(func(int) { helped = true }),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}),
		kong.BindFor(ctx), kong.Bind(console, linkedVersion(version)),
	)
	parsed, err := parser.Parse(args)
	switch {
	case helped:
		return exitPassed
	case err != nil:
		err = usage(err)
	default:
		err = parsed.Run()
	}
	if err == nil {
		return exitPassed
	}
	exit, ok := errors.AsType[*exitStatus](err)
	if !ok {
		exit = &exitStatus{code: exitError, cause: err}
	}
	if exit.cause != nil {
		fmt.Fprintln(console.Err, "saltproof:", exit.cause)
	}
	return exit.code
}
