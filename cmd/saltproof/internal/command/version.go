package command

import (
	"fmt"
	"runtime/debug"
)

// linkedVersion is what the linker put into the binary. It is empty after a plain go install.
type linkedVersion string

func (v linkedVersion) String() string {
	if v != "" {
		return string(v)
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

type versionCmd struct{}

func (versionCmd) Run(console *Console, version linkedVersion) error {
	_, err := fmt.Fprintln(console.Out, "saltproof", version)
	return err
}
