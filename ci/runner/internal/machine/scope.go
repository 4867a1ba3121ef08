package machine

import (
	"cmp"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/plan"
	"github.com/saltproof/saltproof/ci/verdict"
)

// scope is what an activity works with: the plan of its stage, and the run's recorder.
type scope struct {
	config   Config
	plan     *plan.Plan
	recorder *recorder
	fleets   map[string][]string // where they are pinned, the minions of each request, by its field
	unshown  *ci.Outcome         // of a try of a hook, of which the run shows only the results and the warnings
}

// outcome gives the place where the run shows this plan.
func (s scope) outcome() *ci.Outcome { return cmp.Or(s.unshown, s.recorder.outcomeAt(s.plan.Place)) }

// adopt shows an outcome. Its status is the run's only when the whole run ends. It gives the
// outcome's reason masked, since a later owner may not know all the secrets.
func (s scope) adopt(o ci.Outcome) *ci.Reason {
	s.recorder.masker.Outcome(&o)
	into := s.outcome()
	into.Minions, into.Summary, into.Steps = o.Minions, o.Summary, o.Steps
	s.showSoon()
	s.warn(o.Warnings)
	return o.Reason
}

// showSoon has the run stored with the next save, if it shows this plan.
func (s scope) showSoon() { s.recorder.pacing.urgent = s.recorder.pacing.urgent || s.unshown == nil }

func (s scope) warn(warnings []string) {
	for _, warning := range warnings {
		if s.unshown != nil {
			warning = "In " + s.plan.Place.Stage + ": " + warning
		}
		s.recorder.warn(s.recorder.outcomeAt(s.plan.Place), warning)
	}
}

// keep records a result of a kind of stage.
func (s scope) keep(kind string, result ci.Result) ci.Minion {
	result.Minion = s.recorder.keep(s.plan.Place.Mark(result, kind))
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

// patience is how long to wait for a Salt that cannot be reached. A run that is half done waits longer.
func (s scope) patience() time.Duration {
	if s.plan.Place != (plan.Place{}) || s.plan.ChangeSent() {
		return s.config.UncertainWait
	}
	return min(exchange.BriefPatience, s.config.UncertainWait)
}

// halt says why the plan must end now, while no job of it is being followed.
func (s scope) halt(r *exchange.Round, cancel *ci.Cancel) *plan.Halt {
	return s.plan.Halt(r.Reached(s.plan.Deadline(false)), cancel)
}

// endIfHalted ends a stage between publishes, if the plan must end.
func (s scope) endIfHalted(r *exchange.Round, stage *checkpoint.Stage, cancel *ci.Cancel) bool {
	h := s.halt(r, cancel)
	if h == nil {
		return false
	}
	then := "None of the work was sent to Salt."
	if s.plan.WorkSent() {
		then = "No more work was sent to Salt."
	}
	stage.Status, stage.Reason = h.Status, h.Because(then)
	return true
}

// recordJID makes a jid for a stage's next publish, and has it stored. Whoever finds it there never
// sends the work, so this owner has the only chance to.
func recordJID(r *exchange.Round, stage *checkpoint.Stage, to []string) {
	stage.Sent, r.Commit = &checkpoint.Publish{JID: r.NewJID(), At: r.Now, To: to}, true
}

// endUnsent ends a stage whose publish is certain not to have reached Salt.
func (s scope) endUnsent(r *exchange.Round, stage *checkpoint.Stage, cancel *ci.Cancel, why *ci.Reason) {
	if stage.BusyUntil.IsZero() { // or an earlier publish of the stage did reach Salt
		stage.Sent = nil
	}
	if !s.endIfHalted(r, stage, cancel) {
		stage.Status, stage.Reason = ci.Error, why
	}
}

func unfinishedResult(id string, code ci.Code) ci.Result {
	return verdict.Absent(id, code.Because("It had not returned when the run ended, and may still be working. Its state is unknown."))
}

// announce adds a stage to the run's progress, unless it is all that there is. A try's stage is told of as its hook.
func (s scope) announce(r *exchange.Round, stage *checkpoint.Stage, message string) {
	name := stage.Name
	if field := s.plan.Place.Field(); field != "" {
		name = field + ": " + name
	}
	if s.unshown == nil && (len(s.plan.State.Stages) > 1 || name != stage.Name) {
		s.recorder.tell(r, ci.Event{Type: "stage", Name: name, Kind: stage.Kind, Status: stage.Status, Message: message, Total: len(stage.Minions)})
	}
}
