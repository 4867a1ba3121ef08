package notify

import (
	"fmt"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

// standingMinions are shared out among the lines that say where a rollout has left its minions.
const standingMinions = 24

func verdictMessage(what notice) message {
	run := what.run
	m := message{prefix: "🔴 ", headline: report.Headline(run)}
	switch {
	case what.event == Recovered:
		m.prefix = "🟢 Recovered. "
	case what.event == Passed:
		m.prefix = "🟢 "
	case run.Status == ci.Canceled:
		m.prefix = "⚪ "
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
	m.addRevision(run)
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
