package report_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

func TestEveryReportForPeopleHasWeb2BeforeWeb10(t *testing.T) {
	dryRun := stateRequest()
	dryRun.Test = true
	for what, c := range map[string]struct {
		req    ci.Request
		result func(id string) ci.Result
	}{
		"one cause":   {stateRequest(), func(id string) ci.Result { return applied(id, command("migrate", 1, id+" is full")) }},
		"own causes":  {stateRequest(), func(id string) ci.Result { return applied(id, command("migrate", len(id), "full")) }},
		"changes":     {stateRequest(), func(id string) ci.Result { return applied(id, changed("config")) }},
		"a plan":      {dryRun, func(id string) ci.Result { return applied(id, changed("config")) }},
		"own plans":   {dryRun, func(id string) ci.Result { return applied(id, changed(id[3:])) }},
		"no changes":  {dryRun, func(id string) ci.Result { return applied(id, unchanged("nginx")) }},
		"own returns": {stateRequest(), func(id string) ci.Result { r := applied(id); r.Return = jsonOf(len(id)); return r }},
	} {
		f := runOf(c.req, c.result("web10"), c.result("web2"))
		for name, render := range map[string]renderer{"text": report.Text, "Markdown": report.Markdown, "JUnit": report.JUnit, "page": page, "file": report.HTML} {
			ids := regexp.MustCompile(`web\d+`).FindAllString(f.as(t, render), -1)
			if len(ids) == 0 || ids[0] != "web2" || ids[len(ids)-1] != "web10" && what != "one cause" {
				t.Errorf("%s, %s: %v", what, name, slices.Compact(ids))
			}
		}
		if f.run.Minions[0].ID != "web10" {
			t.Errorf("%s: the run's own list was reordered", what)
		}
	}
}
