package summary

import (
	"cmp"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/fit"
)

// Part is one request and what became of it: the work, its rollback or its finally.
type Part struct {
	ci.Outcome
	Request ci.Request
	Field   string // of the run's request, in which this one stands; empty for the work
	Stages  []ci.Stage

	OwnCause    *Cause // the outcome's own reason, unless it merely counts the other causes
	Causes      CauseSet
	Tolerated   CauseSet
	Plan        []*fit.Listing // what a dry run would change
	PlanOmitted int            // changes for which Plan had no room
	Changes     GroupSet       // what a small fleet changed
	Returns     GroupSet
	Notices     GroupSet // the warnings of the outcome and of the results
	Timeline    []TimelineRow

	FailedOutside map[string]OutsideFailure // by minion; nil unless this is the work

	plan      plan
	run       *ci.Run           // nil unless this is the work
	explained map[string]bool   // minions with a result that did not pass
	stepCodes map[int][]ci.Code // why each step's results did not pass

	toleratedInSteps map[ci.Tolerance][]string // sorted minions
}

func newPart(run ci.Run, field string, o ci.Outcome, req *ci.Request) *Part {
	p := &Part{
		Outcome: o, Request: *cmp.Or(req, &ci.Request{}), Field: field,
		explained: map[string]bool{}, stepCodes: map[int][]ci.Code{}, toleratedInSteps: map[ci.Tolerance][]string{},
	}
	if !o.Status.Finished() {
		p.Minions = slices.Clone(o.Minions) // addNewerResult changes them
	}
	for _, s := range run.Stages {
		if fieldOf(s.Rollback, s.Finally) == field {
			p.Stages = append(p.Stages, s)
		}
	}
	for _, text := range o.Warnings {
		p.Notices.add(text, ci.Result{}, func() string { return clean.Sentence(text) })
	}
	return p
}

// fieldOf gives the Field of the part to which something belongs.
func fieldOf(rollback, finally bool) string {
	switch {
	case rollback:
		return ci.FieldRollback
	case finally:
		return ci.FieldFinally
	}
	return ""
}

// MinionsWhere gives the ids of the minions that fit, in the order for people.
func (p *Part) MinionsWhere(keep func(ci.Minion) bool) (ids []string) {
	for _, m := range p.Minions {
		if keep(m) {
			ids = append(ids, m.ID)
		}
	}
	slices.SortFunc(ids, ci.CompareIDs)
	return ids
}

// MinionsInOrder gives the minions in the order for people. It is a copy, since Outcome.Minion searches the part's own list.
func (p *Part) MinionsInOrder() []ci.Minion {
	return slices.SortedFunc(slices.Values(p.Minions), func(a, b ci.Minion) int { return ci.CompareIDs(a.ID, b.ID) })
}

// Unchanged gives the minions for which a dry run plans nothing.
func (p *Part) Unchanged() []string {
	return p.MinionsWhere(func(m ci.Minion) bool {
		return p.Request.DryRun() && m.Status == ci.Passed && m.Counts.Changed == 0
	})
}

// Tally counts the minions by what became of them.
func (p *Part) Tally() string { return describe.Tally(p.Outcome, p.Request) }

// Verdict is the line that ends the report of the work.
func (p *Part) Verdict() string {
	return describe.VerdictLine(p.Outcome, p.Request) + describe.AfterNote(*p.run)
}

// ShowsAsTolerated is Tolerates, and also holds for any result of an outcome that passed.
func (p *Part) ShowsAsTolerated(r ci.Result) bool { return p.Status == ci.Passed || p.Tolerates(r) }

// IsFailure reports whether a minion took part and did not pass, tolerated or not.
func IsFailure(m ci.Minion) bool {
	return m.Status != ci.Passed && m.Status != ci.NotRun && m.Status.Finished()
}

// CountsAgainst reports whether a minion has a failure that was not tolerated.
func CountsAgainst(m ci.Minion) bool { return IsFailure(m) && !m.Tolerated }
