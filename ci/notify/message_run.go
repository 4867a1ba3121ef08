package notify

import (
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

// These parts are in the message of a verdict and in that of an approval.

// addRevision says which saltenv and commit a run was given.
func (m *message) addRevision(run ci.Run) {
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
