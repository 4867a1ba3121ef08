package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const maxNesting = 32

// walk judges an orchestration's steps in order, nested ones too.
type walk struct {
	req             ci.Request
	trace           *index
	commaIDs        []string
	began           time.Time     // when the orchestration's jid was made
	length          time.Duration // of its steps together
	allowedFailures ci.Amount     // what each step may tolerate of allow.failures: all or nothing
	taken           map[*announcement]bool
	timeline        timeline
	steps           []*ci.Step
	worst           map[string]ci.Minion
	keep            keepResults
	results         []ci.Result
	warnings        []string
	failures        map[string]bool // the minions on which allow.failures would be spent

	wanted       []string
	needsListing bool
	toList       []string // the functions that the job cache's listing is to show
	unconfirmed  []wire.Job
}

// keepResults says whether a walk keeps its results. There is one for each step and minion, so they
// take as much memory as the trace, and most questions do not need them.
type keepResults bool

const (
	withResults    keepResults = true
	withoutResults keepResults = false
)

// walkThrough judges the steps. allow.failures is for the whole run, so they are judged as if it
// covered every failure, and again without it if it does not.
func walkThrough(req ci.Request, ret wire.Return, trace *Trace, keep keepResults) (*walk, *ci.Reason) {
	if trace == nil {
		trace = NewTrace(req, "")
	}
	if req.Allow.Failures.N == 0 {
		return walkAllowing(req, ret, trace, keep, ci.Amount{})
	}
	w, reason := walkAllowing(req, ret, trace, keep, ci.Amount{N: 100, Percent: true})
	if most := req.Allow.Failures.Of(len(w.worst)); len(w.failures) > most {
		w, reason = walkAllowing(req, ret, trace, keep, ci.Amount{})
		w.warnings = append(w.warnings, fmt.Sprintf("allow.failures %s is exceeded: it allows %d in all steps together, and %d did not pass: %s.",
			req.Allow.Failures, most, len(w.failures), nameSome(slices.Sorted(maps.Keys(w.failures)))))
	}
	return w, reason
}

func walkAllowing(req ci.Request, ret wire.Return, trace *Trace, keep keepResults, allowedFailures ci.Amount) (*walk, *ci.Reason) {
	w := &walk{
		req: req, trace: indexOf(trace), commaIDs: commaIDsOf(trace, req.Expect.Minions), allowedFailures: allowedFailures,
		taken: map[*announcement]bool{}, failures: map[string]bool{}, worst: map[string]ci.Minion{}, keep: keep,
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
	return w, w.judgeSteps(steps, 0, 0)
}

// judgeSteps judges one orchestration's steps, or says why there are none.
func (w *walk) judgeSteps(steps wire.Value, parent, depth int) *ci.Reason {
	if !IsStates(steps) {
		return whyNoStates(steps)
	}
	blockers := newBlockers()
	// AfterFailure is a guess, since Salt does not show requisites. It runs a step just after those that
	// it needs. Only a failure that Salt saw sets off onfail, so that counts before one that we overruled.
	failedLast, overruledLast := 0, 0
	for _, s := range statesOf(steps) {
		step := w.addStep(s, parent)
		switch {
		case s.blocked():
			step.Status, step.BlockedBy = ci.NotRun, blockers.blocking(s)
			step.Reason = ci.CodeBlocked.Because("%s", s.comment)
			failedLast = cmp.Or(blockers.rootOf(step), failedLast)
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
		blockers.add(step)
	}
	return nil
}

// addStep adds a step with Salt's own verdict, which judging can only make worse.
func (w *walk) addStep(s state, parent int) *ci.Step {
	step := &ci.Step{
		Number: len(w.steps) + 1, Parent: parent, ID: s.id, Function: s.function, SLS: s.sls,
		Status: s.status(w.req.DryRun()), StartMS: w.timeline.since(s.startTime), DurationMS: s.durationMS,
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
			w.setUnverified(step, "salt.parallel_runners does not show what its runners did.")
		}
	default:
		w.masterStep(s, step)
	}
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

// addResult takes in a result. They come in the order of their steps.
func (w *walk) addResult(r ci.Result) {
	if r.ID != "" {
		w.worst[r.ID] = Worst(w.worst[r.ID], r.Minion)
	}
	if w.keep == withResults {
		w.results = append(w.results, r)
	}
}

func (w *walk) setUnverified(step *ci.Step, why string) {
	step.Status, step.Tolerated = ci.Unverified, w.req.Allow.Unverified
	step.Reason = ci.CodeUnverified.Because("%s Check its minions by hand, or set allow.unverified to take Salt's word.", why)
}

func (w *walk) warn(step *ci.Step, what string) {
	w.warnings = append(w.warnings, stepLabel(*step)+", "+what+".")
}

func stepLabel(step ci.Step) string { return fmt.Sprintf("Step %d, %s", step.Number, step.ID) }
