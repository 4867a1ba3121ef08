package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	// longestGap is half the time for which a master keeps its jobs by default.
	longestGap = 12 * time.Hour
	// mostJobs bounds a catch-up to a few minutes, at half a second a job.
	mostJobs = 300
	// overlap allows for a jid being older than its event, and for events that overtake each other.
	overlap = 10 * time.Second
	// cacheDelay is how long after its event a return may reach the job cache.
	cacheDelay = time.Second
	// lookUpTime is how long one batch of events may wait for the job cache.
	lookUpTime = 30 * time.Second

	missedNote = "missed"
)

// catchUp reads from the job cache what a gap in the events may have hidden. Later events wait, so
// that results are stored in order.
func (w *watcher) catchUp(ctx context.Context) {
	if w.progress.Until.IsZero() { // the very first start: the next process must know that there was one
		w.progress.Until = time.Now().UTC()
		w.saveProgress(ctx)
		return
	}
	w.flush(ctx)
	if w.catchUps.Wait(ctx) != nil {
		return
	}
	began := time.Now().UTC()
	_, err := backoff.Retry(ctx, func() (any, error) {
		err := w.readGap(ctx)
		if _, ofSalt := errors.AsType[*saltclient.Error](err); !ofSalt || saltclient.KindOf(err) == saltclient.Denied {
			return nil, backoff.Permanent(err)
		}
		return nil, err
	}, backoff.WithMaxElapsedTime(time.Minute))
	if stopped, ok := errors.AsType[*backoff.RetryError](err); ok {
		w.noteMissed(ctx, stopped.LastErr)
		w.progress.Until = began
	}
}

func (w *watcher) readGap(ctx context.Context) error {
	if time.Since(w.progress.Until) > longestGap {
		return fmt.Errorf("no event was read for over %s", longestGap)
	}
	jobs, err := w.jobsSince(ctx, w.progress.Until.Add(-overlap))
	if err != nil {
		return err
	}
	// A schedule with a returner has no announcement and no target, and its jid is from its start.
	targetless, err := w.targetlessSince(ctx, w.progress.Until.Add(-longestJob))
	if err != nil {
		return err
	}
	var stored []string
	if len(targetless) > 0 {
		w.retryStore(ctx, func() (err error) {
			stored, err = w.fleet.store.JIDsFrom(ctx, targetless[0].JID)
			return err
		})
	}
	from := source{origin: ci.OriginJobCache}
	jids, noTarget := slices.Collect(maps.Keys(w.progress.Open)), map[string]bool{}
	for _, job := range targetless {
		noTarget[job.JID] = true
		if _, found := slices.BinarySearch(stored, job.JID); !found && verdict.AppliesStates(job.Function) {
			jids = append(jids, job.JID)
		}
	}
	for _, job := range jobs {
		noTarget[job.JID] = job.Target == ""
		from.mayBeStopped = from.mayBeStopped || job.Function == "state.soft_kill"
		// A job of several functions is listed without any.
		if (job.Function == "" || verdict.AppliesStates(job.Function)) && !w.has(ctx, job.Target, job.JID) {
			jids = append(jids, job.JID)
		}
	}
	if jids = slices.Compact(slices.Sorted(slices.Values(jids))); len(jids) > mostJobs {
		return fmt.Errorf("%d state runs fell into it, and at most %d are read from the job cache", len(jids), mostJobs)
	}
	if len(jids) > 0 {
		pause(ctx, cacheDelay)
	}
	var unread error
	for _, jid := range jids {
		var emptyArgs wire.Value
		if !noTarget[jid] { // a job that has lost its target has lost its arguments too
			emptyArgs = gjson.Parse("[]")
		}
		if err := w.readJob(ctx, jid, from, emptyArgs, true); err != nil && noTarget[jid] {
			// Trying again would not help, and the other jobs may hold failures.
			unread = fmt.Errorf("the job cache does not have all of job %s, which may be a schedule with a returner", jid)
		} else if err != nil {
			return err
		}
	}
	return cmp.Or(ctx.Err(), unread)
}

// jobsSince first publishes a job that the answer must hold: without Python's dateutil, Salt says that there are none.
func (w *watcher) jobsSince(ctx context.Context, since time.Time) ([]wire.Job, error) {
	marker := saltclient.NewJID()
	if _, err := w.fleet.publishListing(ctx, marker); errors.Is(err, saltclient.ErrNoMatch) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Its search_function would crash on a job of several functions.
	ret, err := w.fleet.salt.Run(ctx, "jobs.list_jobs", map[string]any{"start_time": since.Format(time.DateTime)})
	if err != nil {
		return nil, err
	}
	listing, ok := wire.ListingOf(ret)
	if !ok || !slices.ContainsFunc(listing.Jobs, func(job wire.Job) bool { return job.JID == marker }) {
		return nil, errors.New("the runner jobs.list_jobs gave no whole list: it may be over max_event_size, or the master may lack Python's dateutil")
	}
	return listing.Jobs, nil
}

// targetlessSince lists the jobs that the cache knows only from a return, in the order of their jids.
func (w *watcher) targetlessSince(ctx context.Context, since time.Time) ([]wire.Job, error) {
	ret, err := w.fleet.salt.Run(ctx, "jobs.list_jobs", map[string]any{"start_time": since.Format(time.DateTime), "search_target": "unknown-target"})
	if err != nil {
		return nil, err
	}
	listing, ok := wire.ListingOf(ret)
	if !ok {
		return nil, errors.New("the runner jobs.list_jobs gave no whole list of the jobs without a target: it may be over max_event_size")
	}
	return slices.DeleteFunc(listing.Jobs, func(job wire.Job) bool { return job.Target != "" }), nil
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
			if ret.Function == "" && strings.Contains(ret.Value.Raw, `"state.`) && !w.has(ctx, ret.Minion, jid) {
				return fmt.Errorf("job %s has several functions, which the job cache does not tell apart", jid)
			}
			if isResult(ret) && (lastChance || !wire.IsTrimmed(ret.Value)) && !w.has(ctx, ret.Minion, jid) {
				if len(ret.Args.Array()) == 0 {
					if ret.Args = emptyArgs; !ret.Args.Exists() {
						return fmt.Errorf("the job cache has lost the arguments of job %s", jid)
					}
				}
				from := from
				if verdict.StateRunOf(ret).Queued && verdict.Minion(ci.Request{}, ret).Status != ci.Passed {
					from.at = time.Now().UTC() // it may have run after a job with a later jid, whose pass must not end its failure
				}
				w.add(ctx, ret, from)
			}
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

// lookUp reads the job cache for a return whose event is not whole, and reports whether that is
// stored now. When many are like that it gives up, or it would fall ever further behind.
func (w *watcher) lookUp(ctx context.Context, event wire.Event) bool {
	w.flush(ctx)
	if w.has(ctx, event.Minion, event.JID) {
		return true
	}
	if time.Now().After(w.lookUntil) || !pause(ctx, cacheDelay) {
		return false
	}
	data, _ := event.Data() // without it, the cache must have the arguments
	if err := w.readJob(ctx, event.JID, source{origin: ci.OriginJobCache}, data.Get("fun_args"), false); err != nil && ctx.Err() == nil {
		w.fleet.log.Warn("a return was not read from the job cache", "jid", event.JID, "error", err)
	}
	return w.has(ctx, event.Minion, event.JID)
}

func (w *watcher) has(ctx context.Context, minion, jid string) (found bool) {
	w.retryStore(ctx, func() (err error) {
		found, err = w.fleet.store.Has(ctx, minion, jid)
		return err
	})
	return found
}

// noteMissed makes every pass so far stale, since a failure may have followed it unseen.
func (w *watcher) noteMissed(ctx context.Context, cause error) {
	if ctx.Err() != nil {
		return
	}
	w.fleet.log.Warn("results were missed in a gap of Salt's events, so each minion is stale until its next result", "cause", cause)
	w.fleet.metrics.gaps.Inc()
	w.retryStore(ctx, func() error { return w.fleet.store.PutNote(ctx, missedNote, time.Now().UTC()) })
}
