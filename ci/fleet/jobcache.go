package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	// cacheDelay is how long after its event a return may reach the job cache.
	cacheDelay = time.Second
	// cacheTime is how long one batch of events may wait for the job cache.
	cacheTime = 30 * time.Second
)

// jobsSince first publishes a job that the answer must hold: without Python's dateutil, Salt says that there are none.
func (w *watcher) jobsSince(ctx context.Context, since time.Time) ([]wire.Job, error) {
	marker := saltclient.NewJID()
	if _, err := w.fleet.publishListing(ctx, marker); errors.Is(err, saltclient.ErrNoMatch) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Its search_function would crash on a job of several functions.
	jobs, err := w.listJobs(ctx, map[string]any{"start_time": since.Format(time.DateTime)})
	if err == nil && !slices.ContainsFunc(jobs, func(job wire.Job) bool { return job.JID == marker }) {
		return nil, errPartialList
	}
	return jobs, err
}

// targetlessSince lists the jobs that the cache knows only from a return, in the order of their jids.
func (w *watcher) targetlessSince(ctx context.Context, since time.Time) ([]wire.Job, error) {
	jobs, err := w.listJobs(ctx, map[string]any{"start_time": since.Format(time.DateTime), "search_target": "unknown-target"})
	return slices.DeleteFunc(jobs, func(job wire.Job) bool { return job.Target != "" }), err
}

var errPartialList = errors.New("the runner jobs.list_jobs gave no whole list: it may be over max_event_size, or the master may lack Python's dateutil")

func (w *watcher) listJobs(ctx context.Context, filter map[string]any) ([]wire.Job, error) {
	ret, err := w.fleet.salt.Run(ctx, "jobs.list_jobs", filter)
	if err != nil {
		return nil, err
	}
	listing, ok := wire.ListingOf(ret)
	if !ok {
		return nil, errPartialList
	}
	return listing.Jobs, nil
}

// readJob stores a job's returns from the cache. One that is trimmed there is judged only if this is the last chance.
// Some caches lose a job's arguments, so where the cache shows none, emptyArgs must say what they are.
func (w *watcher) readJob(ctx context.Context, jid string, from source, emptyArgs wire.Value, lastChance bool) error {
	if started, ok := wire.TimeOfJID(jid); ok && started.Before(time.Now()) {
		from.at = started // a minion runs one state run at a time, so this orders them too
	} else {
		from.at = time.Now().UTC()
	}
	returned := 0
	take := func(returns []wire.Return) error {
		defer w.flush(ctx)
		returned += len(returns)
		for _, ret := range returns {
			if ret.Function == "" && strings.Contains(ret.Value.Raw, `"state.`) && !w.isStored(ctx, ret.Minion, jid) {
				return fmt.Errorf("job %s has several functions, which the job cache does not tell apart", jid)
			}
			usable := isResult(ret) && (lastChance || !wire.IsTrimmed(ret.Value))
			if !usable || w.isStored(ctx, ret.Minion, jid) {
				continue
			}
			if len(ret.Args.Array()) == 0 {
				if !emptyArgs.Exists() {
					return fmt.Errorf("the job cache has lost the arguments of job %s", jid)
				}
				ret.Args = emptyArgs
			}
			from := from
			if verdict.StateRunOf(ret).Queued && verdict.Minion(ci.Request{}, ret).Status != ci.Passed {
				from.at = time.Now().UTC() // it may have run after a job with a later jid, whose pass must not end its failure
			}
			w.add(ctx, ret, from)
		}
		return nil
	}
	job, _, err := w.fleet.salt.JobInPages(ctx, jid, take)
	if err != nil {
		return err
	}
	err = take(job.Returns)
	// Its announcement was lost, and the other returns may fall into a later gap. All its minions
	// are awaited, since the events of the returns just read may be still to come.
	if _, open := w.progress.Open[jid]; !open && returned < len(job.Minions) {
		w.progress.Open[jid] = openJob{At: from.at, Awaited: len(job.Minions)}
	}
	return err
}

// storeFromCache reads the job cache for a return whose event is not whole, and reports whether that is
// stored now. When many are like that it gives up, or it would fall ever further behind.
func (w *watcher) storeFromCache(ctx context.Context, event wire.Event) bool {
	w.flush(ctx)
	if w.isStored(ctx, event.Minion, event.JID) {
		return true
	}
	if time.Now().After(w.cacheDeadline) || !pause(ctx, cacheDelay) {
		return false
	}
	data, _ := event.Data() // without it, the cache must have the arguments
	if err := w.readJob(ctx, event.JID, source{origin: ci.OriginJobCache}, data.Get("fun_args"), false); err != nil && ctx.Err() == nil {
		w.fleet.log.Warn("a return was not read from the job cache", "jid", event.JID, "error", err)
	}
	return w.isStored(ctx, event.Minion, event.JID)
}
