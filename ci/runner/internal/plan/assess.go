package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// assess says of each minion where the plan has left it, once that has ended. One whose work passed
// fails if the stages that close its wave did not, so that a retry takes it in.
func (p *Plan) assess(minions []ci.Minion) {
	drained, working := p.leftByHooks()
	unchecked, filesUnproved := p.unchecked()
	for i := range minions {
		m := &minions[i]
		work, sent := p.minions[Work][m.ID]
		if !sent || !work.Status.Finished() {
			work.Status = ci.NotRun
		}
		work = work.Assessed()
		m.Effect, m.MayBeWorking = work.Effect, work.MayBeWorking || working[m.ID]
		m.Drained = drained[m.ID] && (work.Status != ci.Passed || unchecked[m.ID] != "")
		if filesUnproved[m.ID] && m.Effect == ci.EffectApplied { // what it applied may be other code
			m.Effect, unchecked[m.ID] = ci.EffectPartial, cmp.Or(unchecked[m.ID], ci.StageFilesAfter)
		}
		if m.Status == ci.Passed && unchecked[m.ID] != "" {
			m.Status, m.Reason = ci.Failed, ci.CodeNotChecked.Because("The work passed there, but %s has not passed for its wave.", unchecked[m.ID])
		}
	}
}

func (p *Plan) leftByHooks() (drained, working map[string]bool) {
	drained, working = map[string]bool{}, map[string]bool{}
	for _, s := range p.State.Stages {
		for _, id := range s.Drained {
			drained[id] = true
		}
		for _, id := range s.Working {
			working[id] = true
		}
	}
	return drained, working
}

func mayBeWorking(m ci.Minion) bool { return m.MayBeWorking }

// Working gives, sorted, those of the plan's minions and of its hooks' that may still be working.
func (p *Plan) Working(minions []ci.Minion) []string {
	_, inHooks := p.leftByHooks()
	return sorted(slices.AppendSeq(MinionsWhere(minions, mayBeWorking), maps.Keys(inHooks)))
}

// unchecked gives for each minion a kind of stage that was to close its wave and has not passed for it,
// and apart from those the minions after whose wave the files were not proved.
func (p *Plan) unchecked() (unchecked map[string]string, filesUnproved map[string]bool) {
	unchecked, filesUnproved = map[string]string{}, map[string]bool{}
	var wave []string
	for _, s := range p.State.Stages {
		var open []string
		switch {
		case s.Kind == Work:
			wave = s.Minions
		case !closesWave(s):
		case s.Kind == ci.StageFilesAfter:
			for _, id := range wave {
				filesUnproved[id] = s.Status != ci.Passed
			}
		case s.Kind == ci.StageRestart:
			open = only(wave, func(id string) bool { return p.restarts[id] && !p.passed(s.Kind, id) })
		case p.HookTakesMinions(s.Kind):
			open = only(wave, func(id string) bool { return !p.passed(s.Kind, id) })
		case s.Status == ci.Passed:
			open = without(wave, s.Minions)
		default:
			open = wave
		}
		for _, id := range open {
			unchecked[id] = s.Kind
		}
	}
	return unchecked, filesUnproved
}
