package notify

import (
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// listedCauses get a line each: as many failing ones after those that are shown in full, and as many recovered ones.
const listedCauses = 8

func fleetMessage(change ci.FleetChange, environment, page string) message {
	m := message{prefix: "🔴 ", headline: fleetHeadline(change, environment)}
	if len(change.Failing) == 0 {
		m.prefix = "🟢 "
	}
	inFull := min(len(change.Failing), shownCauses)
	for _, c := range change.Failing[:inFull] {
		heading := bold("Failing on %d since %s", c.Count, c.Since.UTC().Format(timeLayout))
		title := c.SLS
		if c.State != "" {
			title += ": " + c.State
		}
		m.sections = append(m.sections, section{
			lines: []line{withMinions(heading, c.Minions, shownMinions, c.Count)}, title: title, detail: excerpt(c.Reason.Message),
		})
	}
	more := m.listCauses("Failing on %d", change.Failing[inFull:])
	more += m.listCauses("Recovered on %d", change.Recovered)
	if more > 0 {
		m.pointers = append(m.pointers, line{words("%s", plural(more, "more cause"))})
	}
	m.addLink("Fleet", page)
	return m
}

// fleetHeadline does not count minions: one may have several causes, and a change does not list them all.
func fleetHeadline(change ci.FleetChange, environment string) string {
	var parts []string
	if count := len(change.Failing); count > 0 {
		parts = append(parts, plural(count, "cause")+" of failure new or changed")
	}
	if count := len(change.Recovered); count > 0 {
		parts = append(parts, plural(count, "cause")+" of failure gone")
	}
	return "FLEET" + environmentTag(environment) + ": " + strings.Join(parts, ", ")
}

// listCauses adds a section with a line for each cause, and counts those that it has no room for.
func (m *message) listCauses(label string, causes []ci.FleetCause) (omitted int) {
	var s section
	for _, c := range causes[:min(len(causes), listedCauses)] {
		s.lines = append(s.lines, append(withMinions(bold(label, c.Count), c.Minions, 1, c.Count), words(" in "), names(c.SLS, c.State)))
	}
	if len(s.lines) > 0 {
		m.sections = append(m.sections, s)
	}
	return len(causes) - len(s.lines)
}
