package plan

import (
	"maps"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
)

// Record notes the verdict on a minion in a kind of stage.
func (p *Plan) Record(kind string, result ci.Result) {
	m := result.Minion
	if kind == Work {
		p.restarts[m.ID] = result.RestartDue
	}
	if p.minions[kind] == nil {
		p.minions[kind], p.pending[kind] = map[string]ci.Minion{}, map[string]bool{}
	}
	p.minions[kind][m.ID] = m
	p.margin.spend(m)
	if m.Status == ci.Pending {
		p.pending[kind][m.ID] = true
	} else {
		delete(p.pending[kind], m.ID)
	}
}

// RecordedPending gives, sorted, the minions that are recorded as Pending in a kind of stage.
func (p *Plan) RecordedPending(kind string) []string {
	return slices.Sorted(maps.Keys(p.pending[kind]))
}

// Recorded gives the verdicts in a kind of stage, by id. The caller must not change them.
func (p *Plan) Recorded(kind string) map[string]ci.Minion { return p.minions[kind] }

// aroundTheWork are the other kinds of stage that judge the plan's minions, in running order.
var aroundTheWork = []string{
	ci.StageRequireUp, ci.StageRefresh, ci.StageBeforeWave, ci.StageRestart, ci.StageAfterWave, ci.StageStillUp, ci.StageIdempotent, ci.StageUpAtEnd,
}

// lostInRestart reports whether a minion gave no return, and await_restart may yet prove its work.
func (p *Plan) lostInRestart(id string) bool {
	return p.restarts[id] && p.minions[Work][id].Status == ci.NoReturn
}

// minion gives a minion as it stands. One that fell out in a stage around the work shows that.
func (p *Plan) minion(id string) ci.Minion {
	m, recorded := p.minions[Work][id]
	if !recorded || p.lostInRestart(id) && p.State.Status == "" {
		m = ci.Minion{ID: id, Status: ci.Pending}
	}
	for _, kind := range aroundTheWork {
		if other := p.minions[kind][id]; other.Status == ci.Failed || other.Status == ci.NoReturn {
			other.Counts = m.Counts
			m = other
		}
	}
	return m
}

// Minions gives, sorted, the fleet, whoever else has a result, and those that a job awaits.
func (p *Plan) Minions(awaited []string) []ci.Minion {
	ids := p.ids(awaited)
	minions := make([]ci.Minion, len(ids))
	for i, id := range ids {
		minions[i] = p.minion(id)
	}
	return minions
}

// MinionsSoFar is Minions for a plan that is under way, with those marked that allow lets through so far.
func (p *Plan) MinionsSoFar(awaited []string) []ci.Minion {
	minions, rules := p.Minions(awaited), p.Request
	if p.next < len(p.State.Stages) {
		rules = p.rulesOf(p.State.Stages[p.next])
	}
	verdict.MarkTolerated(rules, minions)
	return minions
}

func (p *Plan) ids(awaited []string) []string {
	return append([]string{}, sorted(slices.AppendSeq(slices.Concat(p.State.Fleet, awaited), maps.Keys(p.minions[Work])))...)
}

// MinionsWhere gives the ids of those of a run's minions that fit, once they are assessed. It never gives nil.
func MinionsWhere(minions []ci.Minion, fits func(ci.Minion) bool) []string {
	ids := []string{}
	for _, m := range minions {
		if fits(m.Assessed()) {
			ids = append(ids, m.ID)
		}
	}
	return ids
}
