//go:build all

package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
	"github.com/saltproof/saltproof/saltclient/wire"
)

func TestFleetsWithASyndic(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Minions: 1, Syndic: lab.SyndicSalt})
	both := causes{"web1": "passed", "far1": "passed"}

	t.Run("a minion below it fails after the others have passed", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		g := tr.holdOn("far1")
		id := tr.SubmitAsync(g.request(`target: "*1"`))
		tr.awaitOrEnd(id, "web1 has passed", func(run harness.Run) bool { return run.Statuses()["web1"] == "passed" })
		tr.awaitListed(id, "far1")
		g.fail("far1")
		tr.wantVerdict(id, "failed", causes{"web1": "passed", "far1": "state_failed"})
		g.wantCount(1, "web1", "far1")
	})

	for name, setting := range map[string]string{"a minion below it is down": "", "the same with salt_syndic": "true"} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t, l, harness.Options{Env: map[string]string{"SALTPROOF_SALT_SYNDIC": setting}})
			tr.wantVerdict(tr.SubmitAsync(`{target: "far*", sls: ok}`), "failed", causes{"far1": "passed", "farghost": "silent"})
		})
	}

	t.Run("its list comes after every other return", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.wantVerdict(tr.SubmitAsync(`{target: "*1", sls: ok}`), "passed", both)
		harness.Must(t, l.Freeze(lab.Syndic))
		g := tr.holdOn()
		g.fail("far1")
		id := tr.SubmitAsync(g.request(`target: "*1", silence: 4m`))
		tr.awaitOrEnd(id, "web1 has passed", func(run harness.Run) bool { return run.Statuses()["web1"] == "passed" })
		time.Sleep(2 * time.Second) // the fault: a syndic that is four times as slow as usual
		harness.Must(t, l.Thaw(lab.Syndic))
		tr.wantVerdict(id, "failed", causes{"web1": "passed", "far1": "state_failed"})
	})

	for name, c := range map[string]struct {
		request, status string
		want            causes
	}{
		"a list":                 {`{target: [web1, far1], sls: ok}`, "passed", both},
		"a list with a typo":     {`{target: [web1, far1, far9], sls: ok}`, "failed", causes{"web1": "passed", "far1": "passed", "far9": "unknown_minion"}},
		"a grain found below it": {`{target: "team:far", target_type: grain, sls: ok}`, "passed", causes{"far1": "passed"}},
		"nothing below it":       {`{target: "web*", sls: ok}`, "passed", causes{"web1": "passed"}},
		"its own key matches":    {`{target: "*[1c]", sls: ok}`, "passed", both},
		"waves":                  {`{target: "*1", sls: ok, batch: 1}`, "passed", both},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(t, l, harness.Options{})
			tr.wantVerdict(tr.SubmitAsync(c.request), c.status, c.want)
		})
	}
}

// Python's fnmatch ignores case on Windows. This matcher makes a Linux minion do the same.
const caseBlindMatcher = `
import fnmatch

def match(tgt, opts=None, minion_id=None):
    return fnmatch.fnmatchcase((minion_id or (opts or __opts__)["id"]).lower(), tgt.lower())
`

func TestFleetsWithAnIDInAnotherCase(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Minions: 1, Named: []string{"WEB2"}, NoGhost: true})

	t.Run("where case counts", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		g := tr.holdOn()
		tr.wantVerdict(tr.SubmitAsync(g.request(`target: "web*"`)), "passed", causes{"web1": "passed"})
		tr.wantVerdict(tr.SubmitAsync(g.request(`target: "web*", batch: 1`)), "passed", causes{"web1": "passed"})
		g.wantCount(0, "WEB2")
	})

	t.Run("whose key is accepted between two runs", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		const request = `{target: "web[19]", sls: ok}`
		tr.wantVerdict(tr.SubmitAsync(request), "passed", causes{"web1": "passed"})
		keys := filepath.Join(l.Dir, lab.Master, "pki")
		harness.Must(t, os.Link(filepath.Join(keys, "minions", "web1"), filepath.Join(keys, "minions_pre", "WEB9")))
		harness.Must(t, l.Command("salt-key", "--yes", "--accept", "WEB9").Run())
		tr.wantVerdict(tr.SubmitAsync(request), "failed", causes{"web1": "passed", "WEB9": "silent"})
		harness.Must(t, l.Command("salt-key", "--yes", "--delete", "WEB9").Run())
	})

	t.Run("where it does not", func(t *testing.T) {
		harness.Must(t, l.Reconfigure("WEB2", map[string]any{"matchers_dirs": []string{folderWith(t, "glob_match.py", caseBlindMatcher)}}))
		tr := newTrial(t, l, harness.Options{})
		g := tr.holdOn("web1", "WEB2")
		id := tr.SubmitAsync(g.request(`target: "web*"`))
		g.awaitBegun("web1", "WEB2")
		g.pass("web1")
		tr.awaitListed(id, "WEB2")
		g.fail("WEB2")
		tr.wantVerdict(id, "failed", causes{"web1": "passed", "WEB2": "state_failed"})
	})
}

func TestFleetsWithTwoMachinesOfOneID(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Twin: true, NoGhost: true})

	t.Run("one passes before the other fails", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		g := tr.holdOn("web1", lab.Twin)
		id := tr.SubmitAsync(g.request(`target: "web*"`))
		g.awaitBegun("web1", lab.Twin)
		g.pass("web1")
		tr.awaitOrEnd(id, "web1 is judged", func(run harness.Run) bool { return run.Statuses()["web1"] != "pending" && run.Statuses()["web1"] != "" })
		g.fail(lab.Twin)
		tr.wantVerdict(id, "failed", causes{"web1": "duplicate_id", "web2": "passed"})
	})

	t.Run("require_up, without start events", func(t *testing.T) {
		tr := newTrial(t, l, harness.Options{})
		tr.proxy.DropEvents(func(tag string) bool { return wire.EventOf(tag).Kind == wire.JobStart })
		delay, events, g := tr.delayEvents(), otherUser(t, l).Subscribe(), tr.holdOn()
		defer events.Close()
		// Both answers are let through together, however far apart a loaded machine gave them.
		delay(harness.Patience)
		id := tr.SubmitAsync(g.request(`target: web1, require_up: true`))
		awaitReturns(t, events, "test.ping", "test.ping")
		delay(0)
		tr.wantVerdict(id, "failed", causes{"web1": "duplicate_id"})
		g.wantCount(0, "web1", lab.Twin)
	})

	t.Run("one of them is retired", func(t *testing.T) {
		harness.Must(t, l.Stop(lab.Twin))
		tr := newTrial(t, l, harness.Options{})
		tr.wantVerdict(tr.SubmitAsync(`{target: "web*", sls: ok, require_up: true}`), "passed", causes{"web1": "passed", "web2": "passed"})
	})
}
