package summary

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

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
func (c Cause) Where() string {
	switch len(c.Steps) {
	case 0:
		return c.Stage
	case 1:
		return fmt.Sprintf("step %d", c.Steps[0])
	}
	return "steps " + words.List(c.Steps, 8, ", ", strconv.Itoa)
}

// CauseEffects says in plain lines what else the failure meant for those minions.
func CauseEffects(c Cause) (lines []string) {
	if len(c.Blocked) > 0 {
		lines = append(lines, "Not run because of it: "+words.List(c.Blocked, ShownStates, ", ", clean.Short))
	}
	if len(c.Changed) > 0 {
		lines = append(lines, "Already changed there: "+words.List(c.Changed, ShownStates, ", ", clean.Short))
	}
	return lines
}

// CauseHeading is "FAILED on 3, same cause".
func CauseHeading(c Cause, tolerated bool) string {
	if len(c.Minions) > 1 && c.Status == ci.Failed {
		return StatusAndPlace(c, tolerated) + ", same cause"
	}
	return StatusAndPlace(c, tolerated)
}

// StatusAndPlace is "FAILED on 3 in step 2".
func StatusAndPlace(c Cause, tolerated bool) string {
	heading := describe.UpperStatus(c.Status)
	if tolerated {
		heading = "TOLERATED"
	}
	if len(c.Minions) > 0 {
		heading += fmt.Sprintf(" on %d", len(c.Minions))
	}
	if where := c.Where(); where != "" {
		heading += " in " + where
	}
	return heading
}

// LowerCaseHeading is CauseHeading for a format that has bold type, and so needs no capitals.
func LowerCaseHeading(c Cause, tolerated bool) string {
	if len(c.Minions) == 0 && c.Where() == "" && !tolerated {
		return "Cause"
	}
	return words.Capital(strings.ToLower(CauseHeading(c, tolerated)))
}
