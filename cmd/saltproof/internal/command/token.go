package command

import (
	"fmt"

	"github.com/saltproof/saltproof/api/auth"
)

type tokenCmd struct{}

func (tokenCmd) Help() string {
	return `The token goes to standard output, and its hash to standard error. Give the token to the pipeline as SALTPROOF_TOKEN. Give the service either the same variable, for one caller that may do everything, or the hash, under "callers" in its configuration file.`
}

func (tokenCmd) Run(console *Console) error {
	token, hash := auth.NewToken()
	if _, err := fmt.Fprintln(console.Out, token); err != nil {
		return err
	}
	_, err := fmt.Fprintln(console.Err, "token_sha256:", hash)
	return err
}
