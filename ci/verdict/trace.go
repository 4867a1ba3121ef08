package verdict

import (
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// Trace gathers the evidence for one orchestration from the events that pass while it runs.
// Child jobs do not name their parent, so it keeps every job that looks like one of the steps,
// and which of them are the orchestration's own is settled when it ends.
type Trace struct {
	req                 ci.Request
	jid                 string
	dropDetails         bool
	announcements       []*announcement // of salt.state and salt.function steps, in order
	runnerAnnouncements []*announcement // of salt.runner steps, which publish no job of their own
	announcedCalls      map[string]bool // the steps' calls
	openingCalls        map[string]bool // the calls with which those steps find their minions
	jobs                map[string]*child
	byCall              map[string][]*child   // in order of time
	controls            map[string]*control   // by their own jid
	stops               map[string][]*control // by the jid that they stop
	syndicOf            map[string]string     // by minion
	commaIDs            map[string]bool       // minions whose id holds ", "
	listing             *listing
	gaps                []span    // in which events may have been lost
	arguments           []any     // see Arguments
	latest              time.Time // all times here are the master's
}

// NewTrace starts the trace of the orchestration with this orchestration_jid.
func NewTrace(req ci.Request, jid string) *Trace {
	return &Trace{
		req: req, jid: jid, announcedCalls: map[string]bool{}, openingCalls: map[string]bool{}, jobs: map[string]*child{}, byCall: map[string][]*child{},
		controls: map[string]*control{}, stops: map[string][]*control{}, syndicOf: map[string]string{}, commaIDs: map[string]bool{},
	}
}

// Observe takes in any event, and reports whether it may concern the orchestration. Those events,
// gaps among them, are enough to build the trace again.
func (t *Trace) Observe(event wire.Event) bool {
	job, control := t.jobs[event.JID], t.controls[event.JID]
	switch {
	case event.Kind == wire.Gap:
		t.gaps = append(t.gaps, span{from: t.latest})
		t.markStopAnswersLost()
		return true
	case event.Kind == wire.JobReturn && control != nil:
		return t.observeControlAnswer(control, event)
	case event.Kind == wire.JobReturn && job != nil && job.callKey == subsetCall && !t.announcedCalls[subsetCall]:
		job.returns[event.Minion] = answer{at: t.latest} // only that it answered matters, and the return is large
		return false
	case event.Kind == wire.JobReturn && job != nil:
		if ret, ok := event.Return(); ok {
			data, _ := event.Data()
			t.record(job, ret, stampOf(data))
		}
		return true
	case event.Kind == wire.JobStart && job != nil:
		job.probed[event.Minion] = true
		return true
	case event.Kind == wire.SyndicJobNew:
		data, _ := event.Data() // what cannot be read lists nobody
		if job == nil {
			return t.observeControl(wire.NewJobOf(data), t.latest) // a stop may be published on the syndic's own master
		}
		t.learnFromSyndic(job, event.Syndic(), wire.NewJobOf(data))
		return true
	case event.Kind == wire.JobNew || event.Kind == wire.StepStart && event.JID == t.jid:
		data, err := event.Data()
		if err != nil {
			return false
		}
		t.advanceTime(stampOf(data))
		if event.Kind == wire.JobNew {
			return t.observeNewJob(wire.NewJobOf(data))
		}
		t.observeAnnouncement(data)
		return true
	}
	return false
}

// stampOf gives the time at which an event was fired, or zero.
func stampOf(data wire.Value) time.Time {
	at, _ := wire.TimeOf(data.Get("_stamp").Str)
	return at
}

// advanceTime notes the time of an event, which also ends any open gap.
func (t *Trace) advanceTime(at time.Time) {
	if at.IsZero() {
		return
	}
	t.latest = at
	for i := len(t.gaps) - 1; i >= 0 && t.gaps[i].to.IsZero(); i-- {
		t.gaps[i].to = at
	}
}

// observeNewJob keeps a job that may be a step's, or that is about one, and reports whether it did.
func (t *Trace) observeNewJob(job wire.Job) bool {
	call := callKeyOf(job.Function, job.Args, wire.Value{})
	if !t.announcedCalls[call] && !t.openingCalls[call] {
		return t.observeControl(job, t.latest)
	}
	c := t.addChild(job.JID, call, t.latest)
	c.publishSeen = true
	c.learn(job)
	return true
}

// child gives the job with this jid, which it adds if it is new. Newer batches publish every wave
// under one jid.
func (t *Trace) child(jid string) *child {
	if t.jobs[jid] == nil {
		jid = strings.Clone(jid)
		t.jobs[jid] = &child{
			jid: jid, minions: map[string]bool{}, returns: map[string]answer{},
			syndics: map[string]bool{}, probed: map[string]bool{}, unmatched: map[string]bool{},
		}
	}
	return t.jobs[jid]
}

// addChild puts a job among those with its call, which are kept in order of time.
func (t *Trace) addChild(jid, call string, at time.Time) *child {
	c := t.child(jid)
	if c.callKey == "" {
		c.callKey, c.at = call, at
		t.byCall[call] = insertByTime(t.byCall[call], c)
	}
	return c
}

// Add takes in what the job cache holds under a jid that Wanted named, if only an empty job.
// The returns may come in pages, a call for each. Minions belongs in the last call alone: it says
// that the cache's answer is complete, so that a minion without a return has none there.
func (t *Trace) Add(jid string, job wire.Job) {
	c := t.child(jid)
	c.cacheAsked, c.inCache = true, c.inCache || len(job.Minions) > 0
	if job.Args.Exists() {
		t.arguments = append(t.arguments, job.Args.Value())
	}
	c.learn(job)
	for _, ret := range job.Returns {
		t.record(c, ret, time.Time{})
	}
}

// Swept takes in who is still working on a job that Passing named; nil if that could not be learnt.
// Wanted may then name the job again.
func (t *Trace) Swept(jid string, working map[string]bool) {
	c := t.jobs[jid]
	c.sweepFailed = working == nil
	for id, still := range working {
		switch {
		case c.returned(id) || c.lists(id):
		case still:
			c.stragglers = append(c.stragglers, id)
		case !c.returnMayBeLost:
			c.returnMayBeLost, c.cacheAsked = true, false // its return may have been lost, and have come after the last look
		}
	}
}

// Arguments gives the arguments of the steps and jobs seen since it was last called. They may hold
// secrets that the request does not, such as a pillar from the master.
func (t *Trace) Arguments() []any {
	arguments := t.arguments
	t.arguments = nil
	return arguments
}
