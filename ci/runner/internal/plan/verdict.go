package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/verdict"
)

// Finish closes a stage whose activity is over. If the activity left it Running, its minions are
// all accounted for, and it is Passed if the plan may go on.
func (p *Plan) Finish(s *checkpoint.Stage, now time.Time) {
	if s.Status == ci.Running {
		s.Status, s.Reason = p.weigh(s)
	}
	if s.Minions == nil { // Salt chose them
		s.Minions = slices.Sorted(maps.Keys(p.minions[s.Kind]))
	}
	s.EndedAt = now
}

// weigh says whether the plan could still pass after a stage, and why not.
func (p *Plan) weigh(s *checkpoint.Stage) (ci.Status, *ci.Reason) {
	if s.Kind == Work && p.margin > 0 {
		return ci.Passed, nil
	}
	// A stage around a wave passes if its own minions did, whatever failed before it.
	if s.Wave != "" && len(p.NotPassed(s)) == 0 {
		return ci.Passed, nil
	}
	rules := p.rulesOf(s)
	o := verdict.Hoped(rules, p.Minions(nil))
	p.margin = 0
	if s.Kind == Work {
		p.margin = marginOf(rules, o)
	}
	wavesLeft := slices.ContainsFunc(p.State.Stages, func(next *checkpoint.Stage) bool { return next.Kind == Work && next.Status == ci.Pending })
	switch {
	case o.Status != ci.Failed:
	case s.Kind == ci.StageRequireUp:
		o.Reason = prefixReason(o.Reason, ci.CodeMinionsDown, "Nothing was changed, as not every minion is up.")
	case s.Kind == ci.StageRefresh:
		o.Reason = prefixReason(o.Reason, ci.CodeRefreshFailed, "Nothing was changed, as the pillar was not refreshed everywhere.")
	case s.Kind == ci.StageIdempotent:
		o.Reason = prefixReason(o.Reason, ci.CodeNotIdempotent, "The states applied, but a dry run afterwards did not come out clean.")
	case s.Kind == ci.StageStillUp || s.Kind == ci.StageUpAtEnd:
		o.Reason = prefixReason(o.Reason, ci.CodeMinionsDown, "Not every minion still answers after the work.")
	case IsHook(s.Kind):
		o.Reason = hookFailed(s, o.Reason)
	case s.Kind == ci.StageRestart && slices.ContainsFunc(s.Minions, p.isNotBack):
		o.Reason = prefixReason(o.Reason, ci.CodeNotBack, "Not every minion came back after %s.", s.Wave)
	case wavesLeft:
		o.Reason = prefixReason(o.Reason, ci.CodeRolloutStopped, "The rollout stopped after %s.", waveOf(s))
	}
	return o.Status, o.Reason
}

// rulesOf gives the request by which the minions are weighed in a stage.
func (p *Plan) rulesOf(s *checkpoint.Stage) ci.Request {
	rules := p.Request
	if Prepares(s) {
		rules.Allow.Failures = ci.Amount{} // only allow.missing excuses a minion from these
	}
	return rules
}

// prefixReason gives a reason another code, and puts words before its message.
func prefixReason(why *ci.Reason, code ci.Code, format string, args ...any) *ci.Reason {
	return &ci.Reason{Code: code, Message: fmt.Sprintf(format, args...) + " " + why.Message, SumsUp: why.SumsUp}
}

func (p *Plan) passed(kind, id string) bool { return p.minions[kind][id].Status == ci.Passed }

func (p *Plan) isNotBack(id string) bool {
	why := p.minions[ci.StageRestart][id].Reason
	return why != nil && why.Code == ci.CodeNotBack
}

// Conclude gives the plan its verdict once no stage is left to run. Stages can only make that
// worse than the minions alone would. It gives the outcome, and a result for each minion that has
// none. The outcome is nil for work on the master, whose stage has given its own.
func (p *Plan) Conclude() (outcome *ci.Outcome, added []ci.Result) {
	onMaster := false
	for _, s := range p.State.Stages {
		if !s.Status.Finished() {
			s.Status = ci.NotRun
		}
		onMaster = onMaster || s.Kind == Work && p.OnMaster(s)
	}
	if onMaster {
		if p.State.Status == "" { // Next has found every stage passed
			p.End(ci.Passed, nil)
		}
		return nil, nil
	}
	minions := p.Minions(nil)
	known := ci.Outcome{Minions: minions}
	for i, m := range minions {
		if m.Status == ci.Pending {
			minions[i] = ci.Minion{ID: m.ID, Status: ci.NotRun, Reason: ci.CodeBlocked.Because("The run ended before its turn. Nothing was changed there.")}
			added = append(added, ci.Result{Minion: minions[i]})
		}
	}
	p.assess(minions)
	o := verdict.Fleet(p.finalRules(), minions)
	for _, m := range o.Minions {
		if _, found := known.Minion(m.ID); !found {
			added = append(added, ci.Result{Minion: m})
		}
	}
	if p.State.Status == "" {
		p.End(o.Status, o.Reason)
	}
	return &o, added
}

func (p *Plan) finalRules() ci.Request {
	rules := p.Request
	switch {
	case p.State.Status == "" || p.WorkSent():
	case p.State.Fleet == nil:
		rules = ci.Request{} // nobody was asked, so nobody is missing
	default:
		rules.Allow.Failures = ci.Amount{} // it is for failures of the work
	}
	return rules
}

// Verdict gives a run's status from its work's and from its finally's, which is nil if it did not run.
func Verdict(work, finally *Plan) (ci.Status, *ci.Reason) {
	if finally != nil && work.State.Status == ci.Passed && finally.State.Status != ci.Passed {
		return ci.Failed, ci.CodeFinallyFailed.Because("The work passed, but finally did not. %s", finally.State.Reason.Message)
	}
	return work.State.Status, work.State.Reason
}

// RetryRules gives the rules by which a retry's own minions are judged, so that those which passed
// earlier count towards expect and towards the base of allow.failures.
func RetryRules(req ci.Request, fleet, passed []string) ci.Request {
	req.Target, req.TargetType, req.Subset = "", "", ci.Amount{}
	req.Allow.Failures = ci.Amount{N: req.Allow.Failures.Of(len(fleet) + len(passed))}
	req.Expect.MinMinions = max(0, req.Expect.MinMinions-len(passed))
	req.Expect.Minions = without(req.Expect.Minions, passed)
	return req
}
