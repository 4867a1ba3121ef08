package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
)

// A hook is a before_wave or an after_wave. Its stage holds a plan of its own for each try.

func (p *Plan) hook(kind string) ci.Request { return **p.Request.Field(kind) }

// HookTakesMinions reports whether a kind of hook runs on the wave's minions. Its verdict on each is
// then this plan's, and allow applies to it. Any other hook passes or fails as a whole.
func (p *Plan) HookTakesMinions(kind string) bool { return p.hook(kind).TakesMinions() }

// BeginTry gives a hook's stage a new try, in place of the last.
func (p *Plan) BeginTry(s *checkpoint.Stage, now time.Time) {
	hook := p.hook(s.Kind)
	if s.Try == nil {
		s.Until = now.Add(time.Duration(hook.RetryFor))
	} else {
		s.Retries++
	}
	s.Try = &checkpoint.Plan{Deadline: exchange.Sooner(p.State.Deadline, now.Add(hook.TimeLimit()))}
}

// Try gives the plan of a hook's latest try.
func (p *Plan) Try(s *checkpoint.Stage, now time.Time) *Plan {
	hook := inheritWaits(p.hook(s.Kind), p.Request)
	hook.OnTimeout = cmp.Or(hook.OnTimeout, p.Request.OnTimeout)
	try := New(hook, Place{Stage: s.Kind, Wave: s.Wave}, s.Try, now)
	if !p.hasOwnTimeout(s) {
		try.timeoutText = p.timeoutText
	}
	return try
}

func (p *Plan) hasOwnTimeout(s *checkpoint.Stage) bool {
	return s.Try.Deadline.Before(p.State.Deadline)
}

// NotPassed gives the minions of a stage that have not passed it.
func (p *Plan) NotPassed(s *checkpoint.Stage) []string {
	return only(s.Minions, func(id string) bool { return !p.passed(s.Kind, id) })
}

// EndTry notes what a try that has ended with these minions may have left behind.
func (p *Plan) EndTry(s *checkpoint.Stage, minions []ci.Minion) {
	// A minion runs one state run at a time, so an earlier try is over where this one ran states.
	over := MinionsWhere(minions, func(m ci.Minion) bool { return m.Status == ci.Passed || m.Counts.States > 0 })
	s.Working = sorted(append(without(s.Working, over), MinionsWhere(minions, mayBeWorking)...))

	hook, reached := p.hook(s.Kind), MinionsWhere(minions, func(m ci.Minion) bool { return m.Effect != ci.EffectUntouched })
	switch {
	case s.Kind != ci.StageBeforeWave || hook.DryRun() || !slices.ContainsFunc(s.Try.Stages, sentWork): // it has drained nothing
	case hook.TakesMinions():
		s.Drained = sorted(append(s.Drained, reached...))
	case len(reached) > 0 || len(minions) == 0 || !hook.Kind.Targeted():
		s.Drained = s.Minions
	}
}

// TriesAgain reports whether another try follows the one that has ended. None follows one that timed
// out, which may still be running.
func TriesAgain(s *checkpoint.Stage, now time.Time) bool {
	return s.Try.Status == ci.Failed && now.Before(s.Until)
}

// tryFailed reports whether a try that has ended counts as a failure of the hook. That includes its own
// timeout on minions. Any other error or cancel is the run's: work on the master could yet reach any minion.
func (p *Plan) tryFailed(s *checkpoint.Stage) bool {
	timedOut := s.Try.Status == ci.Error && s.Try.Reason.Code == ci.CodeTimeout
	sentToMinions := p.hook(s.Kind).Kind.Targeted() && slices.ContainsFunc(s.Try.Stages, sentWork)
	return s.Try.Status == ci.Failed || timedOut && p.hasOwnTimeout(s) && sentToMinions
}

// EndHook gives a hook's stage the outcome of its last try, or leaves it to be weighed by its minions.
func (p *Plan) EndHook(s *checkpoint.Stage) {
	switch failed := p.tryFailed(s); {
	case !failed && s.Try.Status != ci.Passed:
		s.Status, s.Reason = s.Try.Status, prefixReason(s.Try.Reason, s.Try.Reason.Code, "In the %s of %s:", s.Kind, s.Wave)
	case p.HookTakesMinions(s.Kind): // Finish weighs it
	case failed:
		s.Status, s.Reason = ci.Failed, hookFailed(s, s.Try.Reason)
	default:
		s.Status = ci.Passed
	}
}

func hookFailed(s *checkpoint.Stage, why *ci.Reason) *ci.Reason {
	code := ci.CodeBeforeWaveFailed
	if s.Kind == ci.StageAfterWave {
		code = ci.CodeAfterWaveFailed
	}
	if s.Retries > 0 {
		return prefixReason(why, code, "The %s of %s did not pass in %d tries.", s.Kind, s.Wave, s.Retries+1)
	}
	return prefixReason(why, code, "The %s of %s did not pass.", s.Kind, s.Wave)
}
