package report

import (
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
)

// Headline is a run in one plain line: "FAILED state app on web*: 1 failed of 2".
func Headline(run ci.Run) string { return describe.Headline(run) }

// Cause is one failure, however many minions had it. Its text is printable, but not escaped.
type Cause struct {
	Title    string    // one line: the state and its exit code, or a reason's message
	Detail   string    // an excerpt of the output, from the first minion
	Minions  []string  // none for the master, a whole step or the whole run
	Steps    []int     // of an orchestration
	Stage    string    // a check around the work, such as ci.StageRefresh
	Status   ci.Status // of the minions, the step or the run
	Finally  bool      // it belongs to the finally request
	Rollback bool      // it belongs to the rollback
	Blocked  []string  // states that did not run because of it
	Changed  []string  // states that made changes on those minions all the same
}

// Where is "step 3", "steps 3, 5", a stage's name, or nothing.
func (c Cause) Where() string { return summary.Cause(c).Where() }

// Causes gives what counts against a run, the most informative first. It leaves out what was tolerated.
func Causes(run ci.Run, results ci.Results) ([]Cause, error) {
	m, err := summary.Of(run, results)
	if err != nil {
		return nil, err
	}
	var causes []Cause
	for _, c := range m.Causes() {
		causes = append(causes, Cause(c))
	}
	return causes, nil
}

// Remark is a few words in Label, and the Minions that they are about.
type Remark = summary.Remark

// Standing says where a finished rollout that did not pass has left its minions. After a pass it
// says only who is still drained.
func Standing(run ci.Run) []Remark { return summary.Standing(run) }

// Code says in a line which code a run was given: its saltenv, its commit, and whether files were
// proved. quote makes the caller's words safe for the format.
func Code(run ci.Run, quote func(string) string) string { return describe.Code(run, quote) }

// RequestField is the Name of one field of a request, with its Value on one printable line.
type RequestField = describe.RequestField

// RequestFields lays out a run's request for whoever is to approve it. It cuts nothing short.
func RequestFields(req ci.Request) []RequestField { return describe.RequestFields(req) }

// MaskedWarning tells an approver which parts of a run's request they cannot see. It is empty if there are none.
func MaskedWarning(req ci.Request) string { return describe.MaskedWarning(req) }
