package command

import (
	"fmt"

	"github.com/saltproof/saltproof/ci"
)

const (
	exitPassed   = 0
	exitFailed   = 1
	exitUsage    = 2
	exitError    = 3
	exitCanceled = 4
)

// exitStatus ends a command with a chosen code. Any other error gives exitError.
type exitStatus struct {
	code  int
	cause error // nil when the report already gives the cause
}

func (e *exitStatus) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.cause.Error()
}

func (e *exitStatus) Unwrap() error { return e.cause }

// usage marks an error as the caller's to mend.
func usage(err error) error { return &exitStatus{code: exitUsage, cause: err} }

// exitFor turns a verdict into a command's result. It is nil for a passed run alone.
func exitFor(outcome ci.Outcome) error {
	switch {
	case outcome.Status == ci.Passed && outcome.Passed:
		return nil
	case outcome.Status == ci.Failed:
		return &exitStatus{code: exitFailed}
	case outcome.Status == ci.Canceled:
		return &exitStatus{code: exitCanceled}
	default:
		return &exitStatus{code: exitError}
	}
}
