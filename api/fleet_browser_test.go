//go:build all

package api

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// largeFleet has 2,000 minions, of which some fail in two ways and some are stale.
func largeFleet() *fixedFleet {
	f := &fixedFleet{}
	certificate := ci.CodeStateFailed.Because("tls: renew certificate (cmd.run) failed, exit 1").Quoting("acme: error 429\ntoo many certificates already issued for example.com")
	render := ci.CodeRenderError.Because("No state ran").Quoting("Rendering SLS 'base:monitoring.agent' failed: Jinja variable 'dict object' has no attribute 'datacenter'")
	for i := 1; i <= 2000; i++ {
		m := ci.FleetMinion{ID: fmt.Sprintf("web%d.eu-central-1.example.com", i), Status: ci.Passed, Since: noon, LastSeen: noon}
		switch {
		case i%50 == 7:
			m.Status, m.Reason, m.Failures = ci.Failed, certificate, []ci.Failure{{SLS: "tls", State: "renew certificate", Reason: *certificate, Since: noon.Add(-5 * time.Hour)}}
		case i%700 == 3:
			m.Status, m.Reason, m.Failures = ci.Failed, render, []ci.Failure{{SLS: "highstate", Reason: *render, Since: noon}}
		case i%900 == 4:
			m.Status, m.Reason = ci.Stale, ci.CodeNoResult.Because("No state run for over 24h. Check that its salt-minion runs, and that it has a schedule.")
		}
		f.minions = append(f.minions, m)
	}
	f.entries = []ci.HistoryEntry{
		{At: noon, Status: ci.Failed, Reason: certificate, Origin: ci.OriginSchedule, By: "hourly", Work: "highstate", JID: "20260304120000000000",
			Counts: ci.Counts{States: 212, Passed: 210, Failed: 1, NotRun: 1, Changed: 1}, States: []ci.State{
				{ID: "/etc/motd", Function: "file.managed", SLS: "base", Status: ci.Passed, Changed: true, Comment: "File /etc/motd updated"},
				{ID: "renew certificate", Function: "cmd.run", SLS: "tls", Status: ci.Failed, Comment: "The command ran.", Changes: json.RawMessage(`{"retcode": 1, "stderr": "acme: error 429"}`)},
				{ID: "reload nginx", Function: "service.running", SLS: "nginx", Status: ci.NotRun, Comment: "One or more requisite failed: tls.renew certificate"},
			}},
		{At: noon.Add(-time.Hour), Status: ci.Passed, Origin: ci.OriginRun, By: "web-deploy", Work: "deploy-shop-production", Run: "r1", Counts: ci.Counts{States: 14, Changed: 3}},
		{At: noon.Add(-2 * time.Hour), Status: ci.Passed, Origin: ci.OriginSaltCall, Work: "state nginx", DryRun: true, Counts: ci.Counts{States: 6}},
		{At: noon.Add(-3 * time.Hour), Status: ci.NotRun, Origin: ci.OriginDismissal, By: "ops", Work: "ngnix"},
	}
	return f
}

func TestTheFleetInABrowser(t *testing.T) {
	b := newBrowser(newRig(t, largeFleet().use))
	b.open("fleet")
	b.shows(signInFor("fleet"), "Token")
	b.enterToken(b.tokens["auditor"])
	b.shows("fleet", "2000 minions: 43 failed, 3 stale, 1954 passed")
	const want = "Failed on 40 in tls,Failed on 3 in highstate,Stale on 3,Passed on 1954"
	if got := b.eval(`[...document.querySelectorAll(".eyebrow b")].map(e => e.innerText)`); got != want {
		t.Errorf("the groups are %s, want %s", got, want)
	}

	const minion = "web1957.eu-central-1.example.com"
	b.fill("target", "1957")
	b.click("Filter")
	b.shows("fleet?target=1957&status=&stale_after=", "1 minion: 1 failed")
	b.click(minion)
	b.shows("fleet/"+minion, "too many certificates")
	b.eval(`document.querySelector(".entry > summary").click()`)
	if first := b.eval(`document.querySelector(".state .badge").innerText`); first != "failed" {
		t.Errorf("an entry begins with a state that is %s", first)
	}
	b.click("Older entries")
	b.shows("fleet/"+minion+"?cursor=1-1", "deploy-shop-production")

	b.open("fleet/web0")
	b.shows("fleet/web0", "no such minion")
	b.look([][2]string{{"fleet", "fleet"}, {"fleet-none", "fleet?target=db"}, {"history", "fleet/" + minion}, {"history-stale", "fleet/web4.eu-central-1.example.com"}})
}
