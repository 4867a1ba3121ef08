// Package junit writes a run or a watched fleet as JUnit XML.
package junit

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// GitLab refuses a file of 30 MB. Each kind of suite is written only while the file is under its
// limit, so that passing minions never take the space of a failure.
const (
	maxStateCases   = 20_000 // in a run with more states, the passing ones are folded
	maxReadFailures = 200    // after so many in such a run, a result with one failure is told by its reason
	namedMinions    = 200    // on a line of "where the minions stand"
	passingLimit    = 12 << 20
	detailedLimit   = 18 << 20
	lastLimit       = 27 << 20
)

// Write writes the run as JUnit XML: red exactly when the run did not pass.
func Write(w io.Writer, run ci.Run, results ci.Results) error {
	states := 0
	for r, err := range summary.EachResult(results, func(ci.Result) bool { return false }) {
		if err != nil {
			return err
		}
		if states += r.Counts.States; states > maxStateCases {
			break
		}
	}
	m := summary.WithoutResults(run)
	j := &document{
		out: bufio.NewWriter(w), model: m, folded: states > maxStateCases,
		classes: uniqueNames{}, paths: map[*summary.Part]map[int]string{}, explained: map[minionInPart]bool{},
	}
	j.name = cmp.Or(run.Request.Name, words.Join(" ", string(run.Request.Kind), strings.Join(run.Request.SLS, ","), run.Request.Function), "run")
	fmt.Fprint(j.out, xml.Header, "<testsuites>\n")
	for _, p := range m.Parts() {
		j.writeSteps(p)
		j.flush()
	}
	for r, err := range summary.EachResult(results, j.needsDetail) {
		if err != nil {
			return err
		}
		job := summary.KeyOf(r)
		if job.ID = ""; job != j.job {
			j.flush()
			j.job = job
		}
		j.writeResult(m.PartOf(r), r)
		if j.err != nil {
			return j.err
		}
	}
	for _, p := range m.Parts() {
		j.flush()
		j.writeMinionsWithoutResult(p)
	}
	j.flush()
	j.writeVerdict()
	j.flush()
	fmt.Fprint(j.out, "</testsuites>\n")
	return cmp.Or(j.err, j.out.Flush())
}

func (j *document) needsDetail(r ci.Result) bool {
	if r.Status == ci.Passed {
		return !j.folded && r.Stage == "" && j.size < passingLimit
	}
	return j.size < detailedLimit && !j.showsOnlyReason(r)
}

func (j *document) showsOnlyReason(r ci.Result) bool {
	return j.folded && j.failures >= maxReadFailures && r.Counts.Failed == 1 && r.Reason != nil
}

func (j *document) tolerates(p *summary.Part, r ci.Result) bool {
	return j.model.Run.Status == ci.Passed || p.ShowsAsTolerated(r)
}

func (j *document) writeSteps(p *summary.Part) {
	if !describe.HasTimeline(p.Outcome, p.Request) {
		return
	}
	// A step's number shifts whenever one is added, so it is known by its id and its parents'.
	paths, names, s := map[int]string{}, uniqueNames{}, j.newSuite(p, "steps")
	for _, step := range p.Steps {
		paths[step.Number] = names.of(clean.Short(words.Join(" > ", paths[step.Parent], step.Title())))
		s.addStep(paths[step.Number], step, j.tolerates(p, ci.Result{}))
	}
	j.paths[p] = paths
	if !j.write(s, passingLimit) {
		j.leaveOut(s)
	}
}

func (j *document) writeResult(p *summary.Part, r ci.Result) {
	if r.Status == ci.Passed && r.Stage != "" {
		return
	}
	if r.Status != ci.Passed {
		j.explained[minionInPart{p, r.ID}] = true
	}
	if j.showsOnlyReason(r) {
		r.Reason = withMessage(*r.Reason, clean.Excerpt(clean.LastFrames(r.Reason.Message), summary.CauseLines))
	}
	j.failures += min(r.Counts.Failed, 1)
	s := j.newSuite(p, r.Stage, r.Wave, j.paths[p][r.Step], cmp.Or(r.ID, "master"))
	s.Hostname = clean.Short(r.ID)
	brief, full, last := *s, detailedLimit, lastLimit
	if r.Status == ci.Passed {
		full, last = passingLimit, passingLimit
	}
	if j.size < full {
		s.addResult(r, j.tolerates(p, r), j.folded)
		if j.write(s, full) {
			return
		}
	}
	r.Detail, brief.names = ci.Detail{}, uniqueNames{}
	if r.Reason != nil {
		r.Reason = withMessage(*r.Reason, clean.Short(r.Reason.Message))
	}
	brief.addResult(r, j.tolerates(p, r), true)
	if !j.write(&brief, last) {
		j.leaveOut(&brief)
	}
}

func withMessage(reason ci.Reason, message string) *ci.Reason {
	reason.Message = message
	return &reason
}

// writeMinionsWithoutResult covers those that only the outcome knows did not pass.
func (j *document) writeMinionsWithoutResult(p *summary.Part) {
	for _, m := range p.Minions {
		if m.Status != ci.Passed && !j.explained[minionInPart{p, m.ID}] {
			j.writeResult(p, ci.Result{Minion: m})
		}
	}
}

// writeVerdict adds a case for what no minion's or step's case says.
func (j *document) writeVerdict() {
	run, s := j.model.Run, j.newSuite(j.model.Main, "run")
	if j.leftOut > 0 {
		why := fmt.Sprintf("%s did not fit in this file; %d of them did not pass.", words.Plural(j.leftOut, "more result"), j.leftRed)
		if j.leftRed > 0 {
			s.add("results left out", 0, failureElement(nil, false, why, ""))
		} else {
			s.add("results left out", 0, skipped(why))
		}
	}
	reason := cmp.Or(run.Reason, ci.CodeOutcomeUnknown.Because("The run is %s.", describe.StatusWord(run.Status)))
	switch {
	case run.Status == ci.Passed && j.cases == 0:
		s.add("verdict", 0, nil)
	case run.Status != ci.Passed && (!j.red || run.Status != ci.Failed || reason.Code == ci.CodeTooFewMinions || reason.Code == ci.CodeStaleFiles):
		title, rest := describe.SplitReason(reason)
		s.add("verdict", 0, failureElement(reason, false, title, rest))
	}
	// It is a case because GitLab shows only the bodies of those that do not pass.
	if standing := summary.Standing(run); len(standing) > 0 {
		var lines []string
		for _, remark := range standing {
			lines = append(lines, words.Join(": ", remark.Label, words.List(remark.Minions, namedMinions, " ", clean.Short)))
		}
		told := skipped(strings.Join(lines, "\n"))
		told.Message = lines[0]
		s.add("where the minions stand", 0, told)
	}
	if s.Tests > 0 {
		j.write(s, lastLimit+1<<20)
	}
}
