package verdict

import (
	"cmp"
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
	req       ci.Request
	jid       string
	starts    []*start
	jobs      map[string]*child
	byCall    map[string][]*child // has a key for every call that a step announced
	gaps      []span
	arguments []any
	latest    time.Time // all times here are the master's
}

// start is a step's announcement of what it is about to publish.
type start struct {
	at                       time.Time
	kind, name, target, call string
	targetType               string
	batch, subset, ssh       bool
	missingIsFine, failhard  bool
}

// child is a job that may belong to a step.
type child struct {
	jid, target string
	targetType  string
	stragglers  []string // not on its list, and still working when the orchestration had ended
	unswept     bool     // they could not be asked for
	at          time.Time
	listed      bool // its minions are known
	cached      bool // the job cache has been asked
	test        bool
	minions     []string
	missing     []string
	returns     map[string]answer
}

type answer struct {
	ci.Result
	digest [sha256.Size]byte
}

// span is a stretch of time; with a zero end it is still open.
type span struct{ from, to time.Time }

func (s span) holds(t time.Time) bool { return !t.Before(s.from) && (s.to.IsZero() || !t.After(s.to)) }

// NewTrace starts the trace of the orchestration with this orchestration_jid.
func NewTrace(req ci.Request, jid string) *Trace {
	return &Trace{req: req, jid: jid, jobs: map[string]*child{}, byCall: map[string][]*child{}}
}

// Observe takes in any event, and reports whether it may concern the orchestration.
func (t *Trace) Observe(event wire.Event) bool {
	job := t.jobs[event.JID]
	switch {
	case event.Kind == wire.Gap:
		t.gaps = append(t.gaps, span{from: t.latest})
		return false
	case event.Kind == wire.JobReturn && job != nil:
		if ret, ok := event.Return(); ok {
			t.record(job, ret)
		}
		return true
	case event.Kind == wire.JobNew || event.Kind == wire.StepStart && event.JID == t.jid:
		data, err := event.Data()
		if err != nil {
			return false
		}
		t.advance(data.Get("_stamp").Str)
		if event.Kind == wire.JobNew {
			return t.consider(wire.NewJobOf(data))
		}
		t.announce(data)
		return true
	}
	return false
}

func (t *Trace) advance(stamp string) {
	at, err := time.Parse("2006-01-02T15:04:05.999999", strings.TrimSuffix(stamp, "+00:00"))
	if err != nil {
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
		at: t.latest, kind: data.Get("type").Str, name: data.Get("name").String(), targetType: args.Get("tgt_type").Str,
		batch: args.Get("batch").Exists(), subset: args.Get("subset").Exists(), ssh: args.Get("ssh").Bool(),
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
	t.await(s.call)
	if s.batch {
		t.await(pingCall)
	}
}

func (t *Trace) await(call string) {
	if _, known := t.byCall[call]; !known {
		t.byCall[call] = nil
	}
}

// pingCall is how a batch finds its minions.
var pingCall = callOf("test.ping", wire.Value{}, wire.Value{})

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
	digest := digestOf([]any{function, positional, named})
	return string(digest[:])
}

func digestOf(value any) [sha256.Size]byte {
	canonical, _ := json.Marshal(value) // fails only for a number out of range, which then matches nothing real
	return sha256.Sum256(canonical)
}

func (t *Trace) consider(job wire.Job) bool {
	call := callOf(job.Function, job.Args, wire.Value{})
	if _, awaited := t.byCall[call]; !awaited {
		return false
	}
	if t.jobs[job.JID] == nil { // newer batches publish every wave under one jid
		t.jobs[job.JID] = &child{jid: job.JID, at: t.latest, returns: map[string]answer{}}
		t.byCall[call] = append(t.byCall[call], t.jobs[job.JID])
	}
	t.jobs[job.JID].learn(job)
	return true
}

func (c *child) learn(job wire.Job) {
	c.target, c.targetType = cmp.Or(c.target, job.Target), cmp.Or(c.targetType, job.TargetType)
	c.listed = c.listed || len(job.Minions) > 0
	c.test = c.test || wire.Keyword(job.Args, "test").Bool()
	c.minions = union(c.minions, job.Minions)
	c.missing = union(c.missing, job.Missing)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (t *Trace) record(job *child, ret wire.Return) {
	if _, seen := job.returns[ret.Minion]; !seen {
		job.returns[ret.Minion] = answer{Result: Minion(t.req, ret), digest: digestOf(ret.Value.Value())}
	}
}

// Add takes in what the job cache holds under a jid that Wanted named, if only an empty job.
func (t *Trace) Add(jid string, job wire.Job) {
	if t.jobs[jid] == nil {
		t.jobs[jid] = &child{jid: jid, returns: map[string]answer{}}
	}
	c := t.jobs[jid]
	c.cached, t.arguments = true, append(t.arguments, job.Args.Value())
	c.learn(job)
	for _, ret := range job.Returns {
		t.record(c, ret)
	}
}

// Swept takes in who is still working on a job that Passing named; nil if that could not be learnt.
func (t *Trace) Swept(jid string, working map[string]bool) {
	c := t.jobs[jid]
	c.unswept = working == nil
	for id, still := range working {
		if _, returned := c.returns[id]; still && !returned && !slices.Contains(c.minions, id) {
			c.stragglers = append(c.stragglers, id)
		}
	}
}

// during gives the jobs with this call that began in a span.
func (t *Trace) during(call string, when span) []*child {
	return slices.DeleteFunc(slices.Clone(t.byCall[call]), func(c *child) bool { return !when.holds(c.at) })
}

// interrupted reports whether events may have been lost in a span.
func (t *Trace) interrupted(when span) bool {
	return slices.ContainsFunc(t.gaps, func(gap span) bool { return gap.holds(when.from) || when.holds(gap.from) })
}
