package summary

import (
	"cmp"
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// fewStages is the most stages that get a line each.
const fewStages = 12

// neverBegan reports whether a rollout has not reached its first wave.
func (p *Part) neverBegan() bool {
	return len(p.Stages) > 0 && !slices.ContainsFunc(p.Stages, func(s ci.Stage) bool {
		return s.Kind != ci.StageRequireUp && s.Kind != ci.StageRefresh && s.Kind != ci.StageFiles && s.Status != ci.NotRun && s.Status != ci.Pending
	})
}

// OnlyChecksFiles reports whether the run is a single job, with no stages around it but those of expect.files.
func (p *Part) OnlyChecksFiles() bool {
	return len(p.Stages) == 3 && p.Stages[0].Kind == ci.StageFiles && p.Stages[2].Kind == ci.StageFilesAfter
}

// stoppedAt says where a rollout ended, if that was before its last stage.
func (p *Part) stoppedAt() string {
	reached := len(p.Stages)
	for reached > 0 && (p.Stages[reached-1].Status == ci.NotRun || p.Stages[reached-1].Status == ci.Pending) {
		reached--
	}
	failed := slices.IndexFunc(p.Stages[:reached], func(s ci.Stage) bool { return s.Status != ci.Passed && s.Status != ci.NotRun })
	switch {
	case reached == len(p.Stages), p.OnlyChecksFiles():
		return ""
	case failed >= 0:
		return "The rollout stopped at " + p.Stages[failed].Name + "."
	}
	return "The rollout stopped before " + p.Stages[reached].Name + "."
}

// FoldedStages gives the stages, with a long rollout's like waves as one.
func (p *Part) FoldedStages() (folded []ci.Stage) {
	if len(p.Stages) <= fewStages {
		return p.Stages
	}
	var first string // the wave with which the last line starts, if more may join it
	canaryIsNext := p.Request.Canary != ci.Amount{}
	for _, s := range wholeWaves(p.Stages) {
		switch last := len(folded) - 1; {
		case s.Kind != "":
			first = ""
		case canaryIsNext:
			canaryIsNext = false
		case first != "" && folded[last].Status == s.Status:
			folded[last].Name, folded[last].Minions = first+" to "+s.Name, folded[last].Minions+s.Minions
			continue
		default:
			first = s.Name
		}
		folded = append(folded, s)
	}
	return folded
}

// wholeWaves leaves out the stages around each wave in which they all went as the work did, or were not needed.
func wholeWaves(stages []ci.Stage) (shown []ci.Stage) {
	work := map[string]ci.Status{}
	for _, s := range stages {
		if s.Wave == "" {
			work[s.Name] = s.Status
		}
	}
	uneven := map[string]bool{}
	for _, s := range stages {
		status := work[cmp.Or(s.Wave, s.Name)]
		uneven[s.Wave] = uneven[s.Wave] || s.Status != status && (status != ci.Passed || s.Status != ci.NotRun)
	}
	return slices.DeleteFunc(slices.Clone(stages), func(s ci.Stage) bool { return s.Wave != "" && !uneven[s.Wave] })
}
