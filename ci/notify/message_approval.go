package notify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

// An approval's message gives the values of these fields of the request. It only names the others: a
// pillar or an argument may hold a secret that nothing has masked, and a channel has many readers.
var shownFields = []string{"kind", "target", "target_type", "sls", "function", "jid", "test", "batch", "canary", "subset", "lock", "retry_of"}

// The message tells of these in other places.
var fieldsToldElsewhere = []string{"name", "source", "saltenv", "approval", "approval_wait"}

func approvalMessage(run ci.Run, page string) message {
	awaited, _ := run.Awaited()
	m := message{prefix: "🟡 ", headline: approvalHeadline(run)}
	if awaited.Point == ci.ApproveCanary {
		m.sections = append(m.sections, describeCanary(run))
	}
	m.sections = append(m.sections, describeRequest(run.Request))
	if hidden := run.Request.MaskedFields(); len(hidden) > 0 {
		m.sections = append(m.sections, section{lines: []line{
			append(withMinions(words("Parts of the request are masked, in"), hidden, shownMinions, len(hidden)), words(". An approval covers them too.")),
		}})
	}
	m.addRevision(run)
	m.sections = append(m.sections, section{
		lines: []line{
			{bold("Approve by %s", awaited.Until.UTC().Format(timeLayout)), words(", or the run is canceled.")},
			{words("Another caller with allow.approve signs in to the run's page, or reads the whole request and approves with:")},
		},
		detail: fmt.Sprintf("saltproof approve %[1]s --show\nsaltproof approve %[1]s --point %[2]s", run.ID, awaited.Point),
	})
	m.addOrigin(run, "Review", page)
	return m
}

func approvalHeadline(run ci.Run) string {
	work := run.Request.Title()
	if run.Request.Name != "" {
		work = run.Request.Name + " (" + work + ")"
	}
	if run.Request.DryRun() {
		work = "dry run of " + work
	}
	needed := "APPROVAL NEEDED" + environmentTag(run.Environment) + " "
	if awaited, _ := run.Awaited(); awaited.Point == ci.ApproveCanary {
		return needed + work + ": to go on after the canary"
	}
	return needed + work + ": to start"
}

// describeCanary also shows the failures that allow.failures let through, which are a reason to refuse.
func describeCanary(run ci.Run) (s section) {
	var passed, failed, waiting []string
	for _, minion := range run.Minions {
		switch minion.Status {
		case ci.Passed:
			passed = append(passed, minion.ID)
		case ci.Pending:
			waiting = append(waiting, minion.ID)
		default:
			failed = append(failed, minion.ID)
		}
	}
	add := func(label string, minions []string) {
		if len(minions) > 0 {
			s.lines = append(s.lines, withMinions(bold("%s on %d", label, len(minions)), minions, shownMinions, len(minions)))
		}
	}
	add("Passed", passed)
	add("Did not pass", failed)
	add("Still to run", waiting)
	return s
}

func describeRequest(req ci.Request) section {
	var shown, others []string
	for _, field := range report.RequestFields(req) {
		switch {
		case slices.Contains(shownFields, field.Name):
			// Each is cut by itself, so that a long target cannot push the states out.
			shown = append(shown, field.Name+": "+escape(field.Value, detailSize/6, nil))
		case !slices.Contains(fieldsToldElsewhere, field.Name):
			others = append(others, field.Name)
		}
	}
	heading := line{bold("The request")}
	if len(others) > 0 {
		heading = append(heading, words(", which also sets "), names(others...))
	}
	return section{lines: []line{heading}, detail: strings.Join(shown, "\n")}
}
