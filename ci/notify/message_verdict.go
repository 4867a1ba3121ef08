package notify

import (
	"fmt"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

// standingMinions are shared out among the lines that say where a rollout has left its minions.
const standingMinions = 24

func verdictMessage(what notice) message {
	run := what.run
	m := message{mark: "🔴 ", headline: report.Headline(run)}
	switch {
	case what.event == Recovered:
		m.mark = "🟢 Recovered. "
	case what.event == Passed:
		m.mark = "🟢 "
	case run.Status == ci.Canceled:
		m.mark = "⚪ "
	}
	for _, cause := range what.causes[:min(len(what.causes), shownCauses)] {
		m.sections = append(m.sections, describeCause(cause))
	}
	if more := len(what.causes) - shownCauses; more > 0 {
		m.pointers = append(m.pointers, line{words("%s", plural(more, "more cause"))})
	}
	if standing := report.Standing(run); len(standing) > 0 {
		var s section
		for _, remark := range standing {
			s.lines = append(s.lines, withMinions(words("%s", remark.Label), remark.Minions, min(shownMinions, standingMinions/len(standing)), len(remark.Minions)))
		}
		m.sections = append(m.sections, s)
	}
	m.addCode(run)
	m.addOrigin(run, "Report", what.link)
	if took := run.FinishedAt.Sub(run.StartedAt); !run.StartedAt.IsZero() && took >= time.Second {
		m.notes = append(m.notes, line{words("%s", took.Round(time.Second))})
	}
	return m
}

// describeCause says where a failure happened, and then what it was.
func describeCause(c report.Cause) section {
	heading := "Cause"
	if len(c.Minions) > 0 {
		verb, known := map[ci.Status]string{ci.NoReturn: "Silent", ci.NotRun: "Not run", ci.Unverified: "Unverified"}[c.Status]
		if !known {
			verb = "Failed"
		}
		heading = fmt.Sprintf("%s on %d", verb, len(c.Minions))
	}
	if where := c.Where(); where != "" {
		heading += " in " + where
	}
	if c.Rollback {
		heading += " (rollback)"
	}
	if c.Finally {
		heading += " (finally)"
	}
	return section{lines: []line{withMinions(bold("%s", heading), c.Minions, shownMinions, len(c.Minions))}, title: c.Title, detail: excerpt(c.Detail)}
}

// addCode says which saltenv and commit a run was given.
func (m *message) addCode(run ci.Run) {
	// report.Code gives one string, so the caller's words are set off by a character that oneLine removes from them.
	const separator = "\x00"
	text := report.Code(run, func(name string) string { return separator + oneLine(name) + separator })
	if text == "" {
		return
	}
	var l line
	for i, part := range strings.Split(text, separator) {
		if i%2 == 0 {
			l = append(l, words("%s", part))
		} else {
			l = append(l, names(part))
		}
	}
	m.sections = append(m.sections, section{lines: []line{l}})
}

// addOrigin links to a run's page and its CI job, and says who asked for it.
func (m *message) addOrigin(run ci.Run, label, page string) {
	source := run.Request.Source
	if !m.addLink(label, page) {
		m.pointers = append(m.pointers, line{words("run "), names(run.ID)})
	}
	m.addLink("CI job", source.URL)
	if project := names(source.Project, source.Ref); len(project.names) > 0 {
		m.notes = append(m.notes, line{project})
	}
	// The source is only what the caller claims, so the caller's own name is always there.
	by := line{words("by "), names(run.Caller)}
	if source.User != "" {
		by = line{words("by "), names(source.User), words(" as "), names(run.Caller)}
	}
	m.notes = append(m.notes, by)
}
