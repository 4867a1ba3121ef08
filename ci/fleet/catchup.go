package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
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

	missedNote = "missed"
)

// catchUp reads from the job cache what a gap in the events may have hidden. Later events wait, so
// that results are stored in order.
func (w *watcher) catchUp(ctx context.Context) {
	defer w.catchPanic(ctx)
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
		if (job.Function == "" || verdict.AppliesStates(job.Function)) && !w.isStored(ctx, job.Target, job.JID) {
			jids = append(jids, job.JID)
		}
	}
	jids = sortedSet(jids)
	if len(jids) > mostJobs {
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
		err := w.readJob(ctx, jid, from, emptyArgs, true)
		if err != nil && noTarget[jid] {
			// Trying again would not help, and the other jobs may hold failures.
			unread = fmt.Errorf("the job cache does not have all of job %s, which may be a schedule with a returner", jid)
		} else if err != nil {
			return err
		}
	}
	return cmp.Or(ctx.Err(), unread, w.checkResultsAreCached(ctx))
}

// checkResultsAreCached finds out whether a gap could hide a result that the job cache never had.
func (w *watcher) checkResultsAreCached(ctx context.Context) error {
	if w.progress.Until.Sub(w.progress.Uncached) < DefaultStaleAfter {
		return errors.New("a schedule has return_job: nocache")
	}
	if returned, _ := wire.TimeOfJID(w.progress.LatestJID); time.Since(returned) > longestGap {
		return nil
	}
	returns := 0
	job, _, err := w.fleet.salt.JobInPages(ctx, w.progress.LatestJID, func(page []wire.Return) error {
		returns += len(page)
		return nil
	})
	if err == nil && returns+len(job.Returns) == 0 {
		return fmt.Errorf("the job cache has no return of job %s, which was seen to return: the master may have job_cache: False", w.progress.LatestJID)
	}
	return err
}

func (w *watcher) isStored(ctx context.Context, minion, jid string) (found bool) {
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
