package command

import "embed"

// The scripts name no command and no flag, so the package ships these same files.
//
//go:embed completion
var completionScripts embed.FS

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (completionCmd) Help() string {
	return `Load it in the shell's start-up file:

	eval "$(saltproof completion bash)"
	eval "$(saltproof completion zsh)"
	saltproof completion fish | source`
}

func (c *completionCmd) Run(console *Console) error {
	script, err := completionScripts.ReadFile("completion/saltproof." + c.Shell)
	if err == nil {
		_, err = console.Out.Write(script)
	}
	return err
}
