package report_test

import (
	"fmt"
	"html"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

func (f fixture) minionPage(t *testing.T, minion string) string {
	return f.as(t, func(w io.Writer, run ci.Run, _ ci.Results) error {
		return report.MinionPage(w, run, f.of(minion), minion, report.PageOptions{Query: signature})
	})
}

// wholeOutput follows a page's first link to the rest of something.
func (f fixture) wholeOutput(t *testing.T, page string) string {
	t.Helper()
	link := regexp.MustCompile(`href="\?([^"]*)">See all of it`).FindStringSubmatch(page)
	if link == nil {
		t.Fatal("nothing leads to the rest")
	}
	query, err := url.ParseQuery(html.UnescapeString(link[1]))
	if err != nil || query.Get("sig") != "a+b" {
		t.Fatalf("the link %s has lost its signature (%v)", link[1], err)
	}
	return f.as(t, func(w io.Writer, run ci.Run, results ci.Results) error {
		return report.Output(w, run, results, query.Get("minion"), query.Get("output"))
	})
}

func TestWhateverIsCutLeadsToAllOfIt(t *testing.T) {
	const id = "a&b #1"
	lines := strings.Repeat("line\n", 300) + "the middle\x1b[0m\n" + strings.Repeat("line\n", 300)
	line := strings.Repeat("x", 2000) + "the middle" + strings.Repeat("x", 2000)
	returned, unexplained := applied(id), silent(id)
	returned.Return, unexplained.Reason = jsonOf(lines), ci.CodeBadReturn.Because("%s", line)
	bulky := slices.Repeat([]ci.State{{ID: "bulky", Status: ci.Passed, Comment: strings.Repeat(strings.Repeat("x", 400)+"\n", 100)}}, 100)
	for name, r := range map[string]ci.Result{
		"many lines":      applied(id, changed("config"), command("migrate", 1, lines)),
		"a long line":     applied(id, command("migrate", 1, line)),
		"a return":        returned,
		"a reason":        unexplained,
		"too many states": applied(id, append(bulky, unchanged("the middle"))...),
	} {
		f := runOf(stateRequest(), r)
		page := f.minionPage(t, id)
		whole := f.wholeOutput(t, page)
		if strings.Contains(page, "the middle") || !strings.Contains(whole, "the middle") || strings.Contains(whole, "\x1b") {
			t.Errorf("%s: the page was not cut, or its link gave %.200q", name, whole)
		}
	}
}

func TestOnlyOutputThatIsCutSaysSo(t *testing.T) {
	wantAll(t, longOutput().as(t, page), "More of this on "+fqdn(1), "This is cut short.")
	wantAll(t, longOutput().as(t, report.HTML), "This is cut short. The run's results have all of it.")
	if got := runOf(stateRequest(), applied("web1", command("unpack", 1, "Unpacking ... failed"))).as(t, page); strings.Contains(got, `class="rest`) {
		t.Error("a short output is said to be cut")
	}
}

func TestAMinionsFailureHasRoomHoweverMuchPassedBeforeIt(t *testing.T) {
	bulky := slices.Repeat([]ci.State{{ID: "bulky", Status: ci.Passed, Comment: strings.Repeat(strings.Repeat("x", 400)+"\n", 100)}}, 100)
	f := orchestration([]ci.Step{{ID: "a", Status: ci.Passed}, {ID: "b", Status: ci.Failed}},
		inStep(1, applied("web1", bulky...)), inStep(2, applied("web1", append(bulky, command("migrate", 1, "disk full"))...)))
	top, _, _ := strings.Cut(f.minionPage(t, "web1"), "bulky")
	wantAll(t, top, "Step 2: b", "disk full")
}

func TestARunningMinionIsHeadedByItsWorstResultSoFar(t *testing.T) {
	wantAll(t, running(everyKindOfStep(), 4).minionPage(t, "web2"), `<div class="verdict">failed</div>`)
}

// Each of the 14 changes is on another half of the fleet, so the lists alone would name 70,000 minions.
func TestPagesOfTenThousandLongIDsStayInBounds(t *testing.T) {
	run, results := generated(10_000, func(i int) ci.Result {
		var states []ci.State
		for bit := range 14 {
			if i>>bit&1 == 1 {
				states = append(states, changed(fmt.Sprint("state ", bit)))
			}
		}
		if i%2 == 0 {
			states = append(states, command("migrate", 1, fmt.Sprint("no route to host ", i)))
		}
		return applied(fqdn(i), states...)
	}, new(int))
	run.Request.Test = true
	for name, render := range map[string]renderer{"page": page, "file": report.HTML} {
		got := rendered(t, render, run, results)
		t.Logf("%s: %d bytes", name, len(got))
		if wantAll(t, got, fqdn(9999)); len(got) > 12<<20 {
			t.Errorf("%s has %d bytes", name, len(got))
		}
	}
}

func TestAFailureInFinallyIsNamedAboveTheFleetOfTheWork(t *testing.T) {
	page := failedFinally().as(t, approversPage)
	top, _, _ := strings.Cut(page, `<section id="fleet">`)
	wantAll(t, top, "Finally did not pass", `href="#finally-cause-1"`, "undrain (cmd.run), exit 7")
	wantAll(t, page, `id="finally-cause-1"`)
}

func TestTheWorkIsNotShownUnderTheHeadingOfFinally(t *testing.T) {
	f := failedFinally()
	f.results[1].ID = "web1"
	_, below, _ := strings.Cut(f.minionPage(t, "web1"), "<h3>Finally</h3>")
	wantAll(t, below, "<h3>The work</h3>")
}
