package report_test

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

var watchedAt = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func failingMinion(id, sls, state, message string, hoursAgo int) ci.FleetMinion {
	since := watchedAt.Add(-time.Duration(hoursAgo) * time.Hour)
	f := ci.Failure{SLS: sls, State: state, Reason: *ci.CodeStateFailed.Because("%s", message), Since: since, At: watchedAt, JID: "20260304120000000000"}
	return ci.FleetMinion{ID: id, Status: ci.Failed, Reason: &f.Reason, Since: since, LastSeen: watchedAt, Failures: []ci.Failure{f}}
}

func watchedFleet() []ci.FleetMinion {
	blocked := failingMinion("web10.example.com", "tls", "renew web10", "tls: renew web10 (cmd.run) failed, exit 1: rate limited\ntry again in 1h", 30)
	blocked.Failures = append(blocked.Failures, ci.Failure{SLS: "nginx", Reason: *ci.CodeBlocked.Because("nginx: reload did not run."), Since: watchedAt})
	return []ci.FleetMinion{
		failingMinion("db1", "postgres", "vacuum", "postgres: vacuum (cmd.run) failed: disk full", 1),
		{ID: "ghost", Status: ci.Stale, Reason: ci.CodeNoResult.Because("No state run has been seen on it."), Since: watchedAt},
		{ID: "web1.example.com", Status: ci.Passed, Since: watchedAt, LastSeen: watchedAt},
		failingMinion("web2.example.com", "tls", "renew web2", "tls: renew web2 (cmd.run) failed, exit 1: rate limited\ntry again in 2h", 2),
		blocked,
	}
}

func watchedHistory(m ci.FleetMinion) ci.History {
	return ci.History{FleetMinion: m, Next: "1-2", Entries: []ci.HistoryEntry{
		{At: watchedAt, Status: ci.Failed, Reason: m.Reason, Origin: ci.OriginSchedule, By: m.ID, Work: m.Failures[0].SLS, JID: "20260304120000000000",
			Counts: ci.Counts{States: 9, Failed: 1}, States: []ci.State{{ID: m.ID, Function: "cmd.run", Status: ci.Failed, Comment: m.Reason.Message}}},
		{At: watchedAt.Add(-time.Hour), Status: ci.Passed, Origin: ci.OriginRun, By: "web-team", Work: "deploy", DryRun: true, Run: "r1", Counts: ci.Counts{States: 2, Changed: 1}},
		{At: watchedAt.Add(-2 * time.Hour), Status: ci.NotRun, Origin: ci.OriginDismissal, By: "ops", Work: "typo"},
	}}
}

// watchedForms writes a fleet, and the history of its last minion, in every form.
func watchedForms(t *testing.T, minions []ci.FleetMinion) map[string]string {
	var summary report.FleetSummary
	for _, m := range minions {
		summary.Add(m)
	}
	forms, history := map[string]string{}, watchedHistory(minions[len(minions)-1])
	for name, write := range map[string]func(io.Writer) error{
		"fleet.txt":    func(w io.Writer) error { return report.FleetText(w, minions, "") },
		"fleet.xml":    func(w io.Writer) error { return report.FleetJUnit(w, minions, nil) },
		"history.txt":  func(w io.Writer) error { return report.HistoryText(w, history) },
		"fleet.html":   func(w io.Writer) error { return report.Fleet(w, report.FleetPage{Summary: &summary}) },
		"history.html": func(w io.Writer) error { return report.History(w, report.HistoryPage{History: history}) },
	} {
		var out strings.Builder
		if err := write(&out); err != nil {
			t.Fatal(err)
		}
		forms[name] = out.String()
	}
	return forms
}

func TestGoldenFleet(t *testing.T) {
	forms := watchedForms(t, watchedFleet())
	for _, name := range []string{"fleet.txt", "fleet.xml", "history.txt"} {
		golden(t, "watched-"+name, forms[name])
	}
}

func TestAWatchedMinionsTextStaysText(t *testing.T) {
	const hostile = "<script>\"\x1b[31m\x00\n::error::x\n]]>section_start:1"
	for name, text := range watchedForms(t, []ci.FleetMinion{failingMinion("::a"+hostile, hostile, hostile, hostile, 1)}) {
		if strings.ContainsAny(text, "\x1b\x00") || !strings.HasSuffix(name, ".txt") && strings.Contains(text, "<script>") {
			t.Errorf("%s:\n%s", name, text)
		}
		for line := range strings.Lines(text) {
			if strings.HasSuffix(name, ".txt") && (strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "section_start:")) {
				t.Errorf("%s has the line %q", name, line)
			}
		}
		if name == "fleet.xml" && xml.Unmarshal([]byte(text), new(struct{})) != nil {
			t.Errorf("this is not XML:\n%s", text)
		}
	}
}

func TestAFleetOfManyCausesStaysInBounds(t *testing.T) {
	minions := watchedFleet()
	for i := range 10_000 {
		minions = append(minions, failingMinion(fmt.Sprint("app", i), "app", fmt.Sprint("state ", i), strings.Repeat(`"`, 400), 1))
	}
	forms := watchedForms(t, minions)
	for name, most := range map[string]int{"fleet.txt": 32 << 10, "fleet.html": 1 << 20, "fleet.xml": 30e6} {
		if len(forms[name]) > most || !strings.Contains(forms[name], "ghost") {
			t.Errorf("%s has %d bytes, or lacks the stale minion", name, len(forms[name]))
		}
	}
	wantAll(t, forms["fleet.xml"], `tests="10005" failures="10003" errors="1"`)
	wantAll(t, forms["fleet.txt"], "9972 more causes not shown")
}
