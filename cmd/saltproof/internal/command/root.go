// Package command is the command line. Start with root.go, which lists the commands; each has a file of
// its name. follow.go takes a run to its exit code, for run, wait and report alike.
package command

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/alecthomas/kong"
)

// root lists the commands. The Run method of each may ask for a context.Context and a *Console.
type root struct {
	Run     runCmd     `cmd:"" group:"pipeline" help:"Run Salt and wait for the verdict."`
	Wait    waitCmd    `cmd:"" group:"pipeline" help:"Wait for the verdict of a run."`
	Report  reportCmd  `cmd:"" group:"pipeline" help:"Print the report of a finished run."`
	Cancel  cancelCmd  `cmd:"" group:"pipeline" help:"Stop a run."`
	Approve approveCmd `cmd:"" group:"pipeline" help:"Let another caller's run go on."`
	List    listCmd    `cmd:"" group:"pipeline" help:"List runs, newest first."`
	Minions minionsCmd `cmd:"" group:"pipeline" help:"Say which minions of a target answer a ping."`
	Fleet   fleetCmd   `cmd:"" group:"pipeline" help:"Say where every minion stands after all state runs, scheduled ones too."`
	History historyCmd `cmd:"" group:"pipeline" help:"List the state runs on one minion, newest first."`
	Dismiss dismissCmd `cmd:"" group:"pipeline" help:"End the failure of an SLS that will not be applied again."`
	Judge   judgeCmd   `cmd:"" group:"pipeline" help:"Give the verdict on Salt output saved earlier."`

	Serve   serveCmd   `cmd:"" group:"service" help:"Run the service."`
	Doctor  doctorCmd  `cmd:"" group:"service" help:"Check a Salt master, and say how to mend it."`
	Token   tokenCmd   `cmd:"" group:"service" help:"Make a token for a caller."`
	Version versionCmd `cmd:"" group:"service" help:"Print the version."`

	Completion completionCmd `cmd:"" group:"shell" help:"Print the completion script for bash, zsh or fish."`
}

const (
	exitCodes   = "Exit codes: 0 passed, 1 failed, 2 wrong usage or refused request, 3 error, 4 canceled."
	description = "Run Salt from a CI pipeline, and pass only on proof.\n\n" + exitCodes
)

// groups are the headings in the help.
var groups = kong.Groups{
	"pipeline": "In a pipeline:", "service": "On the server:",
	"work": "What to run:", "verdict": "What passes:", "rollout": "Rollout:", "report": "Reports:",
	"connection": "The service:", "salt": "Salt:", "shell": "In a shell:",
}

// Main runs one command and gives its exit code.
func Main(ctx context.Context, args []string, console *Console, version string) int {
	if len(args) == 0 {
		Main(ctx, []string{"--help"}, console, version)
		return exitUsage
	}
	if args[0] == "help" {
		args = slices.Concat(args[1:], []string{"--help"})
	}
	helped := false
	parser := kong.Must(&root{},
		kong.Name("saltproof"), kong.Description(description), groups,
		kong.Writers(console.Out, console.Err),
		kong.Exit(func(int) { helped = true }),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}),
		kong.BindFor(ctx), kong.Bind(console, linkedVersion(version)),
	)
	if args[0] == completeWord {
		fmt.Fprint(console.Out, complete(parser.Model.Node, args[1:]))
		return exitPassed
	}
	parsed, err := parse(parser, args)
	switch {
	case helped:
		return exitPassed
	case err != nil:
		writeFailedJUnit(args, err)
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
