package machine

import (
	"cmp"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
)

// scope is what an activity works with: the plan of its stage, and the run's recorder.
type scope struct {
	config      Config
	plan        *plan.Plan
	recorder    *recorder
	fleets      map[string][]string // where they are pinned, the minions of each request, by its field
	sendsEvents map[string]bool     // by target, what its job.EventCheck found
	tryOutcome  *ci.Outcome         // nil unless the plan is a hook's try, of which the run shows only results and warnings
}

// outcome gives the place where the run shows this plan.
func (s scope) outcome() *ci.Outcome { return cmp.Or(s.tryOutcome, s.recorder.outcomeAt(s.plan.Place)) }

// showOutcome puts an outcome in the run, but for its status, which waits for the run's end. It gives the
// outcome's reason masked, since a later owner may not know all the secrets.
func (s scope) showOutcome(o ci.Outcome) *ci.Reason {
	s.recorder.masker.Outcome(&o)
	into := s.outcome()
	into.Minions, into.Summary, into.Steps = o.Minions, o.Summary, o.Steps
	s.showSoon()
	s.warn(o.Warnings)
	return o.Reason
}

// showSoon has the run stored with the next save, if it shows this plan.
func (s scope) showSoon() { s.recorder.pacing.urgent = s.recorder.pacing.urgent || s.tryOutcome == nil }

func (s scope) warn(warnings []string) {
	for _, warning := range warnings {
		if s.tryOutcome != nil {
			warning = "In " + s.plan.Place.Stage + ": " + warning
		}
		s.recorder.warn(s.recorder.outcomeAt(s.plan.Place), warning)
	}
}

// keep records a result of a kind of stage.
func (s scope) keep(kind string, result ci.Result) ci.Minion {
	result.Minion = s.recorder.keep(s.plan.Place.Label(result, kind))
	if result.Step == 0 {
		s.plan.Record(kind, result)
	}
	return result.Minion
}

// tellMinion adds a minion's verdict to the run's progress.
func (s scope) tellMinion(r *exchange.Round, m ci.Minion, done, total int) {
	event := ci.Event{Type: "minion", Name: m.ID, Status: m.Status, Done: done, Total: total}
	if m.Reason != nil {
		event.Message, _, _ = strings.Cut(m.Reason.Message, "\n")
	}
	s.recorder.tell(r, event)
}

// collectNotes takes in the secrets and then the warnings that the round has brought.
func (s scope) collectNotes(r *exchange.Round) {
	if len(r.Secrets) > 0 {
		s.recorder.learn(r)
	}
	s.warn(r.Warnings)
	r.Secrets, r.Warnings = nil, nil
}

func (s scope) showMinions(awaited []string) {
	o := s.outcome()
	o.Minions = s.plan.MinionsSoFar(awaited)
	o.Summary = ci.Summarize(o.Minions)
}

// announce adds a stage to the run's progress, unless it is all that there is. A try's stage is told of as its hook.
func (s scope) announce(r *exchange.Round, stage *checkpoint.Stage, message string) {
	name := stage.Name
	if field := s.plan.Place.Field(); field != "" {
		name = field + ": " + name
	}
	if s.tryOutcome == nil && (len(s.plan.State.Stages) > 1 || name != stage.Name) {
		s.recorder.tell(r, ci.Event{Type: "stage", Name: name, Kind: stage.Kind, Status: stage.Status, Message: message, Total: len(stage.Minions)})
	}
}
