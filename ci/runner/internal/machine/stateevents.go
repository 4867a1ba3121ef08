package machine

import (
	"fmt"
	"maps"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/job"
	"github.com/saltproof/saltproof/saltclient/wire"
)

const (
	// maxProgressMinions is the most minions of one job that are asked for an event for each state.
	maxProgressMinions = 50
	// A minion waits up to eventMS for the master to take each event. That is worth it if the states
	// take slowWorkMS together, and workPerEvent times as long as their events.
	eventMS      = 75
	slowWorkMS   = 5000
	workPerEvent = 5
	maxShownIDs  = 500
	// The check before a job waits for a minion a third of the request's silence, and ends after a tenth of its remaining time.
	checkSilenceDivisor = 3
	checkTimeDivisor    = 10
)

// stateEvents decides whether a stage's jobs ask Salt for an event for each state, and gathers the
// experience by which that is decided next time.
type stateEvents struct {
	work  string // empty if the stage shows no progress
	check *job.EventCheck
	asked bool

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
		if s.asked, done = a.advanceEventCheck(r); !done {
			return false
		}
	}
	kwargs := maps.Clone(a.preparation.call.Kwargs)
	if delete(kwargs, "state_events"); s.asked { // false would override a minion's own setting
		kwargs["state_events"] = true
	}
	s.check, a.preparation.call.Kwargs = nil, kwargs
	return true
}

// advanceEventCheck checks a target once in a run, so that a request around each wave does not wait each time.
func (a *onMinions) advanceEventCheck(r *exchange.Round) (canSend, done bool) {
	s, target := &a.stateEvents, a.preparation.call.Target
	key := fmt.Sprintf("%q", target.List)
	if target.List == nil {
		key = target.Type + ":" + target.Pattern
	}
	if canSend, done = a.sendsEvents[key]; done {
		return canSend, true
	}
	if s.check == nil {
		s.check = &job.EventCheck{
			Headcount: job.Headcount{Target: target, Syndics: a.config.Syndics}, Most: maxProgressMinions,
			Wait: a.plan.Request.SilenceLimit() / checkSilenceDivisor, Until: r.Now.Add(a.plan.State.Deadline.Sub(r.Now) / checkTimeDivisor),
		}
	}
	if canSend, done = s.check.Advance(r); done {
		a.sendsEvents[key] = canSend
	}
	return canSend, done
}

// followProgress shows the progress of a job that was asked for it. A later owner does not know whether it was.
func (a *onMinions) followProgress(r *exchange.Round, send bool) {
	s, expected := &a.stateEvents, len(a.stage.Sent.Expected)
	if s.asked || !send && s.work != "" && expected > 0 && expected <= maxProgressMinions {
		experience := r.ExperienceOf(s.work)
		a.recorder.progress.begin(r, a.stage.Sent.JID, experience.ShownIDs, a.job.Awaits)
	}
}
