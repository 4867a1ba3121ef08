package report_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

func linesOf(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

func lastScreen(text string) string {
	lines := linesOf(text)
	return strings.Join(lines[max(0, len(lines)-30):], "\n")
}

// logFaults gives what a CI system could take amiss in a report.
func logFaults(text string) (faults []string) {
	for _, line := range linesOf(text) {
		if !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) || strings.HasPrefix(strings.TrimSpace(line), "::") ||
			strings.Contains(line, "section_start:") || strings.Contains(line, "section_end:") || strings.Contains(line, "##[") {
			faults = append(faults, line)
		}
	}
	return faults
}

func causesOf(t *testing.T, f fixture) []report.Cause {
	t.Helper()
	causes, err := report.Causes(f.run, ci.ResultsOf(f.results))
	if err != nil {
		t.Fatal(err)
	}
	return causes
}

func TestWhichFailuresAreIdentical(t *testing.T) {
	for _, c := range []struct {
		first, second string
		causes        int
	}{
		{"web1.example.com is full", "web2.example.com is full", 1},
		{"cannot write /srv/web1/x", "cannot write /srv/web2/x", 1},
		{"cannot reach web1", "cannot reach web1", 1},
		{"2026-03-02T12:00:01.123Z lost", "2026-03-03T00:10:09.9Z lost", 1},
		{"held by PID 311", "held by PID 70412", 1},
		{"nginx[311]: bind failed", "nginx[9]: bind failed", 1},
		{"sh: line 1:  311 Killed", "sh: line 1: 70412 Killed", 1},
		{"gave up after 3.2s", "gave up after 1m10s", 1},
		{"/tmp/__salt.tmp.a8x_k2p0.sh: no", "/tmp/__salt.tmp.zz01qwer.sh: no", 1},
		{"jid 20260302120000123456 holds it", "jid 20260302120001654321 holds it", 1},
		{"HTTP 404", "HTTP 503", 2},
		{"version 1.10 not found", "version 1.11 not found", 2},
		{"cannot reach web10", "cannot reach web20", 2},
	} {
		f := runOf(stateRequest(), applied("web1.example.com", command("x", 1, c.first)), applied("web2.example.com", command("x", 1, c.second)))
		if got := causesOf(t, f); len(got) != c.causes {
			t.Errorf("%q and %q are %d causes, want %d", c.first, c.second, len(got), c.causes)
		}
	}
	if got := causesOf(t, runOf(stateRequest(), applied("a", command("x", 1, "")), applied("b", command("x", 2, "")))); len(got) != 2 {
		t.Errorf("two exit codes are %d causes", len(got))
	}
}

func TestACauseIsStderrElseStdoutElseTheComment(t *testing.T) {
	s := command("x", 1, "from stderr")
	for _, c := range []struct{ changes, want string }{
		{`{"retcode":1,"stderr":"from stderr","stdout":"from stdout"}`, "from stderr"},
		{`{"retcode":1,"stderr":" ","stdout":"from stdout"}`, "from stdout"},
		{`{"retcode":1,"stderr":"","stdout":""}`, "Command run"},
		{`["not", "a map"]`, "Command run"},
	} {
		s.Changes = []byte(c.changes)
		if got := causesOf(t, runOf(stateRequest(), applied("a", s)))[0].Detail; got != c.want {
			t.Errorf("%s gave %q", c.changes, got)
		}
	}
}

func TestATracebackIsCutToItsLastFrame(t *testing.T) {
	stderr := "Traceback (most recent call last):\n" + strings.Repeat("  File \"loader.py\", line 1\n    run()\n    ^^^\n", 9) +
		"  File \"app.py\", line 7\n    save()\nOSError: disk on fire"
	want := "OSError: disk on fire\nTraceback (most recent call last):\n  [earlier frames left out]\n  File \"app.py\", line 7\n    save()\nOSError: disk on fire"
	if diff := cmp.Diff(want, causesOf(t, runOf(stateRequest(), applied("a", command("x", 1, stderr))))[0].Detail); diff != "" {
		t.Error(diff)
	}
}

func TestABlockedStateIsBlamedOnItsOwnRequisite(t *testing.T) {
	var got [][]string
	for _, c := range causesOf(t, runOf(stateRequest(), applied("web1",
		command("a", 1, ""), command("b", 1, ""), blocked("after b", "b"), blocked("after a", "a"), blocked("after that", "after b")))) {
		got = append(got, c.Blocked)
	}
	if diff := cmp.Diff([][]string{{"after a"}, {"after b", "after that"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestCausesLeaveOutWhatWasTolerated(t *testing.T) {
	if got := causesOf(t, tolerant()); len(got) != 0 {
		t.Errorf("a run that passed has causes: %v", got)
	}
	if got, want := report.Headline(fleet(200).run), "FAILED state app on G@role:web: 3 failed and 1 silent of 200"; got != want {
		t.Errorf("the headline is %q", got)
	}
}

func TestTheWidestCauseIsOnTheLastScreen(t *testing.T) {
	for others := range 30 {
		long := strings.Repeat("noise\n", 5000) + "the real trouble"
		results := []ci.Result{applied("z1", command("migrate", 3, long)), applied("z2", command("migrate", 3, long))}
		for i := range others {
			results = append(results, applied(fmt.Sprint("a", i), command(fmt.Sprint("other", i), 1, "")))
		}
		got := runOf(stateRequest(), results...).as(t, report.Text)
		wantAll(t, lastScreen(got), "FAILED on 2, same cause", "migrate (cmd.run), exit 3", "the real trouble", "\nFAILED: ")
		if others == 0 && strings.Count(got, "the real trouble") != 1 {
			t.Errorf("a cause that is in view was repeated:\n%s", got)
		}
	}
}

func TestALongOrchestrationFoldsButKeepsItsCleanUp(t *testing.T) {
	named := func(i int) string { return string([]rune{'a' + rune(i/26), 'a' + rune(i%26)}) + "host" }
	for _, node := range []func(int) string{numbered, named} {
		got := longUpdate(node).as(t, report.Text)
		wantAll(t, lastScreen(got), "401 not run  resume timer", "tar: disk full", "FAILED at step 122 of 600")
		if n := len(linesOf(got)); n > 40 {
			t.Errorf("600 steps took %d lines", n)
		}
	}
}

func TestALongRolloutFoldsItsWaves(t *testing.T) {
	f := rollout()
	f.run.Stages = nil
	for i, status := range slices.Concat(slices.Repeat([]ci.Status{ci.Passed}, 300), []ci.Status{ci.Failed}, slices.Repeat([]ci.Status{ci.NotRun}, 99)) {
		f.run.Stages = append(f.run.Stages, ci.Stage{Name: fmt.Sprint("wave ", i+1), Status: status, Minions: 2})
	}
	wantAll(t, f.as(t, report.Text), "wave 1 to wave 300    passed   600 minions", "wave 302 to wave 400  not run  198 minions", "stopped at wave 301.")
}

var fragments = []string{
	"::", ":", " ", "\u00a0", "\t", "\n", "\r", "\x1b[0K", "\x1b", "\x00", "\u0085", "\xff", "section_", "start:", "##", "[", "é",
	"`", "```", "|", `\`, "@all", "<b>", "/merge", "]]>", ".", "x",
}

func TestNoTextCanBreakOutOfAReport(t *testing.T) {
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(fragments), 1, 8), func(s []string) string { return strings.Join(s, "") })
	rapid.Check(t, func(rt *rapid.T) {
		draw := func() string { return text.Draw(rt, "text") }
		state := command(draw(), 1, draw())
		state.SLS = draw()
		states := []ci.State{state, blocked(draw(), "")}
		for range rapid.IntRange(0, 6).Draw(rt, "more states") {
			change := changed(draw())
			change.Name, change.Function, change.Comment = draw(), draw(), draw()
			change.Changes = jsonOf(map[string]any{"diff": draw(), draw(): draw()})
			states = append(states, change, command(draw(), 1, draw()))
		}
		result := applied(draw(), states...)
		result.Warnings = []string{draw()}
		f := runOf(ci.Request{
			Kind: ci.KindState, Name: draw(), Target: draw(), Saltenv: draw(), Source: ci.Source{Commit: draw()}, Test: rapid.Bool().Draw(rt, "dry run"),
		}, result)
		if rapid.Bool().Draw(rt, "orchestration") {
			f = orchestration([]ci.Step{
				{ID: draw(), Status: ci.Failed, Overruled: draw(), Reason: ci.CodeRunnerFailed.Because("%s", draw())},
			}, inStep(1, result))
		}
		markdown := f.as(t, report.Markdown)
		if faults := slices.Concat(logFaults(f.as(t, report.Text)), logFaults(markdown), markupFaults(markdown), junitFaults(t, f)); len(faults) > 0 {
			rt.Fatalf("%q", faults)
		}
	})
}

var foldEdge = regexp.MustCompile(`^(<details><summary>[A-Za-z ]+ \(\d+\)</summary>|</details>)$`)

// markupFaults gives the lines of Markdown in which foreign text could take effect.
func markupFaults(markdown string) (faults []string) {
	fence := ""
	for _, line := range linesOf(markdown) {
		bare := strings.TrimSpace(line)
		switch {
		case strings.HasPrefix(line, "/"):
			faults = append(faults, line)
		case fence != "":
			if strings.HasPrefix(bare, fence) && strings.Trim(bare, "`") == "" {
				fence = ""
			}
		case foldEdge.MatchString(line):
		case strings.HasPrefix(bare, "```") && !strings.Contains(strings.TrimLeft(bare, "`"), "`"):
			fence = bare[:len(bare)-len(strings.TrimLeft(bare, "`"))]
		case strings.ContainsAny(outsideCode(line), "@<[\\`"), strings.HasPrefix(line, "|") && strings.Count(line, "|")-strings.Count(line, `\|`) != 4:
			faults = append(faults, line)
		}
	}
	if fence != "" {
		faults = append(faults, "a fence is left open")
	}
	return faults
}

// outsideCode drops a line's code spans: from a run of backticks to the next run of that length.
func outsideCode(line string) (outside string) {
	for open := 0; line != "" || open > 0; {
		n := len(line) - len(strings.TrimLeft(line, "`"))
		switch {
		case line == "":
			return outside + "`"
		case n == 0 && open == 0:
			outside += line[:1]
		case open == 0:
			open = n
		case open == n:
			open = 0
		}
		line = line[max(n, 1):]
	}
	return outside
}

func TestAStoppedRolloutTellsOfItsAllowanceAndItsCleanUp(t *testing.T) {
	f := rollout()
	f.run.Request.Allow.Failures = ci.Amount{N: 10, Percent: true}
	f.run.Finally.End(ci.Error, ci.CodeTimeout.Because("The run's timeout passed."))
	const closing = "1 failed and 2 not run of 5; finally did not pass either"
	text := f.as(t, report.Text)
	if !strings.Contains(text, "allow.failures 10%: exceeded, 1 did not pass and it allows 0") || !strings.HasSuffix(text, closing+"\n") {
		t.Errorf("the report is:\n%s", text)
	}
	if headline := report.Headline(f.run); !strings.HasSuffix(headline, closing) {
		t.Errorf("the headline is %q", headline)
	}
}

func TestEveryFormatSaysWhereTheMinionsStand(t *testing.T) {
	f := rolledBack()
	standing := report.Standing(f.run)
	want := "[{Not known whether the work ran on 1 [web4]} {May still be working on 1, so not rolled back [web4]} {Rolled back on 2 [web1 web3]} " +
		"{The rollback did not pass on 1 [web2]} {Still drained on 2 (before_wave was sent, and the wave did not pass) [web3 web4]} {Not run on 1 (never touched) [web5]}]"
	if got := fmt.Sprint(standing); got != want {
		t.Errorf("got %s", got)
	}
	for _, render := range []renderer{report.Text, report.JUnit, report.HTML} {
		for _, remark := range standing {
			wantAll(t, f.as(t, render), remark.Label)
		}
	}
}

func TestARetryIsAdvisedOnlyWhereItIsRightForEveryMinion(t *testing.T) {
	failed := applied("web1", command("migrate", 1, "disk full"))
	wantAll(t, runOf(stateRequest(), failed).as(t, report.Text), "Retry these: --retry-of 019cae6c-2a00-7c1e-9d3b-5f0a6e21b7c4\n")
	for _, f := range []fixture{runOf(stateRequest(), failed, silent("web2")), rolledBack(), canceled()} {
		if got := f.as(t, report.Text); strings.Contains(got, "Retry") {
			t.Errorf("a minion may still be working, yet:\n%s", got)
		}
	}
}
