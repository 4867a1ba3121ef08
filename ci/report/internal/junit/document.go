package junit

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// document is a JUnit file while it is written.
type document struct {
	out     *bufio.Writer
	err     error
	model   *summary.Model
	name    string // of the run, the same from one pipeline to the next
	folded  bool   // the passing states of a result share one case
	classes uniqueNames
	paths   map[*summary.Part]map[int]string // steps' names, by number
	job     summary.ResultKey                // without an id: the job whose results are being read
	held    []heldSuite                      // that job's suites, which the limits keep in bounds
	first   string                           // the minion whose suite is the file's first so far
	begun   bool                             // a suite has been flushed

	explained map[minionInPart]bool // minions with a result that did not pass

	size, cases      int
	failures         int // results with a failed state so far
	red              bool
	leftOut, leftRed int // suites that there was no room for
}

type minionInPart struct {
	part *summary.Part
	id   string
}

type heldSuite struct {
	minion string
	data   []byte
}

// newSuite starts a suite that is named after where its cases ran.
func (j *document) newSuite(p *summary.Part, where ...string) *suite {
	where = append([]string{p.Field}, where...)
	class := j.classes.of(className(append([]string{j.name}, where...)...))
	s := &suite{Name: clean.Sentence(words.Join(" > ", where...)), class: class, names: uniqueNames{}}
	s.setEnvironment(j.model.Run.Environment)
	return s
}

// write adds a suite to the file, unless that would take the file beyond limit.
func (j *document) write(s *suite, limit int) bool {
	if j.size >= limit {
		return false
	}
	leads := j.size == 0 || !j.begun && ci.CompareIDs(s.Hostname, j.first) < 0
	if leads || s.red() && j.size < passingLimit { // Jenkins shows a suite's output with each of its cases
		s.Output = words.Join("\n", s.Output, describe.Code(j.model.Run, words.AsIs))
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

func (j *document) leaveOut(s *suite) {
	delete(j.classes, s.class)
	j.leftOut++
	if s.red() {
		j.leftRed++
	}
}

// flush writes the held suites in the order for people, which is not the order in which results come.
func (j *document) flush() {
	slices.SortStableFunc(j.held, func(a, b heldSuite) int { return ci.CompareIDs(a.minion, b.minion) })
	for _, s := range j.held {
		_, err := j.out.Write(s.data)
		j.err, j.begun = cmp.Or(j.err, err), true
	}
	j.held = nil
}
