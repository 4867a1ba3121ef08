package summary

import (
	"cmp"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// OutsideFailure is a failure that counts, and that the work's verdict on the minion does not show: one in
// the rollback, in finally, or in a hook with a target of its own.
type OutsideFailure struct {
	Status ci.Status
	where  string // the request's field, or the stage
}

// NoteFailureOutside keeps each minion's first such failure.
func (m *Model) NoteFailureOutside(r ci.Result) {
	p := m.PartOf(r)
	where := cmp.Or(p.Field, r.Stage)
	if _, known := m.Main.FailedOutside[r.ID]; known || where == "" || r.ID == "" || !IsFailure(r.Minion) || p.ShowsAsTolerated(r) {
		return
	}
	if listed, _ := p.Minion(r.ID); p != m.Main || !CountsAgainst(listed) || listed.ReasonCode() == ci.CodeNotChecked {
		m.Main.FailedOutside[r.ID] = OutsideFailure{describe.MinionStatus(r.Minion), where}
	}
}

// Note is "FAILED in finally", or nothing for the zero value.
func (f OutsideFailure) Note() string {
	return words.Join(" in ", describe.UpperStatus(f.Status), f.where)
}

// MinionNote says what became of a minion in this part and, for the work, outside it.
func (p *Part) MinionNote(m ci.Minion) string {
	return words.Join("; ", describe.MinionNote(m, p.Request), p.FailedOutside[m.ID].Note())
}
