package store

import (
	"os"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

func TestTheFactsOfReportsAreStored(t *testing.T) {
	s, run := sqliteSite(t).open(t), fullRun("run-1")
	lease := create(t, s, run)
	run.Minions[1].Reason, run.Minions[1].ToleratedBy = ci.CodeRenderError.Because("No state ran").Quoting("line 3"), ci.ToleranceFailures
	run.Reason, run.Steps[0].Unnamed = ci.CodeMinionsDown.SummingUp("One is down."), true
	results := []ci.Result{{Minion: run.Minions[1], UnexpectedChanges: []int{0, 2}}}
	told := []ci.Event{{Seq: 1, At: noon, Type: "stage", Kind: ci.StageApproval}}
	check(t, s.Save(t.Context(), lease, Update{Run: &run, Results: results, Events: told}))
	equal(t, get(t, s, run.ID), run)
	equal(t, readResults(t, s.Results(t.Context(), run.ID, ""), nil), results)
	equal(t, events(t, s, run.ID, 0), told)
}

func TestStagesOfFormat1GetTheirKinds(t *testing.T) {
	run, err := storedRun{head: []byte(`{"id": "old", "stages": [{"name": "require_up"}, {"name": "refresh"}, {"name": "wave 1"}, {"name": "check_idempotent"}]}`)}.decodeHead()
	check(t, err)
	var kinds []string
	for _, s := range run.Stages {
		kinds = append(kinds, s.Kind)
	}
	equal(t, kinds, []string{ci.StageRequireUp, ci.StageRefresh, "", ci.StageIdempotent})
}

func TestARunOfEveryFormatIsReported(t *testing.T) {
	eachFixture(t, "testdata/format*.db", func(t *testing.T, _ int, content []byte) {
		d := sqliteSite(t)
		check(t, os.WriteFile(d.Database, content, 0o600))
		s := d.open(t)
		var text strings.Builder
		check(t, report.Text(&text, get(t, s, "finished"), s.Results(t.Context(), "finished", "")))
		for _, want := range []string{"FAILED  deploy", "exit 2\n    disk full", "ALLOWED  allow.failures 50%\n", "tolerated 1, with no record of the rule: web2"} {
			if !strings.Contains(text.String(), want) {
				t.Errorf("%q is missing from:\n%s", want, text.String())
			}
		}
	})
}
