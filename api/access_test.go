package api

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/saltproof/saltproof/api/auth"
	"github.com/saltproof/saltproof/ci/store"
	"github.com/saltproof/saltproof/e2e/issuer"
)

// pageRoutes are the requests that a run's page makes.
func pageRoutes(id string) (lines []string) {
	for _, tail := range []string{"", "/events", "/report.txt", "/report.md", "/report.html", "/junit.xml", "/results"} {
		lines = append(lines, "GET /runs/"+id+tail)
	}
	return lines
}

func (r *rig) signIn(caller string) (cookieHeader string) {
	cookie, err := http.ParseSetCookie(r.try("", "POST /login", "token="+r.tokens[caller]).want(303).header.Get("Set-Cookie"))
	r.must(err)
	return "Cookie: " + cookie.Name + "=" + cookie.Value
}

func TestAnotherCallersRunDoesNotExist(t *testing.T) {
	r := newRig(t)
	theirs := r.start("db", "passed")
	started := r.try("web", "POST /v1/runs", named("passed")).want(200)
	ours, runToken, cookie := started.run(), started.header.Get("Saltproof-Run-Token"), r.signIn("web")
	absent := r.try("web", "GET /v1/runs/"+uuid.NewString(), "").want(404).body
	for _, line := range append(runRoutes(theirs.ID), pageRoutes(theirs.ID)...) {
		r.try("web", line, "").want(404, absent)
		r.try(runToken, line, "").want(404, absent)
		r.try(runToken, strings.Replace(line, theirs.ID, ours.ID, 1), "").want(200)
	}
	for _, line := range pageRoutes(theirs.ID) {
		r.try("", line, "", cookie).want(404, absent)
		r.try("auditor", line, "").want(200)
	}
	for _, line := range []string{"GET /v1/runs", "GET /v1/runs?name=passed&minion=web1&status=passed", "GET /?status=&name=&minion=",
		"GET /v1/runs?name=p*&sls=app&minion_status=passed&since=1h", "GET /?search=app"} {
		r.try("web", line, "").want(200, ours.ID).without(theirs.ID)
		r.try("auditor", line, "").want(200, ours.ID, theirs.ID)
		r.try(runToken, line, "").want(403)
	}
	r.try("auditor", "GET /v1/runs?caller=db", "").want(200, theirs.ID).without(ours.ID)
	r.try(runToken, "POST /v1/runs", named("passed")).want(403)
	r.try(runToken, "GET /v1/minions?target=*", "").want(403)
}

func TestTheListIsPagedAndFiltered(t *testing.T) {
	r := newRig(t)
	older, newer := r.start("web", "passed").ID, r.start("web", "failed").ID
	var page runList
	r.must(json.Unmarshal([]byte(r.try("web", "GET /v1/runs?limit=1", "").want(200, newer).without(older).body), &page))
	r.try("web", "GET /v1/runs?limit=1&cursor="+page.Next, "").want(200, older).without(newer, `"next"`)
	r.try("web", "GET /v1/runs?status=failed", "").want(200, newer).without(older)
	r.try("web", "GET /v1/runs?name=passed", "").want(200, older).without(newer)
	r.try("web", "GET /v1/runs?minion=db1", "").want(200, `"runs":[]`)
}

func TestALinkOpensOneRunAndACookieChangesNothing(t *testing.T) {
	r := newRig(t)
	run, other, cookie := r.start("web", "failed"), r.start("web", "failed"), r.signIn("admin")
	_, query, _ := strings.Cut(run.Links["page"], "?")
	r.try("", "GET "+run.Links["page"], "").want(200, "junit.xml?"+query)
	r.try("", "GET "+run.Links["page"]+"&minion=web1", "").want(200, "unpack")
	r.try("", "GET "+run.Links["page"]+"&minion=web1&output=all", "").want(200, "== web1 · ", "unpack").without("<html")
	r.try("", "GET "+run.Links["page"]+"&minion=web1&output=x", "").want(200, "no such output")
	r.try("", "GET "+run.Links["page"]+"x&minion=web1&output=all", "").want(401)
	for _, line := range pageRoutes(run.ID) {
		r.try("", line+"?"+query, "").want(200)
		r.try("", line+"?"+query+"x", "").want(401)
		r.try("", line+"?"+query+"x", "", cookie).want(200)
		r.try("", strings.Replace(line, run.ID, other.ID, 1)+"?"+query, "").want(401)
	}
	for _, line := range append(runRoutes(run.ID), "POST /v1/runs", "GET /v1/runs", "GET /v1/minions") {
		r.try("", line, named("passed"), cookie).want(401)
		r.try("", line+"?"+query, named("passed")).want(401)
	}
	r.try("", "GET /?"+query, "").want(401)
	r.try("", "GET /", "").want(303)
	r.try("", "GET /runs/"+run.ID, "").want(303)
	r.try("", "GET /runs/"+run.ID+"/junit.xml", "").want(401)
	r.try("", "GET /", "", cookie+"x").want(303)
	r.try("", "GET /", "", cookie).want(200, run.ID)
}

func TestSigningInIsSafe(t *testing.T) {
	r := newRig(t, func(c *Config, _ *store.Config) { c.URL = "https://salt.example/proof/" })
	form := "token=" + r.tokens["web"]
	r.try("", "POST /login", "token=wrong").want(401, "belongs to no caller")
	r.try("", "POST /login", form, "Origin: https://elsewhere.example").want(403)
	r.try("", "POST /logout", "", "Sec-Fetch-Site: cross-site").want(403)
	set := r.try("", "POST /login", form, "Origin: https://salt.example").want(303).header.Get("Set-Cookie")
	if c, err := http.ParseSetCookie(set); err != nil || !c.HttpOnly || !c.Secure || c.SameSite != http.SameSiteLaxMode || strings.Contains(set, r.tokens["web"]) {
		t.Errorf("Set-Cookie: %s", set)
	}
	if set := r.try("", "POST /logout", "").want(303).header.Get("Set-Cookie"); !strings.Contains(set, "Max-Age=0") {
		t.Errorf("Set-Cookie: %s", set)
	}
	header := r.try("", "GET /login", "").want(200).header
	for name, want := range map[string]string{
		"Content-Security-Policy": "default-src 'none'", "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY",
		"Referrer-Policy": "same-origin", "Cache-Control": "no-store", "Strict-Transport-Security": "max-age",
	} {
		if !strings.Contains(header.Get(name), want) {
			t.Errorf("%s: %q", name, header.Get(name))
		}
	}
	if run := r.start("web", "passed"); run.Links["self"] != "https://salt.example/proof/v1/runs/"+run.ID {
		t.Errorf("links: %v", run.Links)
	}
}

func TestTheThrottleSparesGoodCallersAtTheSameAddress(t *testing.T) {
	r := newRig(t)
	runToken := r.try("web", "POST /v1/runs", named("passed")).want(200)
	guesses := 0
	r.eventually("guesses are throttled", func() bool { guesses++; return r.try("guess", "GET /v1/runs", "").status == 429 })
	if guesses <= throttleBurst {
		t.Errorf("it came on after %d bad tokens", guesses)
	}
	r.try("db", "GET /v1/runs", "").want(200)
	r.try(runToken.header.Get("Saltproof-Run-Token"), "GET "+runToken.header.Get("Location"), "").want(200)
	r.signIn("web")
}

func TestTheThrottleCountsByNetworkAndForgives(t *testing.T) {
	var b throttle
	now := time.Now()
	for range throttleBurst {
		b.countBadToken("[2001:db8::1]:1", now)
	}
	if !b.countBadToken("[2001:db8::2]:2", now) || b.countBadToken("[2001:db8:1::1]:1", now) || b.countBadToken("[2001:db8::1]:1", now.Add(2*throttleRecovery)) {
		t.Error("want the same /64 throttled, another not, and the first forgiven in time")
	}
}

func TestAnIssuerThatIsDownIsNotABadToken(t *testing.T) {
	r := newRig(t)
	ci := issuer.Start(t)
	ci.Down.Store(true)
	r.must(r.server.auth.Reload("", []auth.Caller{{Name: "job", OIDC: &auth.OIDC{
		Issuer: ci.URL, Audience: issuer.Audience, Claims: map[string]auth.Values{"project_path": {"shop/web"}},
	}}}))
	token := ci.Token(issuer.Claims{"project_path": "shop/web"})
	r.try(token, "GET /v1/runs", "").want(503, "issuer_unavailable")
	ci.Down.Store(false)
	r.eventually("the issuer is asked again", func() bool { return r.try(token, "GET /v1/runs", "").status == 200 })
}

func TestTheLogSaysWhoDidWhatAndHoldsNoCredential(t *testing.T) {
	r := newRig(t)
	started := r.try("web", "POST /v1/runs", named("slow"), "Prefer: respond-async").want(202)
	run, runToken, cookie := started.run(), started.header.Get("Saltproof-Run-Token"), r.signIn("web")
	r.try("web", "POST /v1/runs", `{target: web1, sls: db}`).want(403)
	r.try("web", "POST /v1/runs", `{target: web1, sls: planted-secret, secrets: [planted-secret]}`).want(403)
	r.try("db", "GET /v1/runs/"+run.ID, "").want(404)
	r.try(runToken, "POST /v1/runs/"+run.ID+"/cancel?force=true", "").want(202)
	r.try("", "GET "+run.Links["page"], "", cookie).want(200)
	r.try("planted-secret", "GET /v1/runs", "").want(401)
	for _, target := range []string{"/v1/runs?token=planted-secret", "/v1/runs?planted-secret", "/v1/runs/planted-secret", "/planted-secret"} {
		r.try("web", "GET "+target, "")
	}
	metrics := r.try("", "GET /metrics", "").want(200, `saltproof_http_requests_total{method="POST",route="/v1/runs",status="403"} 2`)
	r.stop()

	log := answer{t: t, line: "the log", body: r.logged()}
	log.want(0,
		`"action":"submit","identity":{"caller":"web","via":"token"}`, `"work":"state app on web*"`,
		`"action":"refuse","identity":{"caller":"web","via":"token"}`, `"rule":"allow.sls"`, `the state \"db\"`,
		`"action":"refuse","identity":{"caller":"db","via":"token"}`, "the run belongs to web",
		`"action":"cancel","identity":{"caller":"web","via":"run_token"}`, `"force":true`,
		`"msg":"request","method":"GET","route":"/runs/:id","status":"200"`)
	_, signature, _ := strings.Cut(run.Links["page"], "sig=")
	_, session, _ := strings.Cut(cookie, "=")
	for _, a := range []answer{log, metrics} {
		a.without(r.tokens["web"], runToken, signature, session, "planted-secret")
	}
}

func TestNoLogLevelSilencesTheAudit(t *testing.T) {
	var log rig
	r := newRig(t, func(c *Config, _ *store.Config) {
		c.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError}))
	})
	r.start("web", "passed")
	if !strings.Contains(log.logged(), "action=submit identity.caller=web") {
		t.Errorf("log: %s", log.logged())
	}
}
