package verdict

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// Trace gathers the evidence for one orchestration from the events that pass while it runs.
// Child jobs do not name their parent, so it keeps every job that looks like one of the steps,
// and which of them are the orchestration's own is settled when it ends.
type Trace struct {
	req         ci.Request
	jid         string
	dropDetails bool
	starts      []*start
	runners     []*start        // of salt.runner steps, which publish no job of their own
	announced   map[string]bool // the steps' calls
	openers     map[string]bool // the calls with which those steps find their minions
	jobs        map[string]*child
	byCall      map[string][]*child   // in order of time
	controls    map[string]*control   // by their own jid
	stops       map[string][]*control // by the jid that they stop
	syndicOf    map[string]string     // by minion
	commaIDs    map[string]bool       // minions whose id holds ", "
	listing     *listing
	gaps        []span
	arguments   []any
	latest      time.Time // all times here are the master's
}

// start is a step's announcement of what it is about to publish.
type start struct {
	order                    int // among the announcements
	at                       time.Time
	kind, name, target, call string
	targetType               string
	subset                   int
	batch, ssh               bool
	missingIsFine, failhard  bool
	runnerArgs               arguments
}

// onNodegroup reports whether the step's target holds a nodegroup, which reaches the bus expanded.
func (s *start) onNodegroup() bool {
	return s.targetType == "nodegroup" || strings.Contains(s.target, "N@")
}

// targets reports whether a job may have been published to the step's target.
func (s *start) targets(job *child) bool {
	if s.onNodegroup() {
		return job.targetType == "compound"
	}
	return job.target == s.target
}

// NewTrace starts the trace of the orchestration with this orchestration_jid.
func NewTrace(req ci.Request, jid string) *Trace {
	return &Trace{
		req: req, jid: jid, announced: map[string]bool{}, openers: map[string]bool{}, jobs: map[string]*child{}, byCall: map[string][]*child{},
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
		t.doubtStops()
		return true
	case event.Kind == wire.JobReturn && control != nil:
		return t.hearControl(control, event)
	case event.Kind == wire.JobReturn && job != nil && job.call == subsetCall && !t.announced[subsetCall]:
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
			return t.considerControl(wire.NewJobOf(data), t.latest) // a stop may be published on the syndic's own master
		}
		t.learnFromSyndic(job, event.Syndic(), wire.NewJobOf(data))
		return true
	case event.Kind == wire.JobNew || event.Kind == wire.StepStart && event.JID == t.jid:
		data, err := event.Data()
		if err != nil {
			return false
		}
		t.advance(stampOf(data))
		if event.Kind == wire.JobNew {
			return t.consider(wire.NewJobOf(data))
		}
		t.announce(data)
		return true
	}
	return false
}

// stampOf gives the time at which an event was fired, or zero.
func stampOf(data wire.Value) time.Time {
	at, _ := wire.TimeOf(data.Get("_stamp").Str)
	return at
}

func (t *Trace) advance(at time.Time) {
	if at.IsZero() {
		return
	}
	t.latest = at
	for i := len(t.gaps) - 1; i >= 0 && t.gaps[i].to.IsZero(); i-- {
		t.gaps[i].to = at
	}
}

func (t *Trace) announce(data wire.Value) {
	args := data.Get("args")
	s := &start{
		order: len(t.starts) + len(t.runners), at: t.latest, kind: strings.Clone(data.Get("type").Str),
		name: strings.Clone(data.Get("name").String()), targetType: strings.Clone(args.Get("tgt_type").Str),
		batch: args.Get("batch").Exists(), subset: int(args.Get("subset").Int()), ssh: args.Get("ssh").Bool(),
	}
	if s.kind == "runner" { // its return does not say what it was called with
		s.runnerArgs = argumentsOf(args, data.Get("kwargs"))
		t.runners, t.arguments = append(t.runners, s), append(t.arguments, args.Value(), data.Get("kwargs").Value())
	}
	if s.kind != "state" && s.kind != "function" {
		return
	}
	s.target = wire.TargetOf(data.Get("tgt"), s.targetType)
	s.missingIsFine = s.kind == "state" && args.Get("expect_minions").Raw == "false"
	function := s.name
	if s.kind == "state" {
		function = "state.sls"
	}
	s.failhard = args.Get("failhard").Bool()
	s.call = callOf(function, args.Get("arg"), args.Get("kwarg"))
	t.starts, t.arguments = append(t.starts, s), append(t.arguments, args.Get("arg").Value(), args.Get("kwarg").Value())
	t.announced[s.call] = true
	if s.batch {
		s.subset, t.openers[pingCall] = 0, true
	} else if s.subset > 0 {
		t.openers[subsetCall] = true
	}
}

// The calls with which a batch and a subset find their minions.
var (
	pingCall   = callOf("test.ping", wire.Value{}, wire.Value{})
	subsetCall = callOf("sys.list_functions", wire.Value{}, wire.Value{})
)

// callOf spells a function and its arguments the same way for an announcement and for a job.
func callOf(function string, args, kwargs wire.Value) string {
	if function == "state.highstate" || function == "state.top" {
		function = "state.sls" // an announcement does not say which of the three it is
	}
	named, _ := kwargs.Value().(map[string]any)
	var positional []any
	for _, arg := range args.Array() {
		if fields, ok := arg.Value().(map[string]any); ok && fields["__kwarg__"] == true {
			delete(fields, "__kwarg__")
			named = fields
		} else {
			positional = append(positional, arg.Value())
		}
	}
	if len(named) == 0 {
		named = nil
	}
	canonical, _ := json.Marshal([]any{function, positional, named}) // fails only for a number out of range, which then matches nothing real
	sum := sha256.Sum256(canonical)
	return string(sum[:])
}

func (t *Trace) consider(job wire.Job) bool {
	call := callOf(job.Function, job.Args, wire.Value{})
	if !t.announced[call] && !t.openers[call] {
		return t.considerControl(job, t.latest)
	}
	c := t.file(job.JID, call, t.latest)
	c.seen = true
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

// file puts a job among those with its call, which are kept in order of time.
func (t *Trace) file(jid, call string, at time.Time) *child {
	c := t.child(jid)
	if c.call == "" {
		c.call, c.at = call, at
		t.byCall[call] = insertByTime(t.byCall[call], c)
	}
	return c
}

// Add takes in what the job cache holds under a jid that Wanted named, if only an empty job.
// The returns may come in pages, a call for each. Minions belongs in the last call alone: it says
// that the cache's answer is complete, so that a minion without a return has none there.
func (t *Trace) Add(jid string, job wire.Job) {
	c := t.child(jid)
	c.cached, c.inCache = true, c.inCache || len(job.Minions) > 0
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
	c.unswept = working == nil
	for id, still := range working {
		switch {
		case c.returned(id) || c.lists(id):
		case still:
			c.stragglers = append(c.stragglers, id)
		case !c.unheard:
			c.unheard, c.cached = true, false // its return may have been lost, and have come after the last look
		}
	}
}

// interrupted reports whether events may have been lost in a span.
func (t *Trace) interrupted(when span) bool {
	return slices.ContainsFunc(t.gaps, func(gap span) bool { return gap.holds(when.from) || when.holds(gap.from) })
}
