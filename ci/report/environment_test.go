package report_test

import (
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

func TestEveryReportShowsTheEnvironmentAsText(t *testing.T) {
	f := rollout()
	f.run.Environment = "<b>`eu`"
	const escaped = "&lt;b&gt;`eu`"
	for name, want := range map[string][]string{
		"txt":  {"  [<b>`eu`]  ", "Run " + f.run.ID + " in <b>`eu`\n"},
		"md":   {" in `` <b>`eu` ``: "},
		"xml":  {`<property name="environment" value="` + escaped + `">`, "<system-out>Environment: " + escaped},
		"json": {`"environment":"\u003cb\u003e`},
		"html": {"<title>[" + escaped + "] ", "<b>" + escaped + "</b></span></div></header>"},
	} {
		wantAll(t, f.as(t, renderers[name]), want...)
	}
	wantAll(t, report.Headline(f.run), " [<b>`eu`] ")
}

func TestTheEnvironmentRenamesNoJUnitCase(t *testing.T) {
	for name, build := range handmade {
		f := build()
		before := casesOf(t, f.as(t, report.JUnit))
		f.run.Environment = "production"
		if diff := cmp.Diff(before, casesOf(t, f.as(t, report.JUnit))); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestARunsPagesPreferItsOwnEnvironment(t *testing.T) {
	f, options := rollout(), report.PageOptions{Frame: report.Frame{Environment: "renamed"}}
	for own, want := range map[string]string{"": "<title>[renamed] ", "production": "<title>[production] "} {
		f.run.Environment = own
		wantAll(t, f.as(t, func(w io.Writer, run ci.Run, results ci.Results) error { return report.Page(w, run, results, options) }), want)
		wantAll(t, f.as(t, func(w io.Writer, run ci.Run, results ci.Results) error {
			return report.MinionPage(w, run, results, run.Minions[0].ID, options)
		}), want)
	}
}

func TestTheFleetsReportsShowTheEnvironment(t *testing.T) {
	minions := watchedFleet()
	for i := range minions {
		minions[i].Environment = "production"
	}
	forms := watchedForms(t, minions)
	wantAll(t, forms["fleet.txt"], "\nFAILED  [production]  ")
	wantAll(t, forms["fleet.xml"], `<property name="environment" value="production">`)
	if first, _, _ := strings.Cut(forms["history.txt"], ":"); !strings.HasSuffix(first, " in production") {
		t.Errorf("the history begins with %q", first)
	}
}
