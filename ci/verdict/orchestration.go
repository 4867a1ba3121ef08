package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const maxNesting = 32

// orchestrating lists the runners that must answer with steps.
var orchestrating = []string{"state.orchestrate", "state.orch", "state.sls"}

// walk judges an orchestration's steps in order, nested ones too.
type walk struct {
	req      ci.Request
	trace    *index
	commaIDs []string
	began    time.Time     // when the orchestration's jid was made
	length   time.Duration // of its steps together
	forgiven ci.Amount     // what each step may tolerate of allow.failures: all or nothing
	taken    map[*start]bool
	clock    clock
	steps    []*ci.Step
	worst    map[string]ci.Minion
	keep     keeping
	results  []ci.Result
	warnings []string
	failures map[string]bool // the minions on which allow.failures would be spent

	wanted       []string
	needsListing bool
	toList       []string // the functions that the job cache's listing is to show
	unconfirmed  []wire.Job
}

// keeping says whether a walk keeps its results. There is one for each step and minion, so they
// take as much memory as the trace, and most questions do not need them.
type keeping bool

const (
	withResults    keeping = true
	withoutResults keeping = false
)

// IsOrchestration reports whether a runner's return holds states that ran on the master.
func IsOrchestration(v wire.Value) bool {
	_, ok := stepsOf(v)
	return ok
}

// stepsOf unwraps {"data": {MASTER: STEPS}, "outputter": "highstate"}. STEPS may be a list of errors.
func stepsOf(v wire.Value) (wire.Value, bool) {
	if !v.IsObject() || v.Get("outputter").Str != "highstate" {
		return wire.Value{}, false
	}
	masters := v.Get("data").Map()
	delete(masters, "retcode")
	for _, steps := range masters {
		return steps, len(masters) == 1
	}
	return wire.Value{}, false
}

// Orchestration judges an orchestration's return with the evidence in its trace, which may be nil.
func Orchestration(req ci.Request, ret wire.Return, trace *Trace) (ci.Outcome, []ci.Result) {
	return judgeOrchestration(req, ret, trace, withResults)
}

func judgeOrchestration(req ci.Request, ret wire.Return, trace *Trace, keep keeping) (ci.Outcome, []ci.Result) {
	w, reason := walkThrough(req, ret, trace, keep)
	o := w.outcome()
	if reason == nil {
		reason = unexpectedReturn("The runner", req.Expect.Returns, ret.Value)
	}
	if reason == nil && (objection(ret) != nil || ret.Value.Get("retcode").Int() != 0) && causeAmong(w.steps) == nil {
		reason = ci.CodeRetcode.Because("Every step passed, but Salt calls the orchestration a failure: see the master's log.")
	}
	o.Minions = withExpected(ci.Request{Expect: req.Expect}, o.Minions)
	o.Summary = ci.Summarize(o.Minions)
	untouched := slices.DeleteFunc(slices.Clone(o.Minions), func(m ci.Minion) bool {
		return m.Reason == nil || m.Reason.Code != ci.CodeNotTargeted
	})
	switch cause := causeAmong(w.steps); {
	case reason != nil:
		o.End(ci.Failed, reason)
	case cause != nil && cause.Status != ci.Unverified:
		o.End(ci.Failed, ci.CodeStepFailed.SummingUp("%s, failed. %s", stepLabel(*cause), message(cause.Reason)))
	case cause != nil:
		o.End(ci.Error, ci.CodeUnverified.SummingUp("%s, is unverified. %s", stepLabel(*cause), message(cause.Reason)))
	case len(untouched) > 0:
		o.End(ci.Failed, ci.CodeMinionsFailed.SummingUp("No step reached %s, which expect.minions names.", some(ids(untouched))))
	case len(o.Minions) > 0 && nonePassed(req, o) != nil:
		o.End(ci.Failed, nonePassed(req, o))
	case tooFew(req, o.Summary) != nil:
		o.End(ci.Failed, tooFew(req, o.Summary))
	default:
		o.End(ci.Passed, nil)
	}
	unknown := slices.ContainsFunc(o.Steps, func(s ci.Step) bool { return s.Planned || s.Status == ci.Unverified })
	if o.Passed && len(o.Minions) == 0 && !unknown {
		o.Warnings = append(o.Warnings, "The orchestration reached no minion: no salt.state or salt.function step ran on one.")
	}
	return o, w.results
}

// Wanted lists the jobs whose events were not enough, and which the job cache may hold.
func (t *Trace) Wanted(ret wire.Return) []string {
	w, _ := walkThrough(t.req, ret, t, withoutResults)
	return union(w.wanted, nil)
}

// Passing gives the steps' jobs, with their targets, if the evidence so far makes a pass.
func (t *Trace) Passing(ret wire.Return) []wire.Job {
	o, _ := judgeOrchestration(t.req, ret, t, withoutResults)
	var jobs []wire.Job
	for _, step := range o.Steps {
		for _, jid := range step.JIDs {
			if c := t.jobs[jid]; c != nil && o.Passed {
				jobs = append(jobs, wire.Job{JID: jid, Target: c.target, TargetType: c.targetType})
			}
		}
	}
	return jobs
}

// walkThrough judges the steps. allow.failures is for the whole run, so they are judged as if it
// covered every failure, and again without it if it does not.
func walkThrough(req ci.Request, ret wire.Return, trace *Trace, keep keeping) (*walk, *ci.Reason) {
	if trace == nil {
		trace = NewTrace(req, "")
	}
	if req.Allow.Failures.N == 0 {
		return walkForgiving(req, ret, trace, keep, ci.Amount{})
	}
	w, reason := walkForgiving(req, ret, trace, keep, ci.Amount{N: 100, Percent: true})
	if most := req.Allow.Failures.Of(len(w.worst)); len(w.failures) > most {
		w, reason = walkForgiving(req, ret, trace, keep, ci.Amount{})
		w.warnings = append(w.warnings, fmt.Sprintf("allow.failures %s is exceeded: it allows %d in all steps together, and %d did not pass: %s.",
			req.Allow.Failures, most, len(w.failures), some(slices.Sorted(maps.Keys(w.failures)))))
	}
	return w, reason
}

func walkForgiving(req ci.Request, ret wire.Return, trace *Trace, keep keeping, forgiven ci.Amount) (*walk, *ci.Reason) {
	w := &walk{
		req: req, trace: indexOf(trace), commaIDs: commaIDsOf(trace, req.Expect.Minions), forgiven: forgiven,
		taken: map[*start]bool{}, failures: map[string]bool{}, worst: map[string]ci.Minion{}, keep: keep,
	}
	if keep == withResults { // growing by steps would hold the results twice
		w.results = slices.Grow(w.results, sizeOf(slices.Collect(maps.Values(trace.jobs))))
	}
	steps, ok := stepsOf(ret.Value)
	if !ok {
		return w, ci.CodeRunnerFailed.Because("The orchestration gave no steps").Quoting(strings.TrimSpace(wire.Text(ret.Value)))
	}
	if w.began, _ = wire.TimeOfJID(ret.JID); trace.listing != nil {
		w.length = lengthOf(steps)
	}
	return w, w.level(steps, 0, 0)
}

// level judges one orchestration's steps, or says why there are none.
func (w *walk) level(steps wire.Value, parent, depth int) *ci.Reason {
	if !IsStates(steps) {
		return whyNoStates(steps)
	}
	obstacles := newObstacles()
	// Salt does not show requisites. It runs a step just after those that it needs, and only its own
	// failures set off onfail, so the latest of those is taken before a step that was overruled.
	failedLast, overruledLast := 0, 0
	for _, s := range statesOf(steps) {
		step := w.begin(s, parent)
		switch {
		case s.blocked():
			step.Status, step.BlockedBy = ci.NotRun, obstacles.blocking(s)
			step.Reason = ci.CodeBlocked.Because("%s", s.comment)
			failedLast = cmp.Or(obstacles.rootOf(step), failedLast)
		case s.succeeded() && s.skipped && !s.hasChanges() && s.jid == "":
			step.Skipped = true
		case s.pending() && w.req.DryRun() && onlyPlanned(s):
			step.Planned = true
		default:
			step.AfterFailure = cmp.Or(failedLast, overruledLast)
			w.judge(s, step, depth)
		}
		if step.Status == ci.Failed && (s.succeeded() || s.pending()) {
			overruledLast, step.Overruled = step.Number, "Salt called this step a success. "+step.Reason.Message
		} else if step.Status == ci.Failed {
			failedLast = step.Number
		}
		obstacles.add(step)
	}
	return nil
}

// begin adds a step with Salt's own verdict, which judging can only make worse.
func (w *walk) begin(s state, parent int) *ci.Step {
	step := &ci.Step{
		Number: len(w.steps) + 1, Parent: parent, ID: s.id, Function: s.function, SLS: s.sls,
		Status: s.status(w.req.DryRun()), StartMS: w.clock.since(s.startTime), DurationMS: s.durationMS,
	}
	if s.name != s.id {
		step.Name = s.name
	}
	if step.Status == ci.Failed {
		step.Reason = s.failure()
	}
	w.steps = append(w.steps, step)
	return step
}

// onlyPlanned knows the steps that publish nothing in a dry run. salt.state does publish.
func onlyPlanned(s state) bool {
	return strings.HasPrefix(s.function, "salt.") && s.function != "salt.state" && !s.hasChanges() && s.jid == ""
}

func (w *walk) judge(s state, step *ci.Step, depth int) {
	switch s.function {
	case "salt.state", "salt.function":
		w.minionStep(s, step)
	case "salt.runner", "salt.wheel":
		w.runnerStep(s, step, depth)
	case "salt.parallel_runners":
		if step.Status == ci.Passed {
			w.doubt(step, "salt.parallel_runners does not show what its runners did.")
		}
	default:
		w.masterStep(s, step)
	}
}

// causeAmong finds the step that is to blame, the innermost one if it is nested, or nil.
func causeAmong(steps []*ci.Step) *ci.Step {
	for _, status := range []ci.Status{ci.Failed, ci.NotRun, ci.Unverified} {
		var cause *ci.Step
		for _, step := range steps {
			if step.Status == status && !step.Tolerated && (cause == nil || step.Parent == cause.Number) {
				cause = step
			}
		}
		if cause != nil {
			return cause
		}
	}
	return nil
}

// outcome gathers the steps, and each minion's worst result. It sets no status.
func (w *walk) outcome() ci.Outcome {
	o := ci.Outcome{Minions: make([]ci.Minion, 0, len(w.worst)), Steps: make([]ci.Step, 0, len(w.steps)), Warnings: append([]string{}, w.warnings...)}
	for _, step := range w.steps {
		o.Steps = append(o.Steps, *step)
	}
	for _, id := range slices.Sorted(maps.Keys(w.worst)) {
		o.Minions = append(o.Minions, w.worst[id])
	}
	o.Summary = ci.Summarize(o.Minions)
	return o
}

// add takes in a result. They come in the order of their steps.
func (w *walk) add(r ci.Result) {
	if r.ID != "" {
		w.worst[r.ID] = Worst(w.worst[r.ID], r.Minion)
	}
	if w.keep == withResults {
		w.results = append(w.results, r)
	}
}

// clock turns Salt's times of day into time since the first of them, across midnight.
type clock struct {
	first  time.Time
	began  bool
	lastMS float64
}

func (c *clock) since(timeOfDay string) float64 {
	at, err := time.Parse("15:04:05.999999", timeOfDay)
	if err != nil {
		return c.lastMS
	}
	if !c.began {
		c.first, c.began = at, true
	}
	const day = 24 * 60 * 60 * 1000
	ms := float64(at.Sub(c.first).Microseconds()) / 1000
	c.lastMS = max(0, ms+day*math.Round((c.lastMS-ms)/day))
	return c.lastMS
}
