// Saltproof runs Salt for CI pipelines and passes a run only on proof. It is both the service and
// its client.
package main

import (
	"context"
	"os"

	"github.com/saltproof/saltproof/cmd/saltproof/internal/command"
)

// version is set by the linker: -X main.version=1.2.3.
var version string

func main() {
	console := &command.Console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Getenv: os.Getenv}
	os.Exit(command.Main(context.Background(), os.Args[1:], console, version))
}
