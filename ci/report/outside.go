package report

import (
	"cmp"

	"github.com/saltproof/saltproof/ci"
)

// outsideFailure is a failure that counts, and that the work's verdict on the minion does not show: one in
// the rollback, in finally, or in a hook with a target of its own.
type outsideFailure struct {
	status ci.Status
	where  string // the request's field, or the stage
}

// noteFailureOutside keeps each minion's first such failure.
func (m *model) noteFailureOutside(r ci.Result) {
	p := m.partOf(r)
	where := cmp.Or(p.Field, r.Stage)
	if _, known := m.Main.failedOutside[r.ID]; known || where == "" || r.ID == "" || !isFailure(r.Minion) || p.tolerates(r) {
		return
	}
	if listed, _ := p.Minion(r.ID); p != m.Main || !countsAgainst(listed) || listed.ReasonCode() == ci.CodeNotChecked {
		m.Main.failedOutside[r.ID] = outsideFailure{statusOf(r.Minion), where}
	}
}

func countsAgainst(m ci.Minion) bool { return isFailure(m) && !m.Tolerated }

func (f outsideFailure) note() string {
	return joined(" in ", upperStatus(f.status), f.where)
}

// noteOf says what became of a minion in this part and, for the work, outside it.
func (p *part) noteOf(m ci.Minion) string {
	return joined("; ", minionNote(m, p.Request), p.failedOutside[m.ID].note())
}

// headByFailureOutside keeps a page that shows all of a minion's results from being headed as a success.
func (p *runPage) headByFailureOutside(view *minionView) {
	failure, found := p.Main.failedOutside[view.ID]
	if listed, _ := p.Main.Minion(view.ID); found && !countsAgainst(listed) {
		view.Word = word(failure.status)
	}
	view.Note = joined("; ", view.Note, failure.note())
}
