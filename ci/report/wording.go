package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// Headline is a run in one plain line: "FAILED state app on web*: 1 failed of 2".
func Headline(run ci.Run) string {
	return shout(run.Status) + " " + title(run.Request) + ": " + conclusion(run.Outcome, run.Request)
}

// word is a status as people say it.
func word(s ci.Status) string {
	if s == ci.NoReturn {
		return "silent"
	}
	return strings.ReplaceAll(string(s), "_", " ")
}

func shout(s ci.Status) string { return strings.ToUpper(word(s)) }

// minionWord tells apart the minions that a status lumps together.
func minionWord(m ci.Minion, dryRun bool) string {
	switch {
	case m.Tolerated && m.Status != ci.Passed:
		return "tolerated"
	case m.Status != ci.Passed:
		return word(m.Status)
	case m.Counts.Changed == 0:
		return "ok"
	case dryRun:
		return "would change"
	}
	return "changed"
}

// loud capitalises the words that must stand out without colour.
func loud(word string) string {
	if word == "failed" || word == "silent" || word == "unverified" || word == "error" {
		return strings.ToUpper(word)
	}
	return word
}

func capital(s string) string { return strings.ToUpper(s[:min(1, len(s))]) + s[min(1, len(s)):] }

func title(req ci.Request) string {
	text := cmp.Or(short(req.Title()), "run")
	if req.Name != "" {
		text = short(req.Name) + " (" + text + ")"
	}
	if req.DryRun() {
		return "dry run of " + text
	}
	return text
}

// verdictLine ends a report.
func verdictLine(o ci.Outcome, req ci.Request) string {
	text := conclusion(o, req)
	if req.DryRun() {
		text += " (dry run)"
	}
	if strings.HasPrefix(text, "at step") {
		return shout(o.Status) + " " + text
	}
	return shout(o.Status) + ": " + text
}

var phrases = map[ci.Code]string{
	ci.CodeNoMinions:       "no minion matched",
	ci.CodeFinallyFailed:   "the finally request did not pass",
	ci.CodeSaltUnreachable: "Salt could not be reached",
	ci.CodeLoginFailed:     "Salt refused the login",
	ci.CodeDenied:          "Salt denied the request",
	ci.CodeClientDisabled:  "a salt-api client is disabled",
	ci.CodeSaltError:       "Salt gave an error",
	ci.CodePublishUnknown:  "unknown whether Salt started the work",
	ci.CodeTimeout:         "timed out",
	ci.CodeCanceled:        "stopped before the end",
	ci.CodeInternal:        "internal error",
}

// conclusion gives the grounds of a verdict in a few words.
func conclusion(o ci.Outcome, req ci.Request) string {
	s := o.Summary
	switch {
	case !o.Status.Finished():
		return "no verdict yet"
	case o.Status == ci.Passed:
		return passedConclusion(o, req)
	case o.Status == ci.Failed && hasTimeline(o, req) && failedStep(o.Steps) > 0:
		return fmt.Sprintf("at step %d of %d", failedStep(o.Steps), len(o.Steps))
	case o.Status == ci.Failed && s.Failed+s.NoReturn > s.Tolerated:
		return fmt.Sprintf("%s of %d", and(counted(s.Failed, "failed"), counted(s.NoReturn, "silent"), counted(s.NotRun, "not run")), s.Total)
	case o.Reason == nil:
		return "no reason was recorded"
	case req.Kind == ci.KindRunner && o.Status == ci.Failed:
		return "the runner failed"
	}
	return cmp.Or(phrases[o.Reason.Code], strings.ReplaceAll(short(string(o.Reason.Code)), "_", " "))
}

func passedConclusion(o ci.Outcome, req ci.Request) string {
	s := o.Summary
	var steps, minions string
	if hasTimeline(o, req) {
		steps = plural(len(o.Steps), "step")
	}
	switch {
	case s.Total > 0:
		minions = commas(fmt.Sprintf("%d of %s passed", s.Passed, plural(s.Total, "minion")),
			counted(s.Changed, changedWord(req)), counted(s.Tolerated, "tolerated"))
	case len(o.Steps) == 0:
		minions = "no minion took part"
	}
	return cmp.Or(commas(steps, minions), "the runner succeeded")
}

// tally is "200 minions: 196 passed (190 changed), 3 failed, 1 silent", or nothing without minions.
func tally(o ci.Outcome, req ci.Request) string {
	if len(o.Minions) == 0 {
		return ""
	}
	changed := 0
	for _, m := range o.Minions {
		if m.Status == ci.Passed && m.Counts.Changed > 0 {
			changed++
		}
	}
	s := o.Summary
	passed := counted(s.Passed, "passed")
	if changed > 0 {
		passed += " (" + counted(changed, changedWord(req)) + ")"
	}
	text := plural(s.Total, "minion") + ": " + commas(passed, counted(s.Failed, "failed"),
		counted(s.NoReturn, "silent"), counted(s.NotRun, "not run"), counted(s.Pending, "pending"))
	if s.Tolerated > 0 {
		text += "; " + counted(s.Tolerated, "tolerated")
	}
	return text
}

// minionNote says in a few words what became of a minion.
func minionNote(m ci.Minion, req ci.Request) string {
	c := m.Counts
	var states, why string
	if c.States > 0 {
		states = commas(plural(c.States, "state"), counted(c.Changed, changedWord(req)), counted(c.Failed, "failed"), counted(c.NotRun, "not run"))
	}
	if m.Reason != nil && c.Failed == 0 && m.Reason.Code != ci.CodeSilent {
		why = strings.ReplaceAll(short(string(m.Reason.Code)), "_", " ")
	} else if m.Status == ci.NoReturn {
		why = "no return"
	}
	return commas(states, why)
}

func changedWord(req ci.Request) string {
	if req.DryRun() {
		return "would change"
	}
	return "changed"
}

// took is how long a run worked, or nothing if its times are unknown.
func took(run ci.Run) string {
	if run.StartedAt.IsZero() || run.FinishedAt.IsZero() {
		return ""
	}
	return span(float64(run.FinishedAt.Sub(run.StartedAt).Milliseconds()))
}

// span writes milliseconds no more exactly than a reader cares for.
func span(ms float64) string {
	d := time.Duration(ms * float64(time.Millisecond))
	switch {
	case d < time.Millisecond:
		return ""
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// counted is "3 failed", or nothing for none.
func counted(n int, what string) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n) + " " + what
}

// joined joins the parts that are not empty.
func joined(separator string, parts ...string) string {
	return strings.Join(filled(parts), separator)
}

func commas(parts ...string) string { return joined(", ", parts...) }

func and(parts ...string) string {
	parts = filled(parts)
	if last := len(parts) - 1; last > 0 {
		return commas(parts[:last]...) + " and " + parts[last]
	}
	return commas(parts...)
}

func filled(parts []string) (kept []string) {
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return kept
}

// some lists the first items and counts the others.
func some[T any](items []T, limit int, separator string, show func(T) string) string {
	var shown []string
	for _, item := range items[:min(limit, len(items))] {
		shown = append(shown, show(item))
	}
	text := strings.Join(shown, separator)
	if len(items) > limit {
		text += fmt.Sprintf(" and %d more", len(items)-limit)
	}
	return text
}
