package verdict

import (
	"crypto/sha256"
	"encoding/json"
	"strings"
	"time"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// announcement is the event in which a step says what it is about to publish.
type announcement struct {
	order              int // among the announcements
	at                 time.Time
	kind               string // "state", "function" or "runner"
	name               string
	callKey            string // see callKeyOf
	target, targetType string
	subset             int
	batch, ssh         bool
	missingIsFine      bool // expect_minions: False
	failhard           bool
	runnerArgs         arguments
}

// onNodegroup reports whether the step's target holds a nodegroup, which reaches the bus expanded.
func (a *announcement) onNodegroup() bool {
	return a.targetType == "nodegroup" || strings.Contains(a.target, "N@")
}

// targets reports whether a job may have been published to the step's target.
func (a *announcement) targets(job *child) bool {
	if a.onNodegroup() {
		return job.targetType == "compound"
	}
	return job.target == a.target
}

// mayPublish reports whether an announcement fits the job that a step names, which may be unknown.
func (a *announcement) mayPublish(job *child) bool {
	return !a.batch && (job == nil || job.callKey == "" || job.callKey == a.callKey && (a.subset > 0 || a.targets(job)))
}

func (t *Trace) observeAnnouncement(data wire.Value) {
	args := data.Get("args")
	a := &announcement{
		order: len(t.announcements) + len(t.runnerAnnouncements), at: t.latest, kind: strings.Clone(data.Get("type").Str),
		name: strings.Clone(data.Get("name").String()), targetType: strings.Clone(args.Get("tgt_type").Str),
		batch: args.Get("batch").Exists(), subset: int(args.Get("subset").Int()), ssh: args.Get("ssh").Bool(),
	}
	if a.kind == "runner" { // its return does not say what it was called with
		a.runnerArgs = argumentsOf(args, data.Get("kwargs"))
		t.runnerAnnouncements = append(t.runnerAnnouncements, a)
		t.arguments = append(t.arguments, args.Value(), data.Get("kwargs").Value())
	}
	if a.kind != "state" && a.kind != "function" {
		return
	}
	a.target = wire.TargetOf(data.Get("tgt"), a.targetType)
	a.missingIsFine = a.kind == "state" && args.Get("expect_minions").Raw == "false"
	function := a.name
	if a.kind == "state" {
		function = "state.sls"
	}
	a.failhard = args.Get("failhard").Bool()
	a.callKey = callKeyOf(function, args.Get("arg"), args.Get("kwarg"))
	t.announcements = append(t.announcements, a)
	t.arguments = append(t.arguments, args.Get("arg").Value(), args.Get("kwarg").Value())
	t.announcedCalls[a.callKey] = true
	if a.batch {
		a.subset, t.openingCalls[pingCall] = 0, true
	} else if a.subset > 0 {
		t.openingCalls[subsetCall] = true
	}
}

// The keys of the calls with which a batch and a subset find their minions.
var (
	pingCall   = callKeyOf("test.ping", wire.Value{}, wire.Value{})
	subsetCall = callKeyOf("sys.list_functions", wire.Value{}, wire.Value{})
)

// callKeyOf hashes a function and its arguments. An announcement and the job that it announces have the same key.
func callKeyOf(function string, args, kwargs wire.Value) string {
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
