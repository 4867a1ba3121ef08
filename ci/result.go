package ci

import (
	"encoding/json"
	"iter"
)

// Minion is the verdict on one minion.
type Minion struct {
	ID        string  `json:"id"`
	Status    Status  `json:"status"`
	Reason    *Reason `json:"reason,omitempty"`
	Tolerated bool    `json:"tolerated,omitempty"`
	Counts    Counts  `json:"counts"`

	// ToleratedBy is empty in a run that an earlier release judged, even if the minion is Tolerated.
	ToleratedBy Tolerance `json:"tolerated_by,omitempty"`

	// Where the work left it, which a later stage's failure does not hide: see Assessed.
	Effect       Effect `json:"effect,omitempty"`
	MayBeWorking bool   `json:"may_be_working,omitempty"` // it may still be running a job of this run, or begin one
	Drained      bool   `json:"drained,omitempty"`        // before_wave ran for it, and its wave did not pass there
}

// ReasonCode gives the code of the minion's reason, or "" if it has no reason.
func (m Minion) ReasonCode() Code {
	if m.Reason == nil {
		return ""
	}
	return m.Reason.Code
}

// Tolerance is what let through a minion that did not pass.
type Tolerance string

// The tolerances.
const (
	ToleranceMissing    Tolerance = "allow.missing"
	ToleranceFailures   Tolerance = "allow.failures"
	ToleranceUnverified Tolerance = "allow.unverified"
	ToleranceStep       Tolerance = "step"       // its own allow_fail, fail_minions or expect_minions
	ToleranceLeftAlone  Tolerance = "left_alone" // it got none of the request, as it may still be working
)

// Tolerate says what lets the minion through. With "", nothing does.
func (m *Minion) Tolerate(by Tolerance) { m.Tolerated, m.ToleratedBy = by != "", by }

// Counts counts states. Changed overlaps with the statuses.
type Counts struct {
	States  int `json:"states"`
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	NotRun  int `json:"not_run"`
	Changed int `json:"changed"`
}

// Result is one minion's answer to one job, judged. Finally, Rollback, Stage, Wave, Step and ID
// identify it in its run. What a step did on the master itself is a result with an empty ID.
type Result struct {
	Minion
	Finally    bool     `json:"finally,omitempty"`  // it belongs to Request.Finally
	Rollback   bool     `json:"rollback,omitempty"` // it belongs to Request.Rollback
	Stage      string   `json:"stage,omitempty"`    // a Stage constant; empty for the work itself
	Wave       string   `json:"wave,omitempty"`     // for before_wave and after_wave
	Step       int      `json:"step,omitempty"`
	JID        string   `json:"jid,omitempty"`
	Retcode    *int     `json:"retcode,omitempty"`
	DurationMS float64  `json:"duration_ms,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
	RestartDue bool     `json:"restart_due,omitempty"` // a state that await_restart names made a change

	// UnexpectedChanges are the indexes in States of the changes that expect.no_changes or check_idempotent refused.
	UnexpectedChanges []int `json:"unexpected_changes,omitempty"`

	Detail
}

// Detail is the bulky part of a result.
type Detail struct {
	States []State         `json:"states,omitempty"` // in running order
	Return json.RawMessage `json:"return,omitempty"` // whatever came back that is not state results
}

// State is the result of one Salt state.
type State struct {
	ID         string          `json:"id"`
	Name       string          `json:"name,omitempty"` // empty when it is the id; may be a whole command
	Function   string          `json:"function"`       // such as cmd.run
	SLS        string          `json:"sls,omitempty"`
	Status     Status          `json:"status"`            // NotRun: blocked by another's failure
	Changed    bool            `json:"changed,omitempty"` // in a dry run, would change
	Comment    string          `json:"comment,omitempty"`
	Changes    json.RawMessage `json:"changes,omitempty"` // a command's retcode, stdout and stderr are here
	DurationMS float64         `json:"duration_ms,omitempty"`

	// Fingerprint tells apart changes that look the same once they are masked, and is never served. In a dry
	// run it has three words: which key made it, a keyed hash of the change, and one without the minion's own id.
	Fingerprint string `json:"-"`
}

// Results reads a run's results one at a time, as often as needed: the work's, the rollback's and
// finally's, then by stage, step and minion id. Detail is costly, so it is loaded only where detailed says so,
// having seen the rest of the result; nil loads it everywhere.
type Results func(detailed func(Result) bool) iter.Seq2[Result, error]

// ResultsOf serves results that are in memory and in order.
func ResultsOf(results []Result) Results {
	return func(detailed func(Result) bool) iter.Seq2[Result, error] {
		return func(yield func(Result, error) bool) {
			for _, r := range results {
				if detailed != nil && !detailed(r) {
					r.Detail = Detail{}
				}
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}
