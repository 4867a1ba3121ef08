//go:build all

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
	"github.com/saltproof/saltproof/saltclient"
)

// The tests named TestFleets… give the lab what real fleets have: syndics, cloned machines, other
// teams, a late event stream, and masters and minions with other settings.

// gate holds the state gated, for one tag, on some minions.
type gate struct {
	trial
	tag string
}

func (tr trial) holdOn(minions ...string) gate {
	g := gate{tr, fmt.Sprint("gate", deployments.Add(1))}
	for _, minion := range minions {
		harness.Must(tr.t, os.WriteFile(g.path(minion, ".hold"), nil, 0o600))
		tr.t.Cleanup(func() { g.pass(minion) })
	}
	return g
}

func (g gate) path(minion, suffix string) string {
	return filepath.Join(g.lab.Scratch(minion), g.tag+suffix)
}

// request applies the state. fields is more of a YAML map, with the target.
func (g gate) request(fields string) string {
	return fmt.Sprintf("{sls: gated, pillar: {tag: %s}, %s}", g.tag, fields)
}

func (g gate) pass(minions ...string) {
	for _, minion := range minions {
		harness.Must(g.t, os.RemoveAll(g.path(minion, ".hold")))
	}
}

func (g gate) fail(minion string) {
	harness.Must(g.t, os.WriteFile(g.path(minion, ".fail"), nil, 0o600))
	g.pass(minion)
}

func (g gate) awaitBegun(minions ...string) {
	g.t.Helper()
	for _, minion := range minions {
		harness.Eventually(g.t, minion+" has begun", func() bool { return g.lab.Executions(minion, g.tag) > 0 })
	}
}

func (g gate) wantCount(want int, minions ...string) {
	g.t.Helper()
	for _, minion := range minions {
		if got := g.lab.Executions(minion, g.tag); got != want {
			g.t.Errorf("%s was executed %d times on %s, want %d", g.tag, got, minion, want)
		}
	}
}

// awaitOrEnd also returns when the run has ended, so that a wrong verdict is reported at once.
func (tr trial) awaitOrEnd(id, what string, done func(harness.Run) bool) {
	tr.t.Helper()
	harness.Eventually(tr.t, what, func() bool {
		run := tr.Get("/v1/runs/" + id).Run()
		return run.Status != "queued" && run.Status != "running" || done(run)
	})
}

func (tr trial) awaitListed(id, minion string) {
	tr.t.Helper()
	tr.awaitOrEnd(id, "the run lists "+minion, func(run harness.Run) bool { return run.Statuses()[minion] != "" })
}

// outlastSilence waits for more probes than the four that one silence holds.
func (tr trial) outlastSilence(id string) {
	tr.t.Helper()
	enough := tr.proxy.Count(harness.Probe) + 7
	tr.awaitOrEnd(id, "a whole silence has passed", func(harness.Run) bool { return tr.proxy.Count(harness.Probe) >= enough })
}

// causes maps each minion of a run to its reason's code, or to its status if it has no reason.
type causes map[string]string

// wantVerdict waits for a run, and looks for words in its report.
func (tr trial) wantVerdict(id, status string, want causes, words ...string) {
	tr.t.Helper()
	run, got := tr.Wait(id), causes{}
	for _, minion := range run.Minions {
		if got[minion.ID] = minion.Status; minion.Reason.Code != "" {
			got[minion.ID] = minion.Reason.Code
		}
	}
	report := tr.File(id, "report.txt")
	lacks := slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(report, word) })
	if run.Status != status || !maps.Equal(got, want) || lacks {
		tr.t.Errorf("got %s with %v; want %s with %v, and %q in the report:\n%s", run.Status, got, status, want, words, report)
	}
}

// reconfigure gives a minion other settings until the test ends.
func (tr trial) reconfigure(minion string, settings map[string]any) {
	tr.t.Helper()
	tr.t.Cleanup(func() { harness.Must(tr.t, tr.lab.Reconfigure(minion, nil)) })
	harness.Must(tr.t, tr.lab.Reconfigure(minion, settings))
}

// folderWith makes a folder that holds one file.
func folderWith(t *testing.T, name, text string) string {
	folder := t.TempDir()
	harness.Must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	return folder
}

// runAsOther runs a function on one minion as another user of Salt would, and waits for its return.
func runAsOther(t *testing.T, l *lab.Lab, minion, function string, kwargs map[string]any, args ...any) {
	t.Helper()
	salt, jid := otherUser(t, l), saltclient.NewJID()
	events := salt.Subscribe(jid)
	defer events.Close()
	_, err := salt.Publish(t.Context(), saltclient.Command{JID: jid, Target: minion, Function: function, Args: args, Kwargs: kwargs})
	harness.Must(t, err)
	awaitReturns(t, events, function)
}

// awaitReturns waits for a return, of a minion or a runner, for each time that a function is named.
func awaitReturns(t *testing.T, events *saltclient.Subscription, functions ...string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(functions, " have returned"), func() bool {
		for _, event := range events.Take() {
			ret, isReturn := event.Return()
			if i := slices.Index(functions, ret.Function); isReturn && i >= 0 {
				functions = slices.Delete(functions, i, i+1)
			}
		}
		return len(functions) == 0
	})
}
