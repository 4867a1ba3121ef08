package display

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/ci"
)

func stateEvent(minion, message string) ci.Event {
	return ci.Event{Type: "state", Name: minion, Status: ci.Running, Message: message}
}

func TestACILogGetsAMinionsStateNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, _, log := open()
		for second := range 25 {
			d.Event(stateEvent("web1", fmt.Sprintf("%d/30  \x1b[2J\r##[error]", min(second+1, 5))))
			d.Tick()
			time.Sleep(time.Second)
		}
		d.Event(stateEvent("web1", "30/30"))
		d.Event(ci.Event{Type: "minion", Name: "web1", Status: ci.Passed, Done: 1, Total: 1})
		d.Tick()
		if diff := cmp.Diff(`  0:00  running  web1  1/30   ## [error]
  0:10  running  web1  5/30   ## [error]
  0:25  ok       web1 (1/1)
`, log.String()); diff != "" {
			t.Error(diff)
		}
	})
}

func TestStatesLeaveRoomInALogForFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, _, log := open()
		for i := range 2 * maxLines {
			d.Event(stateEvent("web1", fmt.Sprint(i)))
			d.logStates()
			time.Sleep(statePause)
		}
		d.Event(ci.Event{Type: "minion", Name: "web1", Status: ci.Failed})
		if lines := strings.Count(log.String(), "running"); lines != maxStateLines || !strings.Contains(log.String(), "FAILED") {
			t.Errorf("%d lines of states", lines)
		}
	})
}

func TestATerminalRedrawsTheStatesThatFit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, _, log := open()
		d.log.width, d.log.height = 24, func() int { return 6 }
		for _, id := range []string{"db1", "web\n2", "web3", "web4"} {
			d.Event(stateEvent(id, "3/7  migrate"))
		}
		d.Tick()
		log.Reset()
		d.Tick()
		d.Say("done")
		const erase = "\r\x1b[3A\x1b[J"
		want := erase + "        db1    3/7  mig\n        web 2  3/7  mig\n        and 2 more\n\r  0:00  [              " + erase + "done\n"
		if diff := cmp.Diff(want, log.String()); diff != "" {
			t.Error(diff)
		}
	})
}
