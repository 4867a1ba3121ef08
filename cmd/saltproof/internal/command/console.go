package command

import (
	"io"

	"github.com/saltproof/saltproof/cmd/saltproof/internal/display"
)

// Console is all that a command knows of the process around it.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
	Getenv   func(string) string
}

func (c *Console) display() *display.Display { return display.New(c.Out, c.Err, c.Getenv) }

// forData gives a console for the remarks of a command whose standard output a program may read.
func (c *Console) forData() *Console {
	return &Console{In: c.In, Out: c.Err, Err: c.Err, Getenv: c.Getenv}
}
