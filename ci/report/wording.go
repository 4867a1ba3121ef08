package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// word is a status as people say it.
func word(s ci.Status) string {
	if s == ci.NoReturn {
		return "silent"
	}
	return strings.ReplaceAll(string(s), "_", " ")
}

func upperStatus(s ci.Status) string { return strings.ToUpper(word(s)) }

// statusOf tells a minion whose return proves nothing from one that gave none.
func statusOf(m ci.Minion) ci.Status {
	if m.Status == ci.NoReturn && m.ReasonCode() == ci.CodeUnverified {
		return ci.Unverified
	}
	return m.Status
}

// minionWord tells apart the minions that share a status.
func minionWord(m ci.Minion, dryRun bool) string {
	switch {
	case m.Tolerated && m.Status != ci.Passed:
		return "tolerated"
	case m.Status != ci.Passed:
		return word(statusOf(m))
	case m.Counts.Changed == 0:
		return "ok"
	}
	return changedWord(dryRun)
}

// upperIfFailing capitalises the words that must stand out without colour.
func upperIfFailing(word string) string {
	if word == "failed" || word == "silent" || word == "unverified" || word == "error" {
		return strings.ToUpper(word)
	}
	return word
}

func asIs(s string) string { return s }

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

// minionNote says in a few words what became of a minion.
func minionNote(m ci.Minion, req ci.Request) string {
	c := m.Counts
	var states, why string
	if c.States > 0 {
		states = commas(plural(c.States, "state"), counted(c.Changed, changedWord(req.DryRun())), counted(c.Failed, "failed"), counted(c.NotRun, "not run"))
	}
	switch {
	case m.Reason == nil || c.Failed > 0 || m.Status == ci.NotRun:
	case m.Reason.Code == ci.CodeSilent:
		why = "no return"
	case m.Reason.Code == ci.CodeRetcode:
		why = "exit code"
	case m.Reason.Code == ci.CodeChanged:
		why = "no change was expected"
	case m.Tolerated || m.Reason.Code != ci.CodeUnverified:
		why = strings.ReplaceAll(short(string(m.Reason.Code)), "_", " ")
	}
	if m.Status != ci.Passed && m.Effect == ci.EffectApplied && m.Reason != nil && m.Reason.Code != ci.CodeChanged && why != "" {
		return joined("; ", states, "after the work: "+why) // the counts are the work's
	}
	return commas(states, why)
}

func changedWord(dryRun bool) string {
	if dryRun {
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

// notShown says how many things a report had no room for, if any.
func notShown(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("Not shown: %s. The run's results have everything.", plural(n, "more "+what))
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
