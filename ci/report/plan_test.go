package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/report"
)

func dryRunOf(results ...ci.Result) fixture {
	req := stateRequest()
	req.Test = true
	return runOf(req, results...)
}

func plannedFile(id, diff string) ci.State {
	s := changed(id)
	s.Name = "/etc/" + id
	s.Comment = "The file " + s.Name + " is set to be changed\nNote: No changes made, actual changes may\nbe different due to other states."
	s.Changes = jsonOf(map[string]string{"diff": diff})
	return s
}

func diffOf(lines int, text string) string {
	return "--- \n+++ \n@@ -1 +1 @@\n" + strings.Repeat("+"+text+"\n", lines) + "+the end of " + text + "\n"
}

func headingsOf(markdown string) []string {
	return slices.DeleteFunc(linesOf(markdown), func(line string) bool { return !strings.HasPrefix(line, "### ") })
}

func TestEveryChangeAndFailureHasALineBeforeAnyDetail(t *testing.T) {
	var states []ci.State
	var lines []string
	for i := range 12 {
		states = append(states, command(fmt.Sprint("check", i), 1, "refused\n"+strings.Repeat("why\n", 20)))
		lines = append(lines, fmt.Sprintf("app: check%d (cmd.run), exit 1: refused\n", i))
	}
	for i := range 400 {
		states = append(states, plannedFile(fmt.Sprint("file", i), diffOf(30, "a setting")))
		lines = append(lines, fmt.Sprintf("/etc/file%d: +31 -0 lines  (app: file%[1]d)\n", i))
	}
	got := dryRunOf(applied("web1", states...), applied("web2", states...)).as(t, report.Markdown)
	before, folded, _ := strings.Cut(got, "<details>")
	wantAll(t, before, lines...)
	wantAll(t, folded, "+the end of a setting", "did not fit")
	if diff := cmp.Diff([]string{"### Failed on 2: 12 causes", "### Would change on 2", "### Minions"}, headingsOf(got)); diff != "" {
		t.Error(diff)
	}
	if strings.Contains(got, "No changes made") || len(got) < 59_000 {
		t.Errorf("it has Salt's note, or leaves room unused with %d bytes", len(got))
	}
}

func TestUnexpectedChangesAreToldWithoutSaltsNote(t *testing.T) {
	r := applied("web1", plannedFile("site", "+x"))
	r.Status, r.Reason = ci.Failed, ci.CodeChanged.Because("No change was expected, but these would change: site.")
	r.UnexpectedChanges = []int{0}
	if got, want := causesOf(t, dryRunOf(r))[0].Detail, "app: site (file.managed): The file /etc/site is set to be changed"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestDiffsAreWholeWhileTheyFit(t *testing.T) {
	longLine := strings.Repeat("x", 1000) + " the middle " + strings.Repeat("x", 1000)
	f := dryRunOf(applied("web1", plannedFile("huge", diffOf(9000, "huge file")), plannedFile("long", diffOf(300, "long")), plannedFile("wide", diffOf(0, longLine))))
	wantAll(t, f.as(t, report.Markdown), "+the end of long", longLine, "+huge file\n [", "lines left out]", "did not fit")
	for _, render := range []renderer{report.Text, report.HTML} {
		wantAll(t, f.as(t, render), "the end of huge file", longLine)
	}
}

func TestAPlanThatCannotFitKeepsTheMinionThatDiffers(t *testing.T) {
	for count, want := range map[int]string{1500: "app: file1499 (file.managed)\n", 6000: "lines left out]"} {
		var states []ci.State
		for i := range count {
			states = append(states, plannedFile(fmt.Sprint("file", i), diffOf(1, "x")))
		}
		got := dryRunOf(applied("web1", states...), applied("web2", append(states, changed("only here"))...)).as(t, report.Markdown)
		wantAll(t, got, want, "app: only here (file.managed)", "did not fit", "| `web2` |")
	}
}

func TestListsThatDoNotFitAreCountedAndTheRoomIsUsed(t *testing.T) {
	var results []ci.Result
	for i := range 2000 {
		results = append(results, applied(fmt.Sprintf("web%04d", i), plannedFile(fmt.Sprint("net/", i), diffOf(1, "x"))))
	}
	got := dryRunOf(results...).as(t, report.Markdown)
	shown := len(headingsOf(got))
	if want := fmt.Sprintf("And %d more groups of minions", 2000-shown); shown < 500 || len(got) > 65_000 || !strings.Contains(got, want) {
		t.Errorf("%d lists in %d bytes, ending:\n%s", shown, len(got), got[len(got)-500:])
	}
}

func TestMarkdownKeepsItsLimitAndClosesItsFolds(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		var results []ci.Result
		minions, states := rapid.IntRange(1, 60).Draw(rt, "minions"), rapid.IntRange(1, 25).Draw(rt, "states")
		text := strings.Repeat("##[`", rapid.IntRange(1, 40).Draw(rt, "width"))
		lines, failing := rapid.IntRange(0, 12).Draw(rt, "lines"), rapid.IntRange(0, 3).Draw(rt, "failing")
		for m := range minions {
			var own []ci.State
			for s := range states {
				if id := fmt.Sprint(m%(s+1), "/", s, text); s < failing {
					own = append(own, command(id, 1, diffOf(lines, text)))
				} else {
					own = append(own, plannedFile(id, diffOf(lines, text)))
				}
			}
			results = append(results, applied(fmt.Sprintf("web%02d", m), own...))
		}
		got := dryRunOf(results...).as(t, report.Markdown)
		if len(got) > 61_000 || strings.Count(got, "<details>") != strings.Count(got, "</details>") || !strings.Contains(got, "(dry run)**") {
			rt.Fatalf("%d bytes, ending with %s", len(got), lastScreen(got))
		}
		headings := slices.DeleteFunc(headingsOf(got), func(heading string) bool { return !strings.HasPrefix(heading, "### Failed") })
		if slices.Sort(headings); len(slices.Compact(slices.Clone(headings))) < len(headings) {
			rt.Fatalf("headings repeat: %q", headings)
		}
	})
}

// hiddenPlan masks a fleet whose minions have these diffs of one file. After takeover of them, another process goes on.
func hiddenPlan(takeover int, diffs ...string) fixture {
	var results []ci.Result
	var masker *mask.Masker
	for i, diff := range diffs {
		if i == 0 || i == takeover {
			masker = mask.New(nil, ci.Request{Test: true})
		}
		id := fmt.Sprintf("web%02d", i)
		r := applied(id, plannedFile("site", diffOf(0, "private "+strings.ReplaceAll(diff, "OWN", id))))
		masker.Result(&r)
		results = append(results, r)
	}
	return dryRunOf(results...)
}

func TestMinionsWhoseHiddenDiffsDifferAreToldApart(t *testing.T) {
	var each []string
	for i := range 70 {
		each = append(each, fmt.Sprint("address ", i))
	}
	const differs, among = " [HIDDEN CONTENT DIFFERS from other minions]", " [HIDDEN CONTENT DIFFERS among these minions]"
	for name, c := range map[string]struct {
		plan fixture
		want []string
	}{
		"the same":           {hiddenPlan(0, "a", "a", "a"), []string{"3: web00 web01 web02"}},
		"an edit":            {hiddenPlan(0, "edited", "a", "a"), []string{"2: web01 web02", "1: web00" + differs}},
		"no majority":        {hiddenPlan(0, "a", "b"), []string{"1: web00" + differs, "1: web01" + differs}},
		"their own ids":      {hiddenPlan(0, "OWN", "OWN", "OWN"), []string{"3: web00 web01 web02"}},
		"all their ids":      {hiddenPlan(0, "web00 web01", "web00 web01", "web00 web01"), []string{"3: web00 web01 web02"}},
		"another's id":       {hiddenPlan(0, "OWN", "OWN", "web00"), []string{"2: web00 web01", "1: web02" + differs}},
		"several edits":      {hiddenPlan(0, append(each[:5:5], slices.Repeat([]string{"a"}, 6)...)...), []string{"6: web05 web06 web07 web08 web09 web10", "5: web00 web01 web02 web03 web04" + among}},
		"a diff for each":    {hiddenPlan(0, each...), []string{"70: web00 web01 and 40 more" + among}},
		"after the takeover": {hiddenPlan(2, "a", "a", "a"), []string{"2: web00 web01", "1: web02 [hidden content not compared with all others, as the run was taken over]"}},
	} {
		var got []string
		lines := linesOf(c.plan.as(t, report.Text))
		for i, line := range lines {
			if minions, found := strings.CutPrefix(line, "WOULD CHANGE on "); found {
				if at := strings.Index(minions, " and "); at >= 0 {
					minions = minions[:len("70: web00 web01")] + minions[at:]
				}
				note, _, _ := strings.Cut(lines[i+1], "file.managed")
				got = append(got, strings.TrimSpace(minions+" "+strings.TrimSpace(note)))
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		for format, render := range renderers {
			got := c.plan.as(t, render)
			secrets := append(strings.Fields(c.plan.results[0].States[0].Fingerprint), "private")
			if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(got, secret) }) {
				t.Errorf("%s: %s shows the diff or its fingerprint", name, format)
			}
		}
	}
}

func TestALineSaysWhatSaltWouldDoAndNoMore(t *testing.T) {
	for _, c := range []struct{ comment, changes, want string }{
		{"The following packages would be installed/updated: x", `{"x": {"old": "", "new": "1.2"}}`, "x: 1.2"},
		{"", `{"x": {"old": "1.1", "new": ""}, "y": {"old": 1, "new": 2}}`, "x: 1.1 -> nothing; y: 1 -> 2"},
		{"The following packages would be installed/updated: y", "", "x: The following packages would be installed/updated: y"},
		{"User x set to be added", "", "x: User set to be added"},
		{"These attributes are set to be changed:\nshell: sh\n", "", "x: These attributes are set to be changed: shell: sh"},
		{"File x is set to be changed", `{"mode": "0600", "diff": "<show_changes=False>"}`, "x: mode: 0600; diff: <show_changes=False>"},
		{"", `{"removed": ["x/a", "x/b"]}`, `x: removed: ["x/a","x/b"]`},
		{"", `{"out": "one\ntwo\n"}`, "x: out: 2 lines"},
		{"", `"done"`, "x: done"},
	} {
		s := ci.State{ID: "x", SLS: "app", Function: "a.b", Status: ci.Passed, Changed: true, Comment: c.comment, Changes: []byte(c.changes)}
		wantAll(t, dryRunOf(applied("web1", s)).as(t, report.Text), "  "+c.want+"  (app)\n")
	}
}

func BenchmarkPlanOfALargeFleet(b *testing.B) {
	run, results := largeFleet(new(int))
	run.Request.Test = true
	for b.Loop() {
		rendered(b, report.Markdown, run, results)
	}
}
