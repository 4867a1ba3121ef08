package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	firstAnswer = 30 * time.Second // as long as a run waits, by default, for a sign of life
	nextAnswer  = 5 * time.Second
)

// roundTrip follows one harmless job as a run would: publish, events, job cache.
func (e *exam) roundTrip(ctx context.Context, target string) {
	if err := e.salt.Connected(ctx); err != nil {
		e.note(failure, "events", "%v", err)
		e.mend.events = saltclient.KindOf(err) == saltclient.Denied
		return
	}
	jid := saltclient.NewJID()
	events := e.salt.Subscribe(jid)
	defer events.Close()
	expected, err := e.salt.Publish(ctx, saltclient.Command{JID: jid, Target: target, Function: "saltutil.find_job", Args: []any{nothing}})
	if errors.Is(err, saltclient.ErrNoMatch) {
		e.note(failure, "minions", "none matches %q: accept their keys with salt-key, or give another --target", target)
		return
	} else if err != nil {
		e.note(failure, "minions", "%v", err)
		return
	}

	heard, answered := await(ctx, events, expected)
	if !heard {
		e.note(failure, "events", "the stream is open, but job %s never showed on it: a proxy before salt-api must not buffer /events", jid)
		return
	}
	e.note(ok, "events", "job %s showed on the stream", jid)
	silent := slices.DeleteFunc(slices.Clone(expected), func(id string) bool { return answered[id] })
	slices.Sort(silent)
	switch {
	case len(answered) == 0:
		e.note(failure, "minions", "none of %d answered in %s: check that salt-minion runs and reaches the master", len(expected), firstAnswer)
		return
	case len(silent) > 0:
		e.note(warning, "minions", "%d of %d did not answer, and will fail any run that targets them: %s",
			len(silent), len(expected), strings.Join(silent[:min(len(silent), 20)], " "))
	default:
		e.note(ok, "minions", "%d answered", len(answered))
	}
	e.jobCache(ctx, jid)
}

func await(ctx context.Context, events *saltclient.Subscription, expected []string) (heard bool, answered map[string]bool) {
	answered = map[string]bool{}
	patience := time.NewTimer(firstAnswer)
	for len(answered) < max(len(expected), 1) {
		select {
		case <-events.Ready():
		case <-patience.C:
			return heard, answered
		case <-ctx.Done():
			return heard, answered
		}
		for _, event := range events.Take() {
			heard = heard || event.Kind != wire.Gap
			if event.Kind == wire.JobReturn {
				answered[event.Minion] = true
				patience.Reset(nextAnswer)
			}
		}
	}
	return heard, answered
}

func (e *exam) jobCache(ctx context.Context, jid string) {
	// A return's event fires before the cache is written, and each look takes the master a moment.
	for range 3 {
		job, _, err := e.salt.Job(ctx, jid)
		switch kind := saltclient.KindOf(err); {
		case kind == saltclient.Denied || kind == saltclient.Disabled:
			return // said already
		case err != nil:
			e.note(failure, "job cache", "%v", err)
			return
		case len(job.Returns) > 0:
			e.note(ok, "job cache", "holds that job's returns")
			return
		}
	}
	e.note(failure, "job cache", "does not hold that job's returns, so a return that the stream loses is gone: check job_cache and master_job_cache")
	e.mend.jobCache = true
}
