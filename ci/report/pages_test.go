package report_test

import (
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

const signature = "exp=1&sig=a%2Bb"

func (f fixture) of(minion string) ci.Results {
	return ci.ResultsOf(slices.DeleteFunc(slices.Clone(f.results), func(r ci.Result) bool { return r.ID != minion }))
}

func page(w io.Writer, run ci.Run, results ci.Results) error {
	return report.Page(w, run, results, report.PageOptions{Query: signature})
}

func listPage() report.ListPage {
	list := report.ListPage{Caller: "web-team", Next: "a&b", Minion: "web1"}
	for _, f := range []fixture{fleet(200), plans(), everyKindOfStep(), rollout(), tolerant(), canceled()} {
		list.Runs = append(list.Runs, f.run)
	}
	return list
}

var styleSheet = regexp.MustCompile(`(?s)<style>.*</style>`)

func TestGoldenPages(t *testing.T) {
	f := everyKindOfStep()
	for name, render := range map[string]renderer{
		"run":   page,
		"list":  func(w io.Writer, _ ci.Run, _ ci.Results) error { return report.List(w, listPage()) },
		"login": func(w io.Writer, _ ci.Run, _ ci.Results) error { return report.Login(w, "That <token> is not known.") },
		"minion": func(w io.Writer, run ci.Run, _ ci.Results) error {
			return report.MinionPage(w, run, f.of("web2"), "web2", report.PageOptions{Query: signature})
		},
	} {
		golden(t, "page-"+name+".html", styleSheet.ReplaceAllString(f.as(t, render), "<style></style>"))
	}
}

func TestAnEmptyListSaysWhy(t *testing.T) {
	search := url.Values{"search": {"<b>x"}}
	for want, page := range map[string]report.ListPage{
		"No runs yet":                      {},
		"There are no older runs":          {Query: url.Values{"cursor": {"9"}}},
		"No run that you may see matches":  {Query: search},
		"No older run that you may see":    {Query: url.Values{"search": {"x"}, "cursor": {"9"}}},
		"The search is not finished":       {Query: search, Next: "9"},
		"./?cursor=9&amp;search=%3Cb%3Ex":  {Query: search, Next: "9"},
		`href="./?name=%2Aweb%2A"`:         {Name: "web"},
		"use Minion status":                {Minion: "web1", Status: "failed"},
		"No runs were looked for. Correct": {Query: search, Problems: []*ci.FieldError{{Field: "search", Message: "is <b>x"}}},
	} {
		var got strings.Builder
		if err := report.List(&got, page); err != nil {
			t.Fatal(err)
		}
		wantAll(t, got.String(), want)
		if strings.Contains(got.String(), "<b>x") || page.Next != "" && strings.Contains(got.String(), "No run") {
			t.Errorf("%q: the page has a filter's markup, or denies runs that it has not looked at", want)
		}
	}
}

func TestTheFileNeedsNoService(t *testing.T) {
	for name, build := range handmade {
		f := build()
		f.run.Request.Source.URL = ""
		got := f.as(t, report.HTML)
		for _, link := range regexp.MustCompile(` (?:href|src)="([^"]*)"`).FindAllStringSubmatch(got, -1) {
			if anchor, local := strings.CutPrefix(link[1], "#"); link[1] != "data:," && (!local || !strings.Contains(got, `id="`+anchor+`"`)) {
				t.Errorf("%s: the link %q leads nowhere", name, link[1])
			}
		}
		if strings.Contains(got, "fetch(") || strings.Contains(got, "connect-src") {
			t.Errorf("%s may call a service", name)
		}
	}
}

func TestTheFileKeepsTheFailuresWhenNotEverythingFits(t *testing.T) {
	states := slices.Repeat([]ci.State{changed("config")}, 200)
	run, results := generated(500, func(i int) ci.Result {
		if i == 499 {
			return applied("web499", unchanged("only on the last"), command("migrate", 1, "disk full"))
		}
		return applied(fmt.Sprintf("web%03d", i), states...)
	}, new(int))
	wantAll(t, rendered(t, report.HTML, run, results), "app: only on the last", "more minions did not fit in this file")
}

func TestTheTimelineIsToScale(t *testing.T) {
	f := orchestration([]ci.Step{{ID: "a", Status: ci.Passed, DurationMS: 1000}, {ID: "b", Status: ci.Passed, DurationMS: 3000}})
	wantAll(t, f.as(t, page), `<rect x="0.00%" width="25.00%"`, `<rect x="25.00%" width="75.00%"`)
}

func TestAQueuedRunSaysWhomItWaitsFor(t *testing.T) {
	f := fixture{run: ci.Run{ID: "b", Outcome: ci.Outcome{Status: ci.Queued}, WaitingFor: "a", Request: stateRequest()}}
	wantAll(t, f.as(t, page), "waiting for run <code>a</code>", `data-events="./b/events?states=true&amp;exp=1&amp;sig=a%2Bb"`)
}
