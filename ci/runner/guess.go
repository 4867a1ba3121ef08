package runner

import (
	"context"
	"slices"
	"time"

	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// guessedType reports whether the master matches such a target against cached data.
func guessedType(targetType string) bool {
	return !slices.Contains([]string{"", "glob", "pcre", "list"}, targetType)
}

// findAnywhere is findJob for a whole target, with time for those whom the master does not expect.
func (r *Runner) findAnywhere(ctx context.Context, jid, target, targetType string) (map[string]bool, error) {
	q := question{Command: saltclient.Command{Target: target, TargetType: targetType}, wait: 5 * time.Second, linger: time.Second}
	if r.config.Syndic {
		q.linger = q.wait
	}
	return r.findJob(ctx, jid, q)
}

// sweep asks the original target, once, whether anyone whom the master did not name has the job.
func (j *job) sweep(ctx context.Context) {
	var target, targetType string
	j.do(ctx, func() { target, targetType = j.command.Target, j.command.TargetType })
	answers, err := j.findAnywhere(ctx, j.sent.JID, target, targetType)
	j.do(ctx, func() {
		for id, working := range answers {
			// One that matches and is done has its return on the way, or was never given the job.
			if _, known := j.minions[id]; working || !known {
				j.expect([]string{id})
			}
		}
		j.sent.Expected, j.swept = union(j.sent.Expected, j.awaiting()), err == nil
		if kind := saltclient.KindOf(err); kind == saltclient.Denied || kind == saltclient.Disabled {
			j.failure = reasonOf(err)
		}
	})
	if err != nil {
		sleep(ctx, time.Second)
	}
}

// dropStrangers lets go of guessed minions that say that the target does not match them. Only one
// that never showed the job is asked: the job itself may have changed its grains.
func (j *job) dropStrangers(ctx context.Context, ids []string, cacheWorks bool) {
	q := question{wait: 5 * time.Second}
	j.do(ctx, func() {
		if j.command.List != nil || !guessedType(j.command.TargetType) || j.command.TargetType == "nodegroup" || j.lossy && !cacheWorks {
			return
		}
		q.Function, q.Kwargs = "match."+j.command.TargetType, map[string]any{"tgt": j.command.Target}
		q.List = slices.DeleteFunc(ids, func(id string) bool {
			s := j.awaited[id]
			return s == nil || !s.idle || s.worked || slices.Contains(j.required, id)
		})
	})
	if len(q.List) == 0 {
		return
	}
	var strangers []string
	q.hear = func(ret wire.Return) {
		if ret.Value.Raw == "false" && ret.Retcode != nil && *ret.Retcode == 0 {
			strangers = append(strangers, ret.Minion)
		}
	}
	_ = j.ask(ctx, q) // with no answer they stay, and end as silent
	j.do(ctx, func() {
		for _, id := range strangers {
			if j.awaited[id] != nil {
				delete(j.awaited, id)
				delete(j.minions, id)
				j.sent.Expected = slices.DeleteFunc(j.sent.Expected, func(other string) bool { return other == id })
				j.warn("Salt expected " + id + " from its cached data, but " + id + " says that the target does not match it.")
			}
		}
	})
}
