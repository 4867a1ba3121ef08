package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// probesMissed is how many probes a minion may leave unanswered: a busy one can miss one or two.
const probesMissed = 3

// watch is the job's helper. It publishes, makes sure that Salt has the job, and then keeps asking
// the awaited minions whether they are working, since slow is not dead.
func (j *job) watch(ctx context.Context) {
	cause := "saltproof was interrupted while it published"
	if j.unsent {
		cause = j.send(ctx)
	}
	j.awaitConfirmation(ctx, cause)
	interval := min(max(j.silence/(probesMissed+1), 250*time.Millisecond), 30*time.Second)
	nextProbe, nextLook, lookPause := time.Now().Add(interval), time.Now(), time.Second
	for {
		var gap, empty bool
		if !j.do(ctx, func() {
			gap, empty = j.gap, len(j.awaited) == 0
			if flowing := j.lastReturn.Add(time.Second); flowing.After(nextProbe) {
				nextProbe = flowing
			}
		}) {
			return
		}
		next := nextProbe
		switch now := time.Now(); {
		case gap && !now.Before(nextLook):
			// Reading a return that is not UTF-8 breaks the stream again, so each look waits longer.
			if _, err := j.look(ctx); err != nil && empty {
				j.sweep(ctx) // whoever it finds is accounted for without the cache
			}
			nextLook, lookPause = time.Now().Add(lookPause), min(2*lookPause, 30*time.Second)
			continue
		case gap && (empty || nextLook.Before(next)):
			next = nextLook
		case empty:
			j.sweep(ctx)
			continue
		case !now.Before(nextProbe):
			nextProbe = now.Add(interval)
			j.probe(ctx, interval)
			continue
		}
		select {
		case <-time.After(time.Until(next)):
		case <-j.wake:
		case <-ctx.Done():
		}
	}
}

// send publishes, once. If Salt may or may not have the job, it says why.
func (j *job) send(ctx context.Context) string {
	var command saltclient.Command
	if !j.do(ctx, func() { command = j.command }) {
		return ""
	}
	var minions []string
	err := j.spend(ctx, j.ticket, func() (err error) {
		minions, err = j.salt.Publish(ctx, command)
		return err
	})
	j.do(ctx, func() {
		switch {
		case err == nil || errors.Is(err, saltclient.ErrNoMatch):
			j.swept = err != nil
			j.confirm(wire.Job{Minions: minions})
		case (neverSent(err) || j.harmless) && !j.sent.Confirmed:
			j.failure, j.refused = reasonOf(err), true
		}
	})
	return fmt.Sprint(err)
}

func (j *job) awaitConfirmation(ctx context.Context, cause string) {
	until := time.Now().Add(j.config.UncertainWait)
	for pause, confirmed := time.Second, false; j.do(ctx, func() { confirmed = j.sent.Confirmed }) && !confirmed; {
		if time.Now().After(until) {
			j.do(ctx, func() { j.failure = publishUnknown(cause, "salt-run jobs.list_job "+j.sent.JID) })
			return
		}
		_, _ = j.look(ctx)
		select {
		case <-time.After(pause):
			pause = min(2*pause, 10*time.Second)
		case <-j.wake:
		case <-ctx.Done():
		}
	}
}

func publishUnknown(cause, command string) *ci.Reason {
	return ci.CodePublishUnknown.Because("It is not known whether Salt got the work, or for whom (%s). "+
		"It was not sent again. Before you run it again, look with %s", cause, command)
}

// look takes from the job cache what the events did not bring. It reports whether the cache holds
// any return of this job, and so is known to work.
func (j *job) look(ctx context.Context) (holdsReturns bool, err error) {
	j.do(ctx, func() { j.gap = false })
	_ = j.salt.Connected(ctx) // or a return could fall between the cache and the events; if it fails, a Gap follows
	cached, _, err := j.lookUp(ctx, j.sent.JID)
	j.do(ctx, func() {
		if kind := saltclient.KindOf(err); err != nil {
			j.gap = j.gap || kind != saltclient.Denied && kind != saltclient.Disabled
			return
		}
		// A scheduled job has no list, and its minion for a target. Other caches may lose the list.
		if len(cached.Minions) == 0 && len(cached.Returns) > 0 && (j.command.List != nil || cached.Target == cached.Returns[0].Minion) {
			cached.Minions = union(j.command.List, []string{cached.Returns[0].Minion})
		}
		if len(cached.Minions) > 0 {
			j.confirm(cached)
		}
		for _, ret := range cached.Returns {
			if status := j.minions[ret.Minion].Status; status != ci.Passed && status != ci.Failed {
				j.receive(ret)
			}
		}
	})
	return len(cached.Returns) > 0, err
}

// findJob asks who is working on the job. The answer is false for those that are up without it.
func (r *Runner) findJob(ctx context.Context, jid string, q question) (map[string]bool, error) {
	answers := map[string]bool{}
	q.Function, q.Args = "saltutil.find_job", []any{jid}
	q.hear = func(ret wire.Return) { answers[ret.Minion] = ret.Value.Get("jid").String() == jid }
	err := r.probes.Wait(ctx)
	if err == nil {
		err = r.ask(ctx, q)
	}
	return answers, err
}

func (j *job) probe(ctx context.Context, wait time.Duration) {
	var asked, overdue, idle []string
	if !j.do(ctx, func() { asked = j.awaiting() }) || len(asked) == 0 {
		return
	}
	began := time.Now()
	answers, err := j.findJob(ctx, j.sent.JID, question{Command: saltclient.Command{List: asked}, wait: wait})
	if slices.Contains(slices.Collect(maps.Values(answers)), false) {
		sleep(ctx, min(wait, time.Second)) // its return is probably on the way
	}
	j.do(ctx, func() {
		if saltclient.KindOf(err) == saltclient.Denied {
			j.warn("Silent minions cannot be told from slow ones, so only the timeout ends the wait. " + err.Error())
		}
		j.gap = j.gap || errors.Is(err, errUnheard)
		for _, id := range asked {
			if s := j.awaited[id]; s != nil {
				working, answered := answers[id]
				if s.note(working, answered, err, began); s.missed >= probesMissed && time.Since(s.last) >= j.silence {
					overdue = append(overdue, id)
				}
				if s.idle && s.missed <= 1 {
					idle = append(idle, id)
				}
			}
		}
	})
	if len(overdue)+len(idle) > 0 {
		j.account(ctx, overdue, idle)
	}
}

func (s *signs) note(working, answered bool, err error, asked time.Time) {
	s.idle, s.worked = answered && !working || s.idle && !answered, s.worked || working
	switch {
	case working:
		s.last, s.missed = asked, 0
	case err == nil:
		s.missed++
	case !errors.Is(err, errUnheard): // the master is away, and minions will need time to find it again
		s.last, s.missed = time.Now(), 0
	}
}

// account looks in the job cache before anyone is called silent.
func (j *job) account(ctx context.Context, overdue, idle []string) {
	cacheWorks, err := j.look(ctx)
	if saltclient.KindOf(err) == saltclient.Unreachable {
		return
	}
	j.dropStrangers(ctx, union(idle, overdue), cacheWorks)
	j.do(ctx, func() {
		for _, id := range overdue {
			switch s := j.awaited[id]; {
			case s == nil:
			case s.idle && err != nil:
				j.settle(verdict.Absent(id, ci.CodeOutcomeUnknown.Because("It is no longer running the job, no return came, "+
					"and the job cache cannot be read (%v). Look with salt-run jobs.list_job %s", err, j.sent.JID)))
			case s.idle && j.lossy && !cacheWorks:
				j.settle(verdict.Absent(id, ci.CodeOutcomeUnknown.Because("It is no longer running the job, events may have been lost, "+
					"and the job cache has no return. See the minion's log for job %s, and check that job_cache is on.", j.sent.JID)))
			case s.idle:
				j.settle(verdict.Absent(id, ci.CodeJobLost.Because("It is up, but it is not running the job and sent no return: "+
					"the job was killed, the minion restarted, or the master was away. Its state is unknown; see its log.")))
			default:
				j.settle(verdict.Absent(id, ci.CodeSilent.Because("No return, and no sign of work for %s. Its state is unknown: "+
					"check that its salt-minion runs and reaches the master.", j.silence)))
			}
		}
	})
}
