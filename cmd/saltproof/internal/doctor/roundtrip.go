package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/cenkalti/backoff/v7"

	"github.com/saltproof/saltproof/saltclient"
)

// roundTrip follows one harmless job as a run would: publish, events, job cache.
func (e *exam) roundTrip(ctx context.Context, target string) {
	if err := e.salt.Connected(ctx); err != nil {
		e.note(failure, "events", "%v", err)
		e.mend.events = saltclient.KindOf(err) == saltclient.Denied
		return
	}
	job, err := e.probe(ctx, saltclient.Command{Target: target})
	if err != nil && !errors.Is(err, saltclient.ErrNoMatch) {
		e.note(failure, "minions", "%v", err)
		return
	}
	if err == nil && !job.heard {
		e.note(failure, "events", "the stream is open, but job %s never showed on it: a proxy before salt-api must not buffer /events", job.jid)
		return
	}
	if err == nil {
		e.note(ok, "events", "job %s showed on the stream", job.jid)
	}
	if e.minions(target, job, e.syndics(ctx)) {
		e.duplicateIDs(ctx, job)
		e.jobCache(ctx, job.jid)
	}
}

// minions says who answered the job, and reports whether anyone did.
func (e *exam) minions(target string, job answers, syndics []string) bool {
	// The master lists a syndic's key like a minion's, but only a salt-minion beside it would answer.
	silent := slices.DeleteFunc(job.silent(), func(id string) bool { return slices.Contains(syndics, id) })
	switch answered := len(job.returns); {
	case answered+len(silent) == 0:
		e.note(failure, "minions", "none matches %q: accept their keys with salt-key, or give another --target", target)
	case answered == 0:
		e.note(failure, "minions", "none of %d answered in %s: check that salt-minion runs and reaches the master", len(silent), firstAnswer)
	case len(silent) > 0:
		e.note(warning, "minions", "%d of %d did not answer, and will fail any run that targets them: %s",
			len(silent), answered+len(silent), firstOf(silent))
	default:
		e.note(ok, "minions", "%d answered", answered)
	}
	return len(job.returns) > 0
}

// firstOf keeps a line readable on a large fleet.
func firstOf(ids []string) string { return strings.Join(ids[:min(len(ids), 20)], " ") }

var errNotCached = errors.New("the job cache has no return yet")

func (e *exam) jobCache(ctx context.Context, jid string) {
	// A return's event fires before the cache is written, on a busy master long before.
	_, err := backoff.Retry(ctx, func() (bool, error) {
		job, _, err := e.salt.Job(ctx, jid)
		if err == nil && len(job.Returns) == 0 {
			return false, errNotCached
		}
		return true, backoff.Permanent(err)
	}, backoff.WithMaxElapsedTime(firstAnswer))
	switch kind := saltclient.KindOf(err); {
	case err == nil:
		e.note(ok, "job cache", "holds that job's returns")
	case kind == saltclient.Denied || kind == saltclient.Disabled: // said already
	case errors.Is(err, errNotCached):
		e.note(failure, "job cache", "does not hold that job's returns, so a return that the stream loses is gone: check job_cache and master_job_cache")
		e.mend.jobCache = true
	default:
		e.note(failure, "job cache", "%v", backoff.AsRetryError(err).LastErr)
	}
}
