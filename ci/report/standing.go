package report

import (
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// Standing says where a finished rollout that did not pass has left its minions: who has the new state,
// who was rolled back, who is still drained and who was never touched. After a pass it says only who
// is still drained. Every format shows these same remarks.
func Standing(run ci.Run) []Remark { return outlineOf(run).Main.standing() }

// RolloutRemarks gives the standing, after what let the run go on and where it stopped.
func (p *part) RolloutRemarks() (all []Remark) {
	say := func(text string) {
		if text != "" {
			all = append(all, Remark{Label: text})
		}
	}
	if run := p.run; run != nil {
		if run.Request.RetryOf != "" {
			say(fmt.Sprintf("This is a retry of run %s. %s passed earlier.", short(run.Request.RetryOf), capital(plural(p.passedEarlier(), "minion"))))
		}
		for _, a := range run.Approvals {
			if a.By != "" {
				say(fmt.Sprintf("The %s was approved by %s.", short(string(a.Point)), short(a.By)))
			}
		}
	}
	if p.Status != ci.Passed && p.Status.Finished() {
		say(p.stoppedAt())
	}
	if all = append(all, p.standing()...); !p.tellsStanding() {
		all = append(all, p.remark("Not run on %d", func(m ci.Minion) bool { return m.Status == ci.NotRun })...)
	}
	return all
}

func (p *part) passedEarlier() int {
	if p.run == nil {
		return 0
	}
	return len(p.run.PassedEarlier)
}

// remark gives one remark, with the count of the minions in its label, or none if no minion fits.
func (p *part) remark(label string, fits func(ci.Minion) bool) []Remark {
	if ids := p.minionsWhere(func(m ci.Minion) bool { return fits(m.Assessed()) }); len(ids) > 0 {
		return []Remark{{fmt.Sprintf(label, len(ids)), ids}}
	}
	return nil
}

func (p *part) tellsStanding() bool {
	return p.run != nil && p.Status != ci.Passed && p.Status.Finished() && !p.Request.DryRun() &&
		(len(p.Stages) > 0 && len(p.Steps) == 0 || p.Request.Rollback != nil)
}

func (p *part) standing() []Remark {
	drained := p.remark("Still drained on %d (before_wave was sent, and the wave did not pass)", func(m ci.Minion) bool { return m.Drained })
	switch {
	case !p.tellsStanding():
		return drained
	case p.neverBegan():
		return append([]Remark{{Label: "Nothing was changed."}}, p.remark("Not run on %d (never touched)", func(ci.Minion) bool { return true })...)
	}
	back, asOf := &part{}, ""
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
	applied := p.remark("New state on %d"+asOf, left(ci.EffectApplied))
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
		p.remark("Partly changed on %d"+asOf, left(ci.EffectPartial)),
		p.remark("Not known whether the work ran on %d", left(ci.EffectUnknown)),
		p.remark(working, func(m ci.Minion) bool { return m.MayBeWorking }),
		back.remark("Rolled back on %d", func(m ci.Minion) bool { return m.Status == ci.Passed }),
		back.remark("The rollback did not pass on %d", func(m ci.Minion) bool { return m.Status != ci.Passed && m.Status != ci.NotRun }),
		drained,
		p.remark("Not run on %d (drained only)", func(m ci.Minion) bool { return untouched(m) && m.Drained }),
		p.remark("Not run on %d (never touched)", func(m ci.Minion) bool { return untouched(m) && !m.Drained }),
	)
}

// notRetryable are the failures that a second try would not mend, or might make worse.
var notRetryable = []ci.Code{ci.CodeUnverified, ci.CodeOutcomeUnknown, ci.CodeChanged, ci.CodeNotIdempotent, ci.CodeNotTargeted}

// Retry gives the client's flag that runs the work again where it did not pass. It advises that only
// if it is right for each of those minions, and so not where the work may be going on, or after an
// error or a cancel. Where nothing was begun, the same request does as well. No caller has the request of a push.
func (p *part) Retry() string {
	if p.run == nil || p.run.ID == "" || p.run.Push != nil || p.Status != ci.Failed || !p.Request.Kind.Targeted() || p.neverBegan() {
		return ""
	}
	needed := slices.DeleteFunc(slices.Clone(p.Minions), func(m ci.Minion) bool { return m.Status == ci.Passed || m.Tolerated })
	unfit := func(m ci.Minion) bool {
		return m.Assessed().MayBeWorking || slices.Contains(notRetryable, m.ReasonCode())
	}
	if len(needed) == 0 && p.run.Rollback == nil || slices.ContainsFunc(needed, unfit) ||
		p.run.Rollback != nil && (p.run.Rollback.Status == ci.Error || slices.ContainsFunc(p.run.Rollback.Minions, unfit)) {
		return ""
	}
	if p.run.Direct {
		return p.retarget(needed)
	}
	return "--retry-of " + short(p.run.ID)
}
