package runner

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// The master skips a git remote that it is fetching just then, and reports that as a failure.
const (
	refreshTries = 3
	refreshPause = time.Second
)

// awaitWave sits out batch_wait, which a later owner counts from the same moment.
func (p *plan) awaitWave(ctx context.Context, s *stage, before []*stage) {
	n := len(before)
	if n == 0 || s.Kind != work || before[n-1].Kind != work || len(s.Minions) == 0 {
		return
	}
	if left := time.Until(before[n-1].EndedAt.Add(time.Duration(p.req.BatchWait))); left > 0 {
		p.announce(s, "waiting "+left.Round(time.Second).String())
		p.pause(ctx, left)
	}
}

// perform takes a running stage to a final status. It is Passed if the plan may go on.
func (p *plan) perform(ctx context.Context, s *stage) error {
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
	if s.prepares() {
		p.halted(s) // whatever was stopped, it was not the work
	}
	if s.Status == ci.Running {
		p.weigh(s)
	}
	if s.Minions == nil { // Salt chose them
		s.Minions = slices.Sorted(maps.Keys(p.minions[s.Kind]))
	}
	s.EndedAt = time.Now()
	p.announce(s, "")
	return nil
}

// prepares reports whether the stage comes before the work.
func (s *stage) prepares() bool { return s.Kind == ci.StageRequireUp || s.Kind == ci.StageRefresh }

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

func (p *plan) announce(s *stage, message string) {
	if name := s.Name; len(p.Stages) > 1 || p.Finally {
		if p.Finally {
			name = "finally: " + name
		}
		p.x.tell(ci.Event{Type: "stage", Name: name, Status: s.Status, Message: message, Total: len(s.Minions)})
	}
}

// weigh judges a stage whose minions are all accounted for.
func (p *plan) weigh(s *stage) {
	rules := p.req
	if s.prepares() {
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
// change no minion, so they may be repeated.
func (p *plan) refresh(ctx context.Context, s *stage) error {
	if s.Sent == nil {
		if err := p.x.save(ctx); err != nil {
			return err
		}
		p.update(ctx, s, "fileserver.update")
		p.update(ctx, s, "git_pillar.update")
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

// update leaves the stage Running if the runner succeeds.
func (p *plan) update(ctx context.Context, s *stage, runner string) {
	for try := 1; s.Status == ci.Running && !p.halted(s); try++ {
		var ret wire.Return
		err := p.x.patiently(ctx, p.patience(), func() (err error) {
			ret, err = p.x.salt.Run(ctx, runner, nil)
			return err
		})
		switch why := refreshFailure(runner, ret); {
		case err != nil:
			s.Status, s.Reason = ci.Error, reasonOf(err)
		case why == "":
			return
		case try == refreshTries:
			s.Status, s.Reason = ci.Failed, ci.CodeRefreshFailed.Because("Nothing was changed, as the master could not be refreshed. %s", why)
		default:
			p.pause(ctx, refreshPause)
		}
	}
}

// refreshFailure reads either runner's return. For each remote, git_pillar.update gives true, null
// for "nothing new" (whatever its manual says), or false for a failed fetch, and calls it all a success.
func refreshFailure(runner string, ret wire.Return) string {
	if strings.Contains(ret.Value.Str, "No git_pillar remotes are configured") {
		return ""
	}
	if o, _ := verdict.Runner(ci.Request{Function: runner}, ret); !o.Passed {
		return o.Reason.Message
	}
	remotes := ret.Value.Map()
	for _, remote := range slices.Sorted(maps.Keys(remotes)) {
		if remotes[remote].Raw == "false" {
			return runner + " could not fetch " + remote + ": see the master's log."
		}
	}
	return ""
}
