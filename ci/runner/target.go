package runner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// pingSilence is how long a minion has to answer a ping that someone is waiting for. One HTTP
// request may need two pings, and the client gives up on a request that is quiet for 50 s.
const pingSilence = 20 * time.Second

// Resolve gives every minion that the request's target may reach, sorted. Where the master can
// only guess, the minions themselves are asked, and a guessed one that is down stays in.
func (r *Runner) Resolve(ctx context.Context, req ci.Request) ([]string, error) {
	command := aimed(req, nil)
	minions := command.List
	var err error
	switch {
	case minions != nil:
	case r.config.Syndic || guessedType(req.TargetType):
		var up, down []string
		up, down, err = r.Ping(ctx, req)
		minions = slices.Concat(up, down)
	default:
		command.Function = "test.ping"
		err = r.patiently(ctx, briefPatience, func() (err error) {
			minions, err = r.salt.Publish(ctx, command)
			return err
		})
	}
	if err != nil && !errors.Is(err, saltclient.ErrNoMatch) {
		return nil, err
	}
	return append([]string{}, union(minions, nil)...), nil
}

// Ping says which of the target's minions really answer.
func (r *Runner) Ping(ctx context.Context, req ci.Request) (up, down []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := r.connect(ctx, briefPatience); err != nil {
		return nil, nil, err
	}
	j := &job{
		Runner: r, command: aimed(req, nil), sent: &publish{JID: saltclient.NewJID()}, unsent: true, harmless: true,
		silence: min(pingSilence, req.SilenceLimit()), ticket: freeTicket, required: req.Expect.Minions, minions: map[string]ci.Minion{},
		judge: func(ret wire.Return) ci.Result { return verdict.Minion(requestOf(req, ci.StageRequireUp), ret) },
		keep:  func(result ci.Result) ci.Minion { return result.Minion },
		warn:  func(string) {},
	}
	j.command.JID, j.command.Function = j.sent.JID, "test.ping"
	j.save = func(context.Context, bool) error { return nil }
	if j.follow(ctx) != nil {
		return nil, nil, errors.New("the minions could not be pinged in time: check that the Salt master answers")
	}
	if j.failure != nil {
		return nil, nil, reasonError{j.failure}
	}
	up, down = []string{}, []string{}
	for _, id := range slices.Sorted(maps.Keys(j.minions)) {
		if j.minions[id].Status == ci.Passed {
			up = append(up, id)
		} else {
			down = append(down, id)
		}
	}
	return up, down, nil
}
