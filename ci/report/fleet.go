package report

import (
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// Remark is a few words, and the minions that they are about.
type Remark struct {
	Label   string
	Minions []string
}

func (p *part) minionsWhere(keep func(ci.Minion) bool) (ids []string) {
	for _, m := range p.Minions {
		if keep(m) {
			ids = append(ids, m.ID)
		}
	}
	slices.SortFunc(ids, ci.CompareIDs)
	return ids
}

// Tally counts the minions by what became of them.
func (p *part) Tally() string { return tally(p.Outcome, p.Request) }

// Verdict is the line that ends the report of the work.
func (p *part) Verdict() string { return verdictLine(p.Outcome, p.Request) + afterNote(*p.run) }

// Allowances names each loosening of the verdict, and what it let through.
func (p *part) Allowances() (all []Remark) {
	allow := p.Request.Allow
	add := func(label string, ids []string) {
		if len(ids) == 0 {
			label += ": nothing tolerated"
		} else {
			label += fmt.Sprintf(": tolerated %d", len(ids))
		}
		all = append(all, Remark{label, ids})
	}
	mayBeMissing := ci.CompileGlobs(allow.Missing)
	missing := func(m ci.Minion) bool { return statusOf(m) == ci.NoReturn && mayBeMissing.Match(m.ID) }
	unverified := func(m ci.Minion) bool { return allow.Unverified && statusOf(m) == ci.Unverified }
	if len(allow.Missing) > 0 {
		add("allow.missing "+some(allow.Missing, 10, ",", short), p.minionsWhere(func(m ci.Minion) bool { return m.Tolerated && missing(m) }))
	}
	if allow.Failures.N > 0 {
		label := "allow.failures " + allow.Failures.String()
		failures := p.minionsWhere(func(m ci.Minion) bool { return !m.Tolerated && (m.Status == ci.Failed || statusOf(m) == ci.NoReturn) })
		if most := allow.Failures.Of(len(p.Minions) + p.passedEarlier()); len(failures) > most && len(p.Steps) == 0 && !p.neverBegan() {
			all = append(all, Remark{Label: fmt.Sprintf("%s: exceeded, %d did not pass and it allows %d", label, len(failures), most)})
		} else {
			add(label, p.minionsWhere(func(m ci.Minion) bool { return m.Tolerated && !missing(m) && !unverified(m) }))
		}
	}
	if allow.Empty {
		all = append(all, Remark{Label: "allow.empty: no minions, or no states, may pass"})
	}
	if allow.FalseReturn {
		all = append(all, Remark{Label: "allow.false_return: a function may return false"})
	}
	if allow.Unverified {
		var steps []int
		for _, s := range p.Steps {
			if s.Tolerated {
				steps = append(steps, s.Number)
			}
		}
		if len(steps) > 0 {
			all = append(all, Remark{Label: "allow.unverified: tolerated " + Cause{Steps: steps}.Where()})
		} else {
			add("allow.unverified", p.minionsWhere(func(m ci.Minion) bool { return m.Tolerated && unverified(m) }))
		}
	}
	return all
}

// Unchanged gives the minions for which a dry run plans nothing.
func (p *part) Unchanged() []string {
	return p.minionsWhere(func(m ci.Minion) bool {
		return p.Request.DryRun() && m.Status == ci.Passed && m.Counts.Changed == 0
	})
}
