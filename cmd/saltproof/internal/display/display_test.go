package display

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/ci"
)

func open(variables ...string) (d *Display, out, log *strings.Builder) {
	out, log = &strings.Builder{}, &strings.Builder{}
	return New(out, log, func(name string) string {
		if strings.Contains(" "+strings.Join(variables, " ")+" ", " "+name+" ") {
			return "true"
		}
		return ""
	}), out, log
}

func TestACILogGetsPlainLinesAndAHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, out, log := open()
		d.AdviseIfSlow("advice")
		d.Event(ci.Event{Type: "minion", Name: "web1", Status: ci.Passed, Done: 1, Total: 2})
		for range 61 {
			time.Sleep(time.Second)
			d.Tick()
		}
		d.Event(ci.Event{Type: "minion", Name: "web2", Status: ci.Failed, Message: "\x1b[31mno\r##[error]\n::stop", Done: 2, Total: 2})
		d.Event(ci.Event{Type: "run", Status: ci.Failed})
		if diff := cmp.Diff(`  0:00  ok       web1 (1/2)
  0:30  still waiting; 1 of 2 minions done
  0:30  advice
  1:00  still waiting; 1 of 2 minions done
  1:01  FAILED   web2 (2/2)  no ## [error]
`, log.String()); diff != "" || out.Len() > 0 {
			t.Error(diff, out)
		}
	})
}

func TestAHugeFleetLeavesRoomForTheReport(t *testing.T) {
	for status, most := range map[ci.Status]int{ci.Passed: 10, ci.Failed: maxLines} {
		d, _, log := open()
		for i := range 10_000 {
			d.Event(ci.Event{Type: "minion", Name: "web", Status: status, Message: strings.Repeat("x", 500), Done: i + 1, Total: 10_000})
		}
		if lines := strings.Count(log.String(), "\n"); lines != most || log.Len() > 1<<20 {
			t.Errorf("%s: %d lines, %d bytes", status, lines, log.Len())
		}
	}
}

func TestGitLabFoldsNeverHideTheEnd(t *testing.T) {
	d, out, log := open("GITLAB_CI", "NO_COLOR")
	var report string
	for i := range 100 {
		d.Event(ci.Event{Type: "step", Name: fmt.Sprint(i), Status: ci.Passed})
		report += fmt.Sprintf("line %d\n", i)
	}
	if err := d.Report(report); err != nil {
		t.Fatal(err)
	}
	var marks []string
	for _, found := range regexp.MustCompile(`\x1b\[0Ksection_(start|end):\d+:([a-z_\d]+)\S*\r\x1b\[0K`).FindAllStringSubmatch(out.String(), -1) {
		marks = append(marks, found[1]+" "+found[2])
	}
	want := []string{"start saltproof_progress_1", "end saltproof_progress_1", "start saltproof_report", "end saltproof_report"}
	if diff := cmp.Diff(want, marks); diff != "" || log.Len() > 0 {
		t.Error(diff, log)
	}
	if !strings.HasSuffix(out.String(), "\x1b[0K\n"+report[strings.Index(report, "line 70"):]) {
		t.Errorf("the last 30 lines are not in the open:\n%q", out)
	}
}

func TestColour(t *testing.T) {
	const report = "FAILED  state app\n  FAILED is what it printed\n"
	for variables, want := range map[string]string{
		"": report, "GITLAB_CI NO_COLOR": report, "GITLAB_CI": "\x1b[1;31mFAILED\x1b[m" + report[6:],
	} {
		d, out, _ := open(variables)
		if err := d.Report(report); err != nil || out.String() != want {
			t.Errorf("%s: got %q, %v", variables, out, err)
		}
	}
}

func TestATerminalGetsABarThatIsErased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, _, log := open()
		d.log.width = 80
		d.Event(ci.Event{Type: "minion", Status: ci.Passed, Done: 50, Total: 100})
		d.Say("done")
		const bar = "  0:00  [============            ] 50 of 100 minions done"
		if want := "\r" + bar + "\r" + strings.Repeat(" ", len(bar)) + "\rdone\n"; log.String() != want {
			t.Errorf("got %q", log)
		}
	})
}

func TestAnApprovalIsKnownByItsKindAndShownWhole(t *testing.T) {
	d, _, log := open()
	advice := strings.Repeat("x", 2*maxLineWidth)
	d.Event(ci.Event{Type: "stage", Name: "sign-off", Kind: ci.StageApproval, Status: ci.Pending, Message: advice})
	if !strings.Contains(log.String(), "WAITING  sign-off "+advice) {
		t.Errorf("got %q", log)
	}
}
