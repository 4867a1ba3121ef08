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
	// A minion waits for the master to take each event. That is worth it for up to fewStates, and for
	// more only if they take slowStateMS on average.
	fewStates   = 25
	slowStateMS = 1000
	maxShownIDs = 500
)

// stateEvents decides whether a stage's jobs ask Salt for an event for each state, and gathers the
// experience by which that is decided next time.
type stateEvents struct {
	work      string // empty if the stage shows no progress
	highstate bool
	headcount *job.Headcount
	asked     bool

	seen    exchange.Experience
	results int
}

func newStateEvents(in scope, req ci.Request) stateEvents {
	if in.config.NoStateProgress || req.Kind != ci.KindState && req.Kind != ci.KindHighstate {
		return stateEvents{}
	}
	s := stateEvents{
		work:      fmt.Sprintf("%q %q %q %t", in.recorder.run.Caller, req.Saltenv, req.SLS, req.Test),
		highstate: req.Kind == ci.KindHighstate, seen: exchange.Experience{ShownIDs: map[string]bool{}},
	}
	if s.highstate {
		s.work += req.Target
	}
	return s
}

// noteResult takes in a masked result.
func (s *stateEvents) noteResult(result ci.Result) {
	states := len(result.States)
	if s.work == "" || states == 0 || s.results >= maxProgressMinions {
		return
	}
	s.results++
	s.seen.Costly = s.seen.Costly || states > fewStates && result.DurationMS < float64(states*slowStateMS)
	for _, state := range result.States {
		if len(s.seen.ShownIDs) < maxShownIDs && len(state.ID) <= maxProgressText {
			s.seen.ShownIDs[strings.Clone(state.ID)] = true
		}
	}
}

// noteEvent takes a break in the stream for a result that is not UTF-8, which would break it once
// more as a state's event. If it had another cause, that costs only the next job its progress.
func (s *stateEvents) noteEvent(event wire.Event) {
	s.seen.Costly = s.seen.Costly || event.Kind == wire.Gap
}

// handOver gives the shell the experience of a job that has ended.
func (s *stateEvents) handOver(r *exchange.Round) {
	if s.results == 0 {
		return
	}
	if r.Experiences == nil {
		r.Experiences = map[string]exchange.Experience{}
	}
	r.Experiences[s.work] = exchange.Experience{Costly: s.seen.Costly, ShownIDs: maps.Clone(s.seen.ShownIDs)}
}

// decideStateEvents reports whether it is decided if the next publish, which is a.call, asks for the events.
func (a *onMinions) decideStateEvents(r *exchange.Round) bool {
	s := &a.stateEvents
	// Work that restarts a minion takes its network down, and each event would then wait for a timeout.
	if s.asked = false; s.work == "" || a.mayRestart() {
		return true
	}
	experience, found := r.ExperienceOf(s.work)
	if !experience.Costly && (found || !s.highstate) && !a.recorder.progress.isFull() { // a highstate is mostly hundreds of quick states
		if s.headcount == nil {
			s.headcount = &job.Headcount{Target: a.preparation.call.Target, Syndics: a.config.Syndics}
		}
		most, known, done := s.headcount.Advance(r)
		if !done {
			return false
		}
		s.asked = known && most <= maxProgressMinions
	}
	kwargs := maps.Clone(a.preparation.call.Kwargs)
	if delete(kwargs, "state_events"); s.asked { // false would override a minion's own setting
		kwargs["state_events"] = true
	}
	s.headcount, a.preparation.call.Kwargs = nil, kwargs
	return true
}

// followProgress shows the progress of a job that was asked for it. A later owner does not know whether it was.
func (a *onMinions) followProgress(r *exchange.Round, send bool) {
	s, expected := &a.stateEvents, len(a.stage.Sent.Expected)
	if s.asked || !send && s.work != "" && expected > 0 && expected <= maxProgressMinions {
		experience, _ := r.ExperienceOf(s.work)
		a.recorder.progress.begin(r, a.stage.Sent.JID, experience.ShownIDs, a.job.Awaits)
	}
}
