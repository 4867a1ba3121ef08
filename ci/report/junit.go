package report

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// GitLab refuses a file of 30 MB. Each kind of suite is written only while the file is under its
// limit, so that passing minions never take the space of a failure.
const (
	maxStateCases   = 20_000 // in a run with more states, the passing ones are folded
	maxReadFailures = 200    // after so many in such a run, a result with one failure is told by its reason
	namedMinions    = 200    // on a line of "where the minions stand"
	passingMark     = 12 << 20
	detailedMark    = 18 << 20
	lastMark        = 27 << 20
)

// JUnit writes the run as JUnit XML: red exactly when the run did not pass.
func JUnit(w io.Writer, run ci.Run, results ci.Results) error {
	states := 0
	for r, err := range each(results, func(ci.Result) bool { return false }) {
		if err != nil {
			return err
		}
		if states += r.Counts.States; states > maxStateCases {
			break
		}
	}
	m := outlineOf(run)
	j := &junit{
		out: bufio.NewWriter(w), model: m, folded: states > maxStateCases,
		classes: unique{}, paths: map[*part]map[int]string{}, explained: map[minionInPart]bool{},
	}
	j.name = cmp.Or(run.Request.Name, joined(" ", string(run.Request.Kind), strings.Join(run.Request.SLS, ","), run.Request.Function), "run")
	fmt.Fprint(j.out, xml.Header, "<testsuites>\n")
	for _, p := range m.Parts() {
		j.steps(p)
		j.flush()
	}
	for r, err := range each(results, j.needsDetail) {
		if err != nil {
			return err
		}
		job := keyOf(r)
		if job.id = ""; job != j.job {
			j.flush()
			j.job = job
		}
		j.result(m.partOf(r), r)
		if j.err != nil {
			return j.err
		}
	}
	for _, p := range m.Parts() {
		j.flush()
		j.minionsWithoutResult(p)
	}
	j.flush()
	j.verdict()
	j.flush()
	fmt.Fprint(j.out, "</testsuites>\n")
	return cmp.Or(j.err, j.out.Flush())
}

type junit struct {
	out     *bufio.Writer
	err     error
	model   *model
	name    string // of the run, the same from one pipeline to the next
	folded  bool   // the passing states of a result share one case
	classes unique
	paths   map[*part]map[int]string // steps' names, by number
	job     resultKey                // without an id: the job whose results are being read
	held    []heldSuite              // that job's suites, which the limits keep in bounds
	first   string                   // the minion whose suite is the file's first so far
	begun   bool                     // a suite has been flushed

	explained map[minionInPart]bool // minions with a result that did not pass

	size, cases      int
	failures         int // results with a failed state so far
	red              bool
	leftOut, leftRed int // suites that there was no room for
}

type minionInPart struct {
	part *part
	id   string
}

func (j *junit) needsDetail(r ci.Result) bool {
	if r.Status == ci.Passed {
		return !j.folded && r.Stage == "" && j.size < passingMark
	}
	return j.size < detailedMark && !j.toldByReason(r)
}

func (j *junit) toldByReason(r ci.Result) bool {
	return j.folded && j.failures >= maxReadFailures && r.Counts.Failed == 1 && r.Reason != nil
}

// suite starts a suite that is named after where its cases ran.
func (j *junit) suite(p *part, where ...string) *suite {
	where = append([]string{p.Field}, where...)
	class := j.classes.of(className(append([]string{j.name}, where...)...))
	s := &suite{Name: sentence(joined(" > ", where...)), class: class, names: unique{}}
	s.setEnvironment(j.model.Run.Environment)
	return s
}

type heldSuite struct {
	minion string
	data   []byte
}

// flush writes the held suites in the order for people, which is not the order in which results come.
func (j *junit) flush() {
	slices.SortStableFunc(j.held, func(a, b heldSuite) int { return ci.CompareIDs(a.minion, b.minion) })
	for _, s := range j.held {
		_, err := j.out.Write(s.data)
		j.err, j.begun = cmp.Or(j.err, err), true
	}
	j.held = nil
}

// write adds a suite to the file, unless that would take the file beyond limit.
func (j *junit) write(s *suite, limit int) bool {
	if j.size >= limit {
		return false
	}
	leads := j.size == 0 || !j.begun && ci.CompareIDs(s.Hostname, j.first) < 0
	if leads || s.red() && j.size < passingMark { // Jenkins shows a suite's output with each of its cases
		s.Output = joined("\n", s.Output, Code(j.model.Run, asIs))
	}
	data, err := xml.MarshalIndent(s, "  ", "  ")
	if j.size+len(data) > limit {
		return false
	}
	if leads {
		j.first = s.Hostname
	}
	j.held = append(j.held, heldSuite{s.Hostname, append(bytes.ReplaceAll(data, []byte("></testcase>"), []byte("/>")), '\n')})
	j.err, j.size, j.cases, j.red = cmp.Or(j.err, err), j.size+len(data), j.cases+s.Tests, j.red || s.red()
	return true
}

func (j *junit) leaveOut(s *suite) {
	delete(j.classes, s.class)
	j.leftOut++
	if s.red() {
		j.leftRed++
	}
}

func (j *junit) tolerates(p *part, r ci.Result) bool {
	return j.model.Run.Status == ci.Passed || p.tolerates(r)
}

func (j *junit) steps(p *part) {
	if !hasTimeline(p.Outcome, p.Request) {
		return
	}
	// A step's number shifts whenever one is added, so it is known by its id and its parents'.
	paths, names, s := map[int]string{}, unique{}, j.suite(p, "steps")
	for _, step := range p.Steps {
		paths[step.Number] = names.of(short(joined(" > ", paths[step.Parent], step.Title())))
		s.addStep(paths[step.Number], step, j.tolerates(p, ci.Result{}))
	}
	j.paths[p] = paths
	if !j.write(s, passingMark) {
		j.leaveOut(s)
	}
}

func (j *junit) result(p *part, r ci.Result) {
	if r.Status == ci.Passed && r.Stage != "" {
		return
	}
	if r.Status != ci.Passed {
		j.explained[minionInPart{p, r.ID}] = true
	}
	if j.toldByReason(r) {
		r.Reason = withMessage(*r.Reason, excerpt(lastFrames(r.Reason.Message), causeLines))
	}
	j.failures += min(r.Counts.Failed, 1)
	s := j.suite(p, r.Stage, r.Wave, j.paths[p][r.Step], cmp.Or(r.ID, "master"))
	s.Hostname = short(r.ID)
	brief, full, last := *s, detailedMark, lastMark
	if r.Status == ci.Passed {
		full, last = passingMark, passingMark
	}
	if j.size < full {
		s.addResult(r, j.tolerates(p, r), j.folded)
		if j.write(s, full) {
			return
		}
	}
	r.Detail, brief.names = ci.Detail{}, unique{}
	if r.Reason != nil {
		r.Reason = withMessage(*r.Reason, short(r.Reason.Message))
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

// minionsWithoutResult covers those that only the outcome knows did not pass.
func (j *junit) minionsWithoutResult(p *part) {
	for _, m := range p.Minions {
		if m.Status != ci.Passed && !j.explained[minionInPart{p, m.ID}] {
			j.result(p, ci.Result{Minion: m})
		}
	}
}

// verdict adds a case for what no minion's or step's case says.
func (j *junit) verdict() {
	run, s := j.model.Run, j.suite(j.model.Main, "run")
	if j.leftOut > 0 {
		why := fmt.Sprintf("%s did not fit in this file; %d of them did not pass.", plural(j.leftOut, "more result"), j.leftRed)
		if j.leftRed > 0 {
			s.add("results left out", 0, failureElement(nil, false, why, ""))
		} else {
			s.add("results left out", 0, skipped(why))
		}
	}
	reason := cmp.Or(run.Reason, ci.CodeOutcomeUnknown.Because("The run is %s.", word(run.Status)))
	switch {
	case run.Status == ci.Passed && j.cases == 0:
		s.add("verdict", 0, nil)
	case run.Status != ci.Passed && (!j.red || run.Status != ci.Failed || reason.Code == ci.CodeTooFewMinions || reason.Code == ci.CodeStaleFiles):
		title, rest := reasonText(reason)
		s.add("verdict", 0, failureElement(reason, false, title, rest))
	}
	// It is a case because GitLab shows only the bodies of those that do not pass.
	if standing := Standing(run); len(standing) > 0 {
		var lines []string
		for _, remark := range standing {
			lines = append(lines, joined(": ", remark.Label, some(remark.Minions, namedMinions, " ", short)))
		}
		told := skipped(strings.Join(lines, "\n"))
		told.Message = lines[0]
		s.add("where the minions stand", 0, told)
	}
	if s.Tests > 0 {
		j.write(s, lastMark+1<<20)
	}
}
