package summary

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/internal/statetext"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/fit"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

func (p *Part) needsDetail(r ci.Result) bool {
	return IsFailure(r.Minion) && !p.causesOf(r).omits(r) || p.showsChanges(r) || p.showsReturn(r)
}

func (p *Part) showsChanges(r ci.Result) bool {
	return r.Stage == "" && r.Counts.Changed > 0 &&
		(p.Request.DryRun() || r.Status == ci.Passed && len(p.Minions) <= SmallFleet && len(p.Steps) == 0)
}

func (p *Part) showsReturn(r ci.Result) bool {
	return r.Stage == "" && r.Status == ci.Passed && r.Counts.States == 0 && !describe.HasTimeline(p.Outcome, p.Request)
}

func (p *Part) add(r ci.Result) {
	if !p.Status.Finished() {
		p.addNewerResult(r)
	}
	if IsFailure(r.Minion) {
		p.addFailure(r)
	}
	if r.Stage != "" {
		return
	}
	if p.showsChanges(r) {
		p.addChanges(r)
	}
	if p.showsReturn(r) && len(r.Return) > 0 {
		p.Returns.add(string(r.Return), r, func() string { return cmp.Or(clean.Excerpt(describe.JSON(r.Return), returnLines), `""`) })
	}
	for _, text := range r.Warnings {
		p.Notices.add(text, r, func() string { return clean.Sentence(text) })
	}
}

func (p *Part) addChanges(r ci.Result) {
	if p.Request.DryRun() {
		p.plan.add(r)
	} else if labels := changedStates(r); len(labels) > 0 {
		key := statetext.ReplaceMinionID(strings.Join(labels, "\n"), r.ID)
		p.Changes.add(key, r, func() string { return fit.FirstLines(labels, changedBytes, words.AsIs) })
	}
}

// changedStates names the states that a real run changed.
func changedStates(r ci.Result) (labels []string) {
	for _, s := range r.States {
		if s.Changed && s.Status == ci.Passed {
			labels = append(labels, describe.StateLabel(s))
		}
	}
	return labels
}

// addNewerResult takes in a result that is newer than the stored list of minions.
func (p *Part) addNewerResult(r ci.Result) {
	if r.ID == "" || r.Stage != "" {
		return
	}
	i, found := slices.BinarySearchFunc(p.Minions, r.ID, func(m ci.Minion, id string) int { return strings.Compare(m.ID, id) })
	if !found {
		p.Minions = slices.Insert(p.Minions, i, r.Minion)
	} else if p.Minions[i].Status == ci.Pending {
		p.Minions[i] = r.Minion
	}
}

func (p *Part) causesOf(r ci.Result) *CauseSet {
	if p.ShowsAsTolerated(r) {
		return &p.Tolerated
	}
	return &p.Causes
}

func (p *Part) addFailure(r ci.Result) {
	step := r.Step
	if !p.ShowsAsTolerated(r) && r.Stage == "" {
		p.stepCodes[step] = insertSorted(p.stepCodes[step], r.ReasonCode())
	}
	if !describe.HasTimeline(p.Outcome, p.Request) {
		step = 0
	}
	if r.Tolerated && r.ID != "" && r.Step > 0 {
		p.toleratedInSteps[r.ToleratedBy] = insertSorted(p.toleratedInSteps[r.ToleratedBy], r.ID)
	}
	p.explained[r.ID] = true
	p.causesOf(r).addResult(r, step, p.Request.DryRun())
}
