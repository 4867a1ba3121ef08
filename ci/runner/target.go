package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/machine"
)

// pingSilence is how long a minion has to answer a ping that an HTTP request is waiting for. One
// request may need two pings, and the client gives up on a request that is quiet for 50 s.
const pingSilence = 20 * time.Second

// Resolve gives every minion that the request's target may reach, sorted. Where the master can
// only guess, the minions themselves are asked, and a guessed one that is down stays in.
func (r *Runner) Resolve(ctx context.Context, req ci.Request) ([]string, error) {
	up, others, err := r.list(ctx, req, false)
	if err != nil {
		return nil, err
	}
	minions := append(up, others...)
	slices.Sort(minions)
	return minions, nil
}

// Ping says which of the target's minions really answer.
func (r *Runner) Ping(ctx context.Context, req ci.Request) (up, down []string, err error) {
	return r.list(ctx, req, true)
}

func (r *Runner) list(ctx context.Context, req ci.Request, waitForAll bool) (up, others []string, err error) {
	req.Silence = ci.Duration(min(pingSilence, req.SilenceLimit()))
	ctx, cancel := context.WithTimeout(ctx, pingSilence+time.Minute)
	defer cancel()
	l, ctx := newLoop(ctx, r.master, make(chan struct{}, 1), r.master.perform)
	defer l.close()
	listing := machine.NewListing(r.machines, req, waitForAll)
	for {
		round, events, err := l.begin(ctx)
		if err != nil {
			return nil, nil, err
		}
		for _, event := range events {
			listing.Observe(round, event)
		}
		if listing.Advance(round) {
			break
		}
		l.send(ctx, round)
		if l.wait(ctx, round) != nil {
			return nil, nil, errors.New("the minions could not be pinged in time: check that the Salt master answers")
		}
	}
	up, others, failure := listing.Result()
	if failure != nil {
		return nil, nil, errors.New(failure.Message)
	}
	return up, others, nil
}
