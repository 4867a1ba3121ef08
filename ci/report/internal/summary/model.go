// Package summary streams a run's results into one Model of bounded size, which all formats share.
//
// Start with model.go and part.go. collect.go takes in each result, and finish.go completes a part after
// the last. Each other file has one thing that a report shows. fleet.go stands apart: it sums up a watched fleet.
package summary

import "github.com/saltproof/saltproof/ci"

// The limits that all formats share.
const (
	SmallFleet   = 20 // the most minions that get a line each
	ShownMinions = 30 // named in one list; the others are counted
	ShownStates  = 12 // named in one list; the others are counted
	CauseLines   = 16 // of a cause's output
)

// Model is all that the formats know of a run.
type Model struct {
	Run   ci.Run
	Main  *Part
	After []*Part // the rollback and finally, if they began
}

// Of reads a run's results into its model.
func Of(run ci.Run, results ci.Results) (*Model, error) {
	m := WithoutResults(run)
	return m, m.Read(results, func(ci.Result) {})
}

// WithoutResults gives a model that has seen no results yet.
func WithoutResults(run ci.Run) *Model {
	m := &Model{Run: run, Main: newPart(run, "", run.Outcome, &run.Request)}
	m.Main.run, m.Main.FailedOutside = &m.Run, map[string]OutsideFailure{}
	if run.Rollback != nil {
		m.After = append(m.After, newPart(run, ci.FieldRollback, *run.Rollback, run.Request.Rollback))
	}
	if run.Finally != nil {
		m.After = append(m.After, newPart(run, ci.FieldFinally, *run.Finally, run.Request.Finally))
	}
	return m
}

// Read takes in the results, and passes each to also.
func (m *Model) Read(results ci.Results, also func(ci.Result)) error {
	for r, err := range EachResult(results, func(r ci.Result) bool { return m.PartOf(r).needsDetail(r) }) {
		if err != nil {
			return err
		}
		m.PartOf(r).add(r)
		m.NoteFailureOutside(r)
		also(r)
	}
	for _, p := range m.Parts() {
		p.finish()
	}
	return nil
}

// Parts gives the work, then what followed it.
func (m *Model) Parts() []*Part { return append([]*Part{m.Main}, m.After...) }

// PartOf gives the part to which a result belongs.
func (m *Model) PartOf(r ci.Result) *Part {
	for _, p := range m.After {
		if p.Field == fieldOf(r.Rollback, r.Finally) {
			return p
		}
	}
	return m.Main
}

// Causes gives what counts against the run, in the order of its parts.
func (m *Model) Causes() (all []Cause) {
	for _, p := range m.Parts() {
		if p.OwnCause != nil {
			all = append(all, *p.OwnCause)
		}
		for _, c := range p.Causes.List {
			all = append(all, *c)
		}
	}
	return all
}
