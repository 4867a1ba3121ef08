package report_test

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

// awaitingStart is a run that waits for an approval, with a secret in its pillar.
func awaitingStart() fixture {
	req := stateRequest()
	req.Pillar = map[string]any{"version": "2.1", "db_password": ci.Masked}
	req.Canary, req.Approval, req.Rollback = ci.Amount{N: 1}, ci.ApproveStart, &ci.Request{Kind: ci.KindState, SLS: []string{"previous"}}
	return fixture{run: ci.Run{
		ID: "019cae6c-2a00-7c1e-9d3b-5f0a6e21b7c4", Caller: "web-team", Request: req, Outcome: ci.Outcome{Status: ci.Queued},
		AwaitingApproval: true, Approvals: []ci.Approval{{Point: ci.ApproveStart, Until: time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)}},
	}}
}

func approversPage(w io.Writer, run ci.Run, results ci.Results) error {
	return report.Page(w, run, results, report.PageOptions{Reader: "lead", FormToken: "signed"})
}

var pageAssets = regexp.MustCompile(`(?s)<(style|script)>.*?</(?:style|script)>`)

func TestGoldenPageOfAWaitingRun(t *testing.T) {
	golden(t, "page-waiting.html", pageAssets.ReplaceAllString(awaitingStart().as(t, approversPage), "<$1></$1>"))
}

func TestTheApproverIsShownAllOfTheRequest(t *testing.T) {
	long := strings.Repeat("x", 5000)
	f := awaitingStart()
	f.run.Request = ci.Request{Kind: ci.KindFunction, Function: "cmd.run", Target: long + " or db1 or " + long, Args: []any{
		long + " in a long line " + long, strings.Repeat("true\n", 500) + "among many lines" + strings.Repeat("\ntrue", 500), "\x1b]0; in an escape sequence \a", "<b>\u202e",
	}}
	got := f.as(t, approversPage)
	wantAll(t, got, " or db1 or ", " in a long line ", "among many lines", " in an escape sequence ", "&lt;b&gt;\ufffd")
	if strings.Contains(got, "masked") {
		t.Error("nothing is masked, and the page says otherwise")
	}
}

func TestARunThatTheClientGaveUpOnIsNotShownAsWaiting(t *testing.T) {
	f := awaitingStart()
	f.run.End(ci.Error, ci.CodeOutcomeUnknown.Because("interrupted"))
	wantAll(t, f.as(t, report.HTML), `<div class="verdict">ERROR</div>`)
}

func TestTheTopOfThePageSaysWhatAFailedRolloutLeft(t *testing.T) {
	f := rolledBack()
	top, _, _ := strings.Cut(f.as(t, page), `<dl class="facts">`)
	wantAll(t, top, "; the rollback did not pass", "Still drained:", ">web3</a>", ">web4</a>")

	f.run.Minions[3] = ci.Minion{ID: "web4", Status: ci.NotRun} // it was silent, which rules a retry out
	_, afterStanding, _ := strings.Cut(f.as(t, page), "(never touched)")
	wantAll(t, afterStanding, "where it did not pass or was rolled back", "--retry-of "+f.run.ID)
}

func TestTheApproverIsToldOfFailuresBeforeTheButton(t *testing.T) {
	f := tolerant()
	f.run.End(ci.Running, nil)
	f.run.AwaitingApproval, f.run.Approvals = true, []ci.Approval{{Point: ci.ApproveCanary}}
	_, card, _ := strings.Cut(f.as(t, approversPage), "asks to go on")
	card, _, _ = strings.Cut(card, "<button>Approve")
	wantAll(t, card, "did not pass on 2", "laptop7", "web2", `href="#cause-1"`)
}
