package verdict

import (
	"crypto/sha256"
	"encoding/json"
	"strings"
	"time"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// start is the event in which a step says what it is about to publish.
type start struct {
	order              int // among the announcements
	at                 time.Time
	kind               string // "state", "function" or "runner"
	name               string
	call               string // see callKeyOf
	target, targetType string
	subset             int
	batch, ssh         bool
	missingIsFine      bool // expect_minions: False
	failhard           bool
	runnerArgs         arguments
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

// mayPublish reports whether an announcement fits the job that a step names, which may be unknown.
func (s *start) mayPublish(job *child) bool {
	return !s.batch && (job == nil || job.call == "" || job.call == s.call && (s.subset > 0 || s.targets(job)))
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

// callOf hashes a function and its arguments. An announcement and the job that it announces have the same key.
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
