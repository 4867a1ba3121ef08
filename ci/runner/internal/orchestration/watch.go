package orchestration

import (
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/job"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// watching finds out what has become of work that has not returned. A runner cannot be probed. So
// after a gap or a long quiet it is looked for in the job cache, which knows it only once it has
// returned, and among the master's running jobs.
type watching struct {
	gap      bool // its return may have been lost since the last look
	lastSign time.Time
	lookedAt time.Time
	pause    time.Duration
	call     *exchange.Call // of the look that is under way
	trimmed  *wire.Return   // its return as the event had it, cut to max_event_size

	misses   int    // looks in a row that found it neither running nor finished
	missJID  string // the jid of the call that first missed it
	heardJID string // the latest runner whose event has come; jids are in order of time

	candidates []string // finished orchestrations that may be ours
	notOurs    []string
}

// ListRunning is the call that asks the master which runners it is running.
var ListRunning = exchange.Call{Kind: exchange.RunRunner, Function: "jobs.master"}

// Running reads the answer to ListRunning: the arguments of each runner, by jid. known is false
// where Salt is too old to say, or will not.
func Running(a *exchange.Answer) (running map[string]wire.Value, known bool) {
	running = map[string]wire.Value{}
	for _, runner := range a.Return.Value.Array() {
		running[runner.Get("jid").String()] = runner.Get("fun_args")
	}
	// The call does not list itself on every version, so an empty list is an answer too.
	return running, a.Failure == nil && a.Return.Value.IsArray()
}

func (o *Orchestration) noteSign(now time.Time) { o.lastSign, o.misses = now, 0 }

func (o *Orchestration) advanceWatch(r *exchange.Round) {
	if call := o.call; call.Answered() {
		o.call = o.nextCall(r, call)
		if o.call == nil {
			o.lookedAt, o.pause = r.Now, min(2*o.pause, 10*time.Second)
		}
	}
	unknown := o.record.RunnerJID == ""
	switch {
	case o.call != nil || o.ret != nil || o.record.Abandoned != nil:
	case unknown && (!o.orchestrates() || len(o.announced) == 0 && !o.lookedAt.Before(o.giveUpAt)):
		o.giveUpOnStart(r)
	case o.misses >= job.MaxTries && o.heardJID >= o.missJID: // or its return may still be in the stream
		o.failAsVanished()
	case !r.Reached(o.nextLook()):
	case unknown:
		o.call = r.Send(ListRunning)
	default:
		o.gap, o.call = false, r.Send(exchange.Call{Kind: exchange.LookUp, JID: o.record.RunnerJID})
	}
}

func (o *Orchestration) nextLook() time.Time {
	if o.gap || o.record.RunnerJID == "" || o.misses > 0 || o.trimmed != nil {
		return o.lookedAt.Add(o.pause)
	}
	return exchange.Later(o.lastSign, o.lookedAt).Add(o.config.Request.SilenceLimit())
}

// nextCall takes in an answer, and gives the next call of the same look, or nil.
func (o *Orchestration) nextCall(r *exchange.Round, call *exchange.Call) *exchange.Call {
	switch a := call.Answer; {
	case call.Function == ListRunning.Function:
		return o.readRunning(r, a)
	case call.Kind == exchange.RunRunner:
		o.listCandidates(a)
	case call.JID == o.record.RunnerJID:
		return o.readCached(r, a)
	case o.isOurs(a.Job.Args) && len(a.Job.Returns) > 0:
		o.noteRunnerJID(r, call.JID)
		return o.readCached(r, a)
	case a.Failure == nil:
		o.notOurs = append(o.notOurs, call.JID)
	}
	if len(o.candidates) == 0 || o.record.RunnerJID != "" {
		return nil
	}
	jid := o.candidates[0]
	o.candidates = o.candidates[1:]
	return r.Send(exchange.Call{Kind: exchange.LookUp, JID: jid})
}

func (o *Orchestration) readCached(r *exchange.Round, a *exchange.Answer) *exchange.Call {
	switch {
	case len(a.Job.Returns) > 0:
		if o.trimmed == nil { // the cache is ahead of the stream, so the steps' events may not have come
			o.Observe(r, wire.Event{Kind: wire.Gap})
		}
		o.ret = &a.Job.Returns[0]
	case o.trimmed != nil && !a.Unreachable():
		o.misses++
		if o.misses >= job.MaxTries {
			o.ret = o.trimmed
		}
	case a.Failure == nil:
		return r.Send(ListRunning)
	default:
		o.gap = !a.Forbidden()
	}
	return nil
}

func (o *Orchestration) readRunning(r *exchange.Round, a *exchange.Answer) *exchange.Call {
	running, known := Running(a)
	for _, jid := range slices.Sorted(maps.Keys(running)) {
		if o.orchestrates() && o.isOurs(running[jid]) {
			o.noteRunnerJID(r, jid)
		}
	}
	switch _, alive := running[o.record.RunnerJID]; {
	case o.record.RunnerJID == "":
		return r.Send(exchange.Call{Kind: exchange.RunRunner, Function: "jobs.list_jobs", Kwargs: map[string]any{"search_function": "runner.state.orchestrate"}})
	case alive || !known:
		o.misses = 0
	default:
		o.misses++
		if o.misses == 1 {
			o.missJID = a.Return.JID
		}
		o.pause = time.Second
	}
	return nil
}

// listCandidates picks the finished orchestrations that began about when our orchestration_jid was
// made, give or take the clocks.
func (o *Orchestration) listCandidates(a *exchange.Answer) {
	finished := slices.Sorted(maps.Keys(a.Return.Value.Map()))
	near, _ := slices.BinarySearch(finished, o.record.JID)
	o.candidates = slices.DeleteFunc(slices.Concat(finished[near:min(near+10, len(finished))], finished[max(near-3, 0):near]),
		func(jid string) bool { return slices.Contains(o.notOurs, jid) })
}

func (o *Orchestration) failAsVanished() {
	o.failure = ci.CodeOutcomeUnknown.Because("The master is no longer running job %s, and its job cache has no result: "+
		"its process died, the master restarted, or job_cache is off. Steps may have run; see the master's log.", o.record.RunnerJID)
}
