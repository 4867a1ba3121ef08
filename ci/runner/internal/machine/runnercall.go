package machine

import (
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// The master skips a git remote that it is fetching just then, and reports that as a failure.
const (
	runnerTries = 3
	runnerPause = time.Second
)

// runnerCall calls a runner that may be repeated, a few times if it fails.
type runnerCall struct {
	call     exchange.Call
	patience time.Duration
	problem  func(wire.Return) string // "" for a return that will do

	try     *exchange.Retry
	tries   int
	nextTry time.Time
	over    bool

	ret       wire.Return
	failure   *ci.Reason // CodeRunnerFailed if the return was the problem
	forbidden bool
}

// newRunnerCall takes nil for problem to judge the return as that of any runner.
func newRunnerCall(in scope, function string, kwargs map[string]any, problem func(wire.Return) string) *runnerCall {
	if problem == nil {
		problem = func(ret wire.Return) string { return runnerFailure(function, ret) }
	}
	return &runnerCall{call: exchange.Call{Kind: exchange.RunRunner, Function: function, Kwargs: kwargs}, patience: in.patience(), problem: problem}
}

// advance reports whether the last try is over.
func (c *runnerCall) advance(r *exchange.Round) bool {
	for !c.over && r.Reached(c.nextTry) {
		if c.try == nil {
			c.try, c.tries = exchange.NewRetry(c.call, c.patience), c.tries+1
		}
		answer := c.try.Advance(r)
		if answer == nil {
			return false
		}
		c.ret, c.failure, c.forbidden = answer.Return, answer.Failure, answer.Forbidden()
		if c.failure == nil {
			if why := c.problem(c.ret); why != "" {
				c.failure = ci.CodeRunnerFailed.Because("%s", why)
			}
		}
		c.over = c.failure == nil || answer.NeverSent() || c.tries == runnerTries
		c.try, c.nextTry = nil, r.Now.Add(runnerPause)
	}
	return c.over
}

// runnerFailure says why a return is a failure. A master without git pillar has nothing to fetch.
func runnerFailure(runner string, ret wire.Return) string {
	if strings.Contains(ret.Value.Str, "No git_pillar remotes are configured") {
		return ""
	}
	if o, _ := verdict.Runner(ci.Request{Function: runner}, ret); !o.Passed {
		return o.Reason.Message
	}
	return ""
}
