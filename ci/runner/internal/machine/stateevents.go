package machine

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/job"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	// maxProgressMinions is the most minions of one job that are asked for an event for each state.
	maxProgressMinions = 50
	// A minion waits about eventMS for the master to take each event. That is worth it if the states
	// take slowWorkMS together, and workPerEvent times as long as their events.
	eventMS      = 75
	slowWorkMS   = 5000
	workPerEvent = 5
	maxShownIDs  = 500

	// eventFunction sends the events. A minion whose settings hide it ends its job with an error after the first state.
	eventFunction = "event.fire_master"
	// eventFunctionWait is how long the work waits for a minion to say whether it has that. A silent one is taken to be down.
	eventFunctionWait = 10 * time.Second
)

// stateEvents decides whether a stage's jobs ask Salt for an event for each state, and gathers the
// experience by which that is decided next time.
type stateEvents struct {
	work      string // empty if the stage shows no progress
	headcount *job.Headcount
	canSend   *job.Question // has each minion got eventFunction?
	asked     bool

	// What its results have shown.
	results, mostStates int
	longestMS           float64
	streamBroke         bool
	shownIDs            map[string]bool
}

func newStateEvents(in scope, req ci.Request) stateEvents {
	switchedOff := in.config.StateProgress != nil && !*in.config.StateProgress
	if switchedOff || req.Kind != ci.KindState && req.Kind != ci.KindHighstate {
		return stateEvents{}
	}
	// The saltenv is left out, since it may be a new tag each time.
	work := fmt.Sprintf("%q %q %t", in.recorder.run.Caller, req.SLS, req.Test)
	if req.Kind == ci.KindHighstate {
		work += req.Target
	}
	return stateEvents{work: work, shownIDs: map[string]bool{}}
}

// noteResult takes in a masked result.
func (s *stateEvents) noteResult(result ci.Result) {
	states := len(result.States)
	if s.work == "" || states == 0 || s.results >= maxProgressMinions {
		return
	}
	s.results++
	s.mostStates, s.longestMS = max(s.mostStates, states), max(s.longestMS, result.DurationMS)
	for _, state := range result.States {
		if len(s.shownIDs) < maxShownIDs && len(state.ID) <= maxProgressText {
			s.shownIDs[strings.Clone(state.ID)] = true
		}
	}
}

// noteEvent takes a break in the stream for a result that is not UTF-8, which would break it once
// more as a state's event. If it had another cause, that costs only the next job its progress.
func (s *stateEvents) noteEvent(event wire.Event) {
	s.streamBroke = s.streamBroke || event.Kind == wire.Gap
}

// handOver gives the shell the experience of a job that has ended.
func (s *stateEvents) handOver(r *exchange.Round) {
	if s.results == 0 {
		return
	}
	if r.Experiences == nil {
		r.Experiences = map[string]exchange.Experience{}
	}
	slowEnough := s.longestMS >= max(slowWorkMS, float64(s.mostStates*eventMS*workPerEvent))
	r.Experiences[s.work] = exchange.Experience{SkipsProgress: !slowEnough || s.streamBroke, ShownIDs: maps.Clone(s.shownIDs)}
}

// decideStateEvents reports whether it is decided if the next publish, which is a.call, asks for the events.
func (a *onMinions) decideStateEvents(r *exchange.Round) bool {
	s := &a.stateEvents
	// Work that restarts a minion takes its network down, and each event would then wait for a timeout.
	if s.asked = false; s.work == "" || a.mayRestart() {
		return true
	}
	experience := r.ExperienceOf(s.work)
	switchedOn := a.config.StateProgress != nil // and not false, or there would be no work
	if (switchedOn || !experience.SkipsProgress) && !a.recorder.progress.isFull() {
		var done bool
		if s.asked, done = s.advanceChecks(r, a.preparation.call.Target, a.config.Syndics); !done {
			return false
		}
	}
	kwargs := maps.Clone(a.preparation.call.Kwargs)
	if delete(kwargs, "state_events"); s.asked { // false would override a minion's own setting
		kwargs["state_events"] = true
	}
	s.headcount, s.canSend, a.preparation.call.Kwargs = nil, nil, kwargs
	return true
}

// advanceChecks finds out whether a target's minions are few enough, and then whether they can send the events.
func (s *stateEvents) advanceChecks(r *exchange.Round, target exchange.Target, syndics bool) (fit, done bool) {
	if s.headcount == nil {
		s.headcount = &job.Headcount{Target: target, Syndics: syndics}
	}
	if s.canSend == nil {
		if most, known, done := s.headcount.Advance(r); !done || !known || most > maxProgressMinions {
			return false, done
		}
		s.canSend = &job.Question{
			Call: exchange.Call{Target: target, Function: "sys.argspec", Args: []any{eventFunction}}, Wait: eventFunctionWait, NoMarker: true,
		}
	}
	if !s.canSend.Advance(r) {
		return false, false
	}
	for _, answer := range s.canSend.Answers {
		if !answer.Value.Map()[eventFunction].Exists() {
			return false, true
		}
	}
	return len(s.canSend.Answers) > 0, true
}

// followProgress shows the progress of a job that was asked for it. A later owner does not know whether it was.
func (a *onMinions) followProgress(r *exchange.Round, send bool) {
	s, expected := &a.stateEvents, len(a.stage.Sent.Expected)
	if s.asked || !send && s.work != "" && expected > 0 && expected <= maxProgressMinions {
		experience := r.ExperienceOf(s.work)
		a.recorder.progress.begin(r, a.stage.Sent.JID, experience.ShownIDs, a.job.Awaits)
	}
}
