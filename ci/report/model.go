// Package report shows a run to people and to CI systems: as text, Markdown, JUnit, JSON and web pages.
//
// Results are streamed into one bounded model, and each renderer is a function from that model
// to a writer. Text from minions and callers is never trusted to be printable or free of markup.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/internal/statetext"
)

// The limits that all formats share.
const (
	smallFleet   = 20 // the most minions that get a line each
	shownMinions = 30 // named in one list; the others are counted
	shownStates  = 12 // named in one list; the others are counted
	causeLines   = 16 // of a cause's output
)

// model is all that the renderers know of a run.
type model struct {
	Run   ci.Run
	Main  *part
	After []*part // the rollback and finally, if they began
}

// part is one request and what became of it: the work, its rollback or its finally.
type part struct {
	ci.Outcome
	Request ci.Request
	Field   string // of the run's request, in which this one stands; empty for the work
	Stages  []ci.Stage

	OwnCause    *Cause // the outcome's own reason, unless it merely counts the other causes
	Causes      causeSet
	Tolerated   causeSet
	Plan        []*listing // what a dry run would change
	PlanOmitted int        // changes for which Plan had no room
	Changes     groupSet   // what a small fleet changed
	Returns     groupSet
	Notices     groupSet // the warnings of the outcome and of the results
	Timeline    []row

	failedOutside map[string]outsideFailure // by minion; nil unless this is the work

	plan      plan
	run       *ci.Run           // nil unless this is the work
	explained map[string]bool   // minions with a result that did not pass
	stepCodes map[int][]ci.Code // why each step's results did not pass

	toleratedInSteps map[ci.Tolerance][]string // sorted minions
}

func newModel(run ci.Run, results ci.Results) (*model, error) {
	m := outlineOf(run)
	return m, m.read(results, func(ci.Result) {})
}

// read takes in the results, and shows each to also.
func (m *model) read(results ci.Results, also func(ci.Result)) error {
	for r, err := range each(results, func(r ci.Result) bool { return m.partOf(r).needsDetail(r) }) {
		if err != nil {
			return err
		}
		m.partOf(r).add(r)
		m.noteFailureOutside(r)
		also(r)
	}
	for _, p := range m.Parts() {
		p.finish()
	}
	return nil
}

// outlineOf gives a model that has seen no results yet.
func outlineOf(run ci.Run) *model {
	m := &model{Run: run, Main: newPart(run, "", run.Outcome, &run.Request)}
	m.Main.run, m.Main.failedOutside = &m.Run, map[string]outsideFailure{}
	if run.Rollback != nil {
		m.After = append(m.After, newPart(run, ci.FieldRollback, *run.Rollback, run.Request.Rollback))
	}
	if run.Finally != nil {
		m.After = append(m.After, newPart(run, ci.FieldFinally, *run.Finally, run.Request.Finally))
	}
	return m
}

func newPart(run ci.Run, field string, o ci.Outcome, req *ci.Request) *part {
	p := &part{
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
		p.Notices.add(text, ci.Result{}, func() string { return sentence(text) })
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

// own makes a cause one of this part.
func (p *part) own(c Cause) Cause {
	c.Rollback, c.Finally = p.Field == ci.FieldRollback, p.Field == ci.FieldFinally
	return c
}

// each reads results, of which a run that never started has none.
func each(results ci.Results, detailed func(ci.Result) bool) func(func(ci.Result, error) bool) {
	if results == nil {
		results = ci.ResultsOf(nil)
	}
	return func(yield func(ci.Result, error) bool) {
		for r, err := range results(detailed) {
			if err != nil {
				err = fmt.Errorf("reading the run's results: %w", err)
			}
			if !yield(r, err) {
				return
			}
		}
	}
}

// Parts gives the work, then what followed it.
func (m *model) Parts() []*part { return append([]*part{m.Main}, m.After...) }

func (m *model) partOf(r ci.Result) *part {
	for _, p := range m.After {
		if p.Field == fieldOf(r.Rollback, r.Finally) {
			return p
		}
	}
	return m.Main
}

func (m *model) causes() (all []Cause) {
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

func (p *part) showsChanges(r ci.Result) bool {
	return r.Stage == "" && r.Counts.Changed > 0 &&
		(p.Request.DryRun() || r.Status == ci.Passed && len(p.Minions) <= smallFleet && len(p.Steps) == 0)
}

func (p *part) showsReturn(r ci.Result) bool {
	return r.Stage == "" && r.Status == ci.Passed && r.Counts.States == 0 && !hasTimeline(p.Outcome, p.Request)
}

func isFailure(m ci.Minion) bool {
	return m.Status != ci.Passed && m.Status != ci.NotRun && m.Status.Finished()
}

func (p *part) needsDetail(r ci.Result) bool {
	return isFailure(r.Minion) && !p.causesOf(r).omits(r) || p.showsChanges(r) || p.showsReturn(r)
}

func (p *part) add(r ci.Result) {
	if !p.Status.Finished() {
		p.addNewerResult(r)
	}
	if isFailure(r.Minion) {
		p.addFailure(r)
	}
	if r.Stage != "" {
		return
	}
	if p.showsChanges(r) {
		p.addChanges(r)
	}
	if p.showsReturn(r) && len(r.Return) > 0 {
		p.Returns.add(string(r.Return), r, func() string { return cmp.Or(excerpt(readable(r.Return), returnLines), `""`) })
	}
	for _, text := range r.Warnings {
		p.Notices.add(text, r, func() string { return sentence(text) })
	}
}

func (p *part) addChanges(r ci.Result) {
	if p.Request.DryRun() {
		p.plan.add(r)
	} else if labels := changedStates(r); len(labels) > 0 {
		key := statetext.ReplaceMinionID(strings.Join(labels, "\n"), r.ID)
		p.Changes.add(key, r, func() string { return firstLines(labels, changedBytes, asIs) })
	}
}

// addNewerResult takes in a result that is newer than the stored list of minions.
func (p *part) addNewerResult(r ci.Result) {
	if r.ID == "" || r.Stage != "" {
		return
	}
	i, found := slices.BinarySearchFunc(p.Minions, r.ID, func(m ci.Minion, id string) int { return strings.Compare(m.ID, id) })
	if !found {
		p.Minions = slices.Insert(p.Minions, i, r.Minion)
	} else if p.Minions[i].Status == ci.Pending {
		p.Minions[i] = r.Minion
	}
}

// tolerates also holds for whatever is left in an outcome that passed, which nothing counts against.
func (p *part) tolerates(r ci.Result) bool { return p.Status == ci.Passed || p.Tolerates(r) }

func (p *part) causesOf(r ci.Result) *causeSet {
	if p.tolerates(r) {
		return &p.Tolerated
	}
	return &p.Causes
}

func (p *part) addFailure(r ci.Result) {
	step := r.Step
	if !p.tolerates(r) && r.Stage == "" {
		p.stepCodes[step] = insertSorted(p.stepCodes[step], r.ReasonCode())
	}
	if !hasTimeline(p.Outcome, p.Request) {
		step = 0
	}
	if r.Tolerated && r.ID != "" && r.Step > 0 {
		p.toleratedInSteps[r.ToleratedBy] = insertSorted(p.toleratedInSteps[r.ToleratedBy], r.ID)
	}
	p.explained[r.ID] = true
	p.causesOf(r).addResult(r, step, p.Request.DryRun())
}

// finish adds the causes that no result holds, and puts everything in order.
func (p *part) finish() {
	if !p.Status.Finished() {
		p.Summary = ci.Summarize(p.Minions)
	}
	for _, m := range p.Minions {
		if m.Status != ci.Passed && m.Status != ci.NotRun && !p.explained[m.ID] && p.Status.Finished() && m.ReasonCode() != ci.CodeNotChecked {
			p.addFailure(ci.Result{Minion: m, Rollback: p.Field == ci.FieldRollback, Finally: p.Field == ci.FieldFinally})
		}
	}
	for i := range p.Steps {
		p.addStepFailure(i)
	}
	if p.Reason != nil && p.Status != ci.Passed && !p.causesExplain() {
		title, rest := reasonText(p.Reason)
		p.OwnCause = new(p.own(Cause{Title: title, Detail: excerpt(rest, causeLines), Status: p.Status}))
	}
	if hasTimeline(p.Outcome, p.Request) {
		p.Timeline = timeline(p.Steps, p.Request)
	}
	p.Causes.sort()
	p.Tolerated.sort()
	p.Plan, p.PlanOmitted = p.plan.listings(), p.plan.omitted
	p.Changes.sort()
	p.Returns.sort()
}

// tallies reports whether a reason only sums up failures that are told elsewhere. In a run of an
// earlier release only the code says so.
func tallies(reason *ci.Reason) bool {
	return reason.SumsUp || slices.Contains([]ci.Code{ci.CodeMinionsFailed, ci.CodeStepFailed, ci.CodeRolloutStopped}, reason.Code)
}

// stageThatFailed holds the reasons that only sum up the failures in one kind of stage.
var stageThatFailed = map[ci.Code]string{
	ci.CodeBeforeWaveFailed: ci.StageBeforeWave, ci.CodeAfterWaveFailed: ci.StageAfterWave, ci.CodeNotBack: ci.StageRestart,
}

func (p *part) causesExplain() bool {
	if p.Reason.Code == ci.CodeFinallyFailed && p.Field == "" {
		return true
	}
	if stage, known := stageThatFailed[p.Reason.Code]; known {
		return slices.ContainsFunc(p.Causes.List, func(c *Cause) bool { return c.Stage == stage })
	}
	ofAStep := slices.ContainsFunc(p.Steps, func(s ci.Step) bool { return s.Reason != nil && *s.Reason == *p.Reason })
	return len(p.Causes.List) > 0 && (tallies(p.Reason) || ofAStep)
}

func (p *part) addStepFailure(i int) {
	s := p.Steps[i]
	if s.Status != ci.Failed && s.Status != ci.Unverified || failedByNestedStep(p.Steps, i) {
		return
	}
	reason := stepReason(s)
	if codes := p.stepCodes[s.Number]; len(codes) > 0 && (tallies(reason) || slices.Contains(codes, reason.Code)) {
		return
	}
	set, step := &p.Causes, s.Number
	if s.Tolerated || p.Status == ci.Passed {
		set = &p.Tolerated
	}
	if !hasTimeline(p.Outcome, p.Request) {
		step = 0
	}
	title, rest := reasonText(reason)
	set.add(p.own(Cause{Title: title, Detail: rest, Status: s.Status}), "", step)
}
