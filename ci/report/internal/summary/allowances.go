package summary

import (
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// Allowances names each loosening of the verdict, and what it let through.
func (p *Part) Allowances() (all []Remark) {
	allow := p.Request.Allow
	if len(allow.Missing) > 0 {
		all = append(all, p.allowance(ci.ToleranceMissing, words.List(allow.Missing, 10, ",", clean.Short)))
	}
	if allow.Failures.N > 0 {
		all = append(all, p.failuresAllowance())
	}
	if allow.Empty {
		all = append(all, Remark{Label: "allow.empty: no minions, or no states, may pass"})
	}
	if allow.FalseReturn {
		all = append(all, Remark{Label: "allow.false_return: a function may return false"})
	}
	if allow.Unverified {
		all = append(all, p.unverifiedAllowance())
	}
	if ids := p.toleratedBy(ci.ToleranceStep); len(ids) > 0 {
		all = append(all, Remark{fmt.Sprintf("a step's allow_fail, fail_minions or expect_minions: tolerated %d", len(ids)), ids})
	}
	if ids := p.toleratedBy(""); len(ids) > 0 {
		all = append(all, Remark{fmt.Sprintf("tolerated %d, with no record of the rule", len(ids)), ids})
	}
	return all
}

// toleratedBy also looks at each step, since the run lists only a minion's worst result. With "", it gives
// the minions that an earlier release tolerated.
func (p *Part) toleratedBy(by ci.Tolerance) []string {
	ids := p.MinionsWhere(func(m ci.Minion) bool { return m.Tolerated && m.ToleratedBy == by })
	return slices.Compact(slices.Sorted(slices.Values(append(ids, p.toleratedInSteps[by]...))))
}

// allowance says what one rule, with this setting, let through.
func (p *Part) allowance(by ci.Tolerance, setting string) Remark {
	ids := p.toleratedBy(by)
	rule, effect := words.Join(" ", string(by), setting), "nothing tolerated"
	switch {
	case len(ids) > 0:
		effect = fmt.Sprintf("tolerated %d", len(ids))
	case len(p.toleratedBy("")) > 0:
		return Remark{Label: rule}
	case !p.Status.Finished() && len(p.Steps) > 0:
		return Remark{Label: rule + ": applied when the orchestration ends"}
	}
	if !p.Status.Finished() {
		effect += " so far"
	}
	return Remark{rule + ": " + effect, ids}
}

func (p *Part) failuresAllowance() Remark {
	allowed := p.Request.Allow.Failures
	failures := p.MinionsWhere(func(m ci.Minion) bool {
		return !m.Tolerated && (m.Status == ci.Failed || describe.MinionStatus(m) == ci.NoReturn)
	})
	if most := allowed.Of(len(p.Minions) + p.passedEarlier()); len(failures) > most && len(p.Steps) == 0 && !p.neverBegan() {
		return Remark{Label: fmt.Sprintf("allow.failures %s: exceeded, %d did not pass and it allows %d", allowed, len(failures), most)}
	}
	return p.allowance(ci.ToleranceFailures, allowed.String())
}

func (p *Part) unverifiedAllowance() Remark {
	var steps []int
	for _, s := range p.Steps {
		if s.Tolerated {
			steps = append(steps, s.Number)
		}
	}
	if len(steps) > 0 {
		return Remark{Label: "allow.unverified: tolerated " + Cause{Steps: steps}.Where()}
	}
	return p.allowance(ci.ToleranceUnverified, "")
}
