package verdict

import (
	"slices"
	"sort"
	"time"
)

// span is a stretch of time; with a zero end it is still open.
type span struct{ from, to time.Time }

func (s span) holds(t time.Time) bool { return !t.Before(s.from) && (s.to.IsZero() || !t.After(s.to)) }

// of gives the part of a list of jobs, in order of time, that began in the span. It is not a copy.
func (s span) of(jobs []*child) []*child {
	jobs = jobs[sort.Search(len(jobs), func(i int) bool { return !jobs[i].at.Before(s.from) }):]
	return slices.Clip(jobs[:sort.Search(len(jobs), func(i int) bool { return !s.holds(jobs[i].at) })])
}

// insertByTime puts a job after all those that did not begin later.
func insertByTime(jobs []*child, job *child) []*child {
	return slices.Insert(jobs, sort.Search(len(jobs), func(i int) bool { return jobs[i].at.After(job.at) }), job)
}

// interrupted reports whether events may have been lost in a span.
func (t *Trace) interrupted(when span) bool {
	return slices.ContainsFunc(t.gaps, func(gap span) bool { return gap.holds(when.from) || when.holds(gap.from) })
}

// lostBefore reports whether events may have been lost between an announcement and a job.
func (t *Trace) lostBefore(s *announcement, job *child) bool {
	return slices.ContainsFunc(t.gaps, func(gap span) bool { return !gap.from.Before(s.at) && gap.from.Before(job.at) })
}
