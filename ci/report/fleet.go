package report

import "github.com/saltproof/saltproof/ci"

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
	return ids
}

// Tally counts the minions by what became of them.
func (p *part) Tally() string { return tally(p.Outcome, p.Request) }

// Verdict is the line that ends the report of the work.
func (p *part) Verdict() string { return verdictLine(p.Outcome, p.Request) + afterNote(*p.run) }

// Unchanged gives the minions for which a dry run plans nothing.
func (p *part) Unchanged() []string {
	return p.minionsWhere(func(m ci.Minion) bool {
		return p.Request.DryRun() && m.Status == ci.Passed && m.Counts.Changed == 0
	})
}
