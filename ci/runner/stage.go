package runner

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// perform takes a stage to a final status. It is Passed if the plan may go on.
func (p *plan) perform(ctx context.Context, s *stage, before []*stage) error {
	if s.Status == ci.Pending {
		if n := len(before); n > 0 && s.Kind == work && before[n-1].Kind == work {
			p.pause(ctx, time.Until(before[n-1].EndedAt.Add(time.Duration(p.req.BatchWait))))
		}
		if len(before) == 0 && p.Fleet != nil {
			if o := verdict.Hoped(p.req, p.fleet()); !o.Passed { // the fleet itself is not what was expected
				s.Status, s.Reason = o.Status, o.Reason
				return nil
			}
		}
		p.choose(s)
		s.Status = ci.Running
		p.announce(s)
	}
	var err error
	switch {
	case s.Kind == ci.StageRefresh:
		err = p.refresh(ctx, s)
	case p.req.Kind == ci.KindJob:
		err = p.foreign(ctx, s)
	case p.onMaster(s):
		err = p.runOnMaster(ctx, s)
	default:
		err = p.runOnMinions(ctx, s)
	}
	if err != nil || ctx.Err() != nil {
		return context.Canceled
	}
	if s.Status == ci.Running {
		p.weigh(s)
	}
	s.EndedAt = time.Now()
	p.announce(s)
	return nil
}

func (p *plan) onMaster(s *stage) bool {
	return p.req.Kind == ci.KindOrchestration || p.req.Kind == ci.KindRunner || s.Sent != nil && s.Sent.RunnerJID != ""
}

// choose leaves out of a stage the minions that fell out before it.
func (p *plan) choose(s *stage) {
	if s.Kind == ci.StageIdempotent {
		s.Minions = []string{}
		for _, m := range p.fleet() {
			if m.Status == ci.Passed {
				s.Minions = append(s.Minions, m.ID)
			}
		}
	} else if s.Minions != nil {
		now := ci.Outcome{Minions: p.fleet()}
		s.Minions = slices.DeleteFunc(slices.Clone(s.Minions), func(id string) bool {
			m, _ := now.Minion(id)
			return m.Status != ci.Pending
		})
	}
}

func (p *plan) announce(s *stage) {
	if name := s.Name; len(p.Stages) > 1 || p.Finally {
		if p.Finally {
			name = "finally: " + name
		}
		p.x.tell(ci.Event{Type: "stage", Name: name, Status: s.Status, Total: len(s.Minions)})
	}
}

// weigh judges a stage whose minions are all accounted for.
func (p *plan) weigh(s *stage) {
	rules := p.req
	if s.Kind == ci.StageRequireUp || s.Kind == ci.StageRefresh {
		rules.Allow.Failures = ci.Amount{} // only allow.missing excuses a minion from these
	}
	o := verdict.Hoped(rules, p.fleet())
	s.Status, s.Reason = o.Status, o.Reason
	switch waves := slices.ContainsFunc(p.Stages, func(next *stage) bool { return next.Kind == work && next.Status == ci.Pending }); {
	case o.Status != ci.Failed:
	case s.Kind == ci.StageRequireUp:
		s.Reason = ci.CodeMinionsDown.Because("Nothing was changed, as not every minion is up. %s", o.Reason.Message)
	case s.Kind == ci.StageRefresh:
		s.Reason = ci.CodeRefreshFailed.Because("Nothing was changed, as the pillar was not refreshed everywhere. %s", o.Reason.Message)
	case s.Kind == ci.StageIdempotent:
		s.Reason = ci.CodeNotIdempotent.Because("The states applied, but a dry run afterwards did not come out clean. %s", o.Reason.Message)
	case waves:
		s.Reason = ci.CodeRolloutStopped.Because("The rollout stopped after %s. %s", s.Name, o.Reason.Message)
	}
}

// refresh updates the master's files and git pillar, then the minions' pillar. The first two
// change no minion, so a later owner may repeat them.
func (p *plan) refresh(ctx context.Context, s *stage) error {
	for _, runner := range []string{"fileserver.update", "git_pillar.update"} {
		if s.Sent != nil || p.halted(s) {
			break
		}
		var ret wire.Return
		err := p.x.patiently(ctx, p.patience(), func() (err error) {
			ret, err = p.x.salt.Run(ctx, runner, nil)
			return err
		})
		if err != nil {
			s.Status, s.Reason = ci.Error, reasonOf(err)
			return nil
		}
		if why := refreshFailure(runner, ret); why != "" {
			s.Status, s.Reason = ci.Failed, ci.CodeRefreshFailed.Because("Nothing was changed, as the master could not be refreshed. %s", why)
			return nil
		}
	}
	switch {
	case s.Status != ci.Running:
	case p.req.Kind.Targeted():
		return p.runOnMinions(ctx, s)
	default:
		s.Status = ci.Passed
	}
	return nil
}

func refreshFailure(runner string, ret wire.Return) string {
	if strings.Contains(ret.Value.Str, "No git_pillar remotes are configured") {
		return ""
	}
	if o, _ := verdict.Runner(ci.Request{Function: runner}, ret); !o.Passed {
		return o.Reason.Message
	}
	for remote, fetched := range ret.Value.Map() { // null is "nothing new"
		if fetched.Raw == "false" {
			return runner + " could not fetch " + remote + ": see the master's log."
		}
	}
	return ""
}
