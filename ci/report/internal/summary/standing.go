package summary

import (
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// Remark is a few words, and the minions that they are about.
type Remark struct {
	Label   string
	Minions []string
}

// Standing says where a finished rollout that did not pass has left its minions: who has the new state,
// who was rolled back, who is still drained and who was never touched. After a pass it says only who
// is still drained. Every format shows these same remarks.
func Standing(run ci.Run) []Remark { return WithoutResults(run).Main.standing() }

// RolloutRemarks says which run this retries, who approved it and where it stopped, and then gives its Standing.
func (p *Part) RolloutRemarks() (all []Remark) {
	say := func(text string) {
		if text != "" {
			all = append(all, Remark{Label: text})
		}
	}
	if run := p.run; run != nil {
		if run.Request.RetryOf != "" {
			say(fmt.Sprintf("This is a retry of run %s. %s passed earlier.", clean.Short(run.Request.RetryOf), words.Capital(words.Plural(p.passedEarlier(), "minion"))))
		}
		for _, a := range run.Approvals {
			if a.By != "" {
				say(fmt.Sprintf("The %s was approved by %s.", clean.Short(string(a.Point)), clean.Short(a.By)))
			}
		}
	}
	if p.Status != ci.Passed && p.Status.Finished() {
		say(p.stoppedAt())
	}
	if all = append(all, p.standing()...); !p.tellsStanding() {
		all = append(all, p.remarkOn("Not run on %d", func(m ci.Minion) bool { return m.Status == ci.NotRun })...)
	}
	return all
}

func (p *Part) passedEarlier() int {
	if p.run == nil {
		return 0
	}
	return len(p.run.PassedEarlier)
}

// remarkOn gives one remark, with the count of the minions in its label, or none if no minion fits.
func (p *Part) remarkOn(label string, fits func(ci.Minion) bool) []Remark {
	if ids := p.MinionsWhere(func(m ci.Minion) bool { return fits(m.Assessed()) }); len(ids) > 0 {
		return []Remark{{fmt.Sprintf(label, len(ids)), ids}}
	}
	return nil
}

func (p *Part) tellsStanding() bool {
	return p.run != nil && p.Status != ci.Passed && p.Status.Finished() && !p.Request.DryRun() &&
		(len(p.Stages) > 0 && len(p.Steps) == 0 || p.Request.Rollback != nil)
}

func (p *Part) standing() []Remark {
	drained := p.remarkOn("Still drained on %d (before_wave was sent, and the wave did not pass)", func(m ci.Minion) bool { return m.Drained })
	switch {
	case !p.tellsStanding():
		return drained
	case p.neverBegan():
		return append([]Remark{{Label: "Nothing was changed."}}, p.remarkOn("Not run on %d (never touched)", func(ci.Minion) bool { return true })...)
	}
	back, asOf := &Part{}, ""
	if run := p.run; run.Rollback != nil && run.Request.Rollback != nil && !run.Request.Rollback.DryRun() {
		if back.Outcome = *run.Rollback; !run.Request.Rollback.TakesMinions() {
			asOf = " before the rollback" // which may have changed them from elsewhere
		}
	}
	rolledBack := func(id string) bool {
		m, found := back.Minion(id)
		return found && m.Assessed().Effect != ci.EffectUntouched
	}
	left := func(effect ci.Effect) func(ci.Minion) bool {
		return func(m ci.Minion) bool { return m.Effect == effect && !rolledBack(m.ID) }
	}
	untouched := left(ci.EffectUntouched)
	applied := p.remarkOn("New state on %d"+asOf, left(ci.EffectApplied))
	if earlier := slices.DeleteFunc(slices.SortedFunc(slices.Values(p.run.PassedEarlier), ci.CompareIDs), rolledBack); len(earlier) > 0 {
		applied = append(applied, Remark{fmt.Sprintf("New state from an earlier run on %d%s", len(earlier), asOf), earlier})
	}
	if applied == nil && back.Status == "" {
		applied = []Remark{{Label: "No minion is known to have the new state."}}
	}
	working := "May still be working on %d"
	if p.run.Rollback != nil {
		working += ", so not rolled back"
	}
	return slices.Concat(
		applied,
		p.remarkOn("Partly changed on %d"+asOf, left(ci.EffectPartial)),
		p.remarkOn("Not known whether the work ran on %d", left(ci.EffectUnknown)),
		p.remarkOn(working, func(m ci.Minion) bool { return m.MayBeWorking }),
		back.remarkOn("Rolled back on %d", func(m ci.Minion) bool { return m.Status == ci.Passed }),
		back.remarkOn("The rollback did not pass on %d", func(m ci.Minion) bool { return m.Status != ci.Passed && m.Status != ci.NotRun }),
		drained,
		p.remarkOn("Not run on %d (drained only)", func(m ci.Minion) bool { return untouched(m) && m.Drained }),
		p.remarkOn("Not run on %d (never touched)", func(m ci.Minion) bool { return untouched(m) && !m.Drained }),
	)
}
