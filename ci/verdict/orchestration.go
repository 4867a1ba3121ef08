package verdict

import (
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
	trace    *Trace
	taken    map[*start]bool
	clock    clock
	steps    []*ci.Step
	results  []ci.Result
	warnings []string
	wanted   []string
}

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
	w, reason := walkThrough(req, ret, trace)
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
		o.End(ci.Failed, ci.CodeStepFailed.Because("%s, failed. %s", stepLabel(*cause), message(cause.Reason)))
	case cause != nil:
		o.End(ci.Error, ci.CodeUnverified.Because("%s, is unverified. %s", stepLabel(*cause), message(cause.Reason)))
	case len(untouched) > 0:
		o.End(ci.Failed, ci.CodeMinionsFailed.Because("No step reached %s, which expect.minions names.", some(ids(untouched))))
	case tooFew(req, o.Summary) != nil:
		o.End(ci.Failed, tooFew(req, o.Summary))
	default:
		o.End(ci.Passed, nil)
	}
	return o, w.results
}

// Wanted lists the jobs whose events were not enough, and which the job cache may hold.
func (t *Trace) Wanted(ret wire.Return) []string {
	w, _ := walkThrough(t.req, ret, t)
	return union(w.wanted, nil)
}

// Passing gives the steps' jobs, with their targets, if the evidence so far makes a pass.
func (t *Trace) Passing(ret wire.Return) []wire.Job {
	o, _ := Orchestration(t.req, ret, t)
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

func walkThrough(req ci.Request, ret wire.Return, trace *Trace) (*walk, *ci.Reason) {
	if trace == nil {
		trace = NewTrace(req, "")
	}
	w := &walk{req: req, trace: trace, taken: map[*start]bool{}}
	steps, ok := stepsOf(ret.Value)
	if !ok {
		return w, ci.CodeRunnerFailed.Because("The orchestration gave no steps: %s", strings.TrimSpace(wire.Text(ret.Value)))
	}
	return w, w.level(steps, 0, 0)
}

// level judges one orchestration's steps, or says why there are none.
func (w *walk) level(steps wire.Value, parent, depth int) *ci.Reason {
	if !IsStates(steps) {
		return whyNoStates(steps)
	}
	var siblings []*ci.Step
	failedLast := 0
	for _, s := range statesOf(steps) {
		step := w.begin(s, parent)
		switch {
		case s.blocked():
			step.Status, step.BlockedBy = ci.NotRun, blockers(s, siblings)
			step.Reason = ci.CodeBlocked.Because("%s", s.comment)
		case s.succeeded() && s.skipped && !s.hasChanges() && s.jid == "":
			step.Skipped = true
		case s.pending() && w.req.DryRun() && onlyPlanned(s):
			step.Planned = true
		default:
			step.AfterFailure = failedLast
			w.judge(s, step, depth)
		}
		if step.Status == ci.Failed {
			failedLast = step.Number
			if s.succeeded() || s.pending() {
				step.Overruled = "Salt called this step a success. " + step.Reason.Message
			}
		}
		siblings = append(siblings, step)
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

// blockers reads "One or more requisite failed: SLS.ID, SLS.ID".
func blockers(s state, siblings []*ci.Step) []int {
	list := ", " + strings.TrimPrefix(s.comment, blockedPrefix+": ") + ", "
	var numbers []int
	for _, other := range siblings {
		if other.Status != ci.Passed && strings.Contains(list, ", "+other.SLS+"."+other.ID+", ") {
			numbers = append(numbers, other.Number)
		}
	}
	return numbers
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
	o := ci.Outcome{Minions: []ci.Minion{}, Steps: []ci.Step{}, Warnings: append([]string{}, w.warnings...)}
	for _, step := range w.steps {
		o.Steps = append(o.Steps, *step)
	}
	slices.SortStableFunc(w.results, func(a, b ci.Result) int { return a.Step - b.Step })
	worst := map[string]ci.Minion{}
	for _, r := range w.results {
		if r.ID != "" {
			worst[r.ID] = Worst(worst[r.ID], r.Minion)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(worst)) {
		o.Minions = append(o.Minions, worst[id])
	}
	o.Summary = ci.Summarize(o.Minions)
	return o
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
