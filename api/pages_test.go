package api

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
)

const asBrowser = "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"

func (a answer) leadsTo(status int, location string) {
	a.t.Helper()
	if got := a.want(status).header.Get("Location"); got != location {
		a.t.Errorf("%s leads to %q, want %q", a.line, got, location)
	}
}

func (a answer) ofType(contentType string) answer {
	a.t.Helper()
	if got := a.header.Get("Content-Type"); got != contentType {
		a.t.Errorf("%s is %q, want %q", a.line, got, contentType)
	}
	return a
}

func TestABrowserGetsAPageWhereAProgramGetsAProblem(t *testing.T) {
	r := newRig(t)
	run, waiting, session := r.start("web", "failed"), r.awaiting("web").run(), r.signIn("lead")
	_, signature, _ := strings.Cut(run.Links["page"], "sig=")
	old := run
	old.CreatedAt = time.Now().AddDate(0, 0, -15)
	const nobody = "Cookie: none"
	for _, c := range []struct {
		line, cookie string
		status       int
		want         []string
	}{
		{"GET " + r.server.auth.Link(r.url, old), nobody, 401, []string{"link has expired", `href="../login?next=runs%2F` + run.ID + `"`}},
		{"GET " + run.Links["page"][:len(run.Links["page"])-3], nobody, 401, []string{"is incomplete"}},
		{"GET /runs/" + run.ID + "/junit.xml", nobody, 401, []string{`href="../../login?next=runs%2F` + run.ID + `%2Fjunit.xml"`}},
		{"POST /runs/" + waiting.ID + "/approve", nobody, 401, []string{"Your session has ended", `login?next=runs%2F` + waiting.ID + `"`}},
		{"POST /runs/" + waiting.ID + "/cancel", session, 403, []string{"form is out of date", `href="../../runs/` + waiting.ID + `"`}},
		{"GET /runs/" + waiting.ID + "/junit.xml", session, 409, []string{"has not finished"}},
		{"GET " + strings.Replace(waiting.Links["page"], "?", "/junit.xml?", 1), nobody, 409, []string{waiting.ID + "?sig="}},
		{"GET /runs/" + uuid.NewString(), session, 404, []string{"no such run", "Sign out"}},
		{"GET /runs/" + run.ID[:13], session, 404, []string{`href="../?search=` + run.ID[:13] + `"`}},
		{"GET /a/b%2Fc/d", session, 404, []string{"no such page", `href="../../"`, `action="../../logout"`}},
		{"GET /logout", nobody, 405, []string{"Nothing was changed"}},
		{"GET /?cursor=x", session, 400, []string{"In the address, cursor must be"}},
		{"GET /?name=50%", session, 400, []string{"cannot be read"}},
	} {
		r.try("", c.line, "", c.cookie, asBrowser).want(c.status, c.want...).ofType(htmlType).without(signature[:40])
		r.try("", c.line, "", c.cookie, "Accept: */*").want(c.status, `"code":`).ofType("application/problem+json")
	}
	r.try("", "GET /?caller=db", "", r.signIn("web"), asBrowser).want(403, "allow.see_all_runs").ofType(htmlType)
	for line, status := range map[string]int{"GET /v1/runs": 401, "GET /v1/runs/": 404, "GET /v1/none": 404, "GET /healthz?x=1": 400} {
		r.try("", line, "", session, asBrowser).want(status).ofType("application/problem+json")
	}
	r.store.away.Store(true)
	r.try("", "GET "+run.Links["page"], "", asBrowser).want(503, "The database is unavailable", "Try again").without("db.internal")
}

func TestPagesIgnoreParametersThatAreNotTheirs(t *testing.T) {
	r := newRig(t)
	run := r.start("web", "failed")
	const extra = "utm_source=slack&utm_source=100%&a;b"
	r.try("", "GET "+run.Links["page"]+"&"+extra, "").want(200, "junit.xml").without("utm_source")
	for _, path := range []string{"/", "/login", "/any/web1"} {
		r.try("web", "GET "+path+"?"+extra, "").want(200).without("utm_source")
	}
	download := "GET /runs/" + run.ID + "/report.html"
	whole := r.try("web", download, "").want(200, "unpack").body
	r.try("web", download+"?minion=other&"+extra, "", asBrowser).want(200, whole)
	r.try("web", download+"?utm_source=slack", "").want(400)
	r.try("web", "GET /v1/runs?utm_source=slack", "", asBrowser).want(400)
}

func TestATrailingSlashIsDroppedForABrowser(t *testing.T) {
	r := newRig(t)
	for path, want := range map[string]string{
		"/login/": "../login", "/runs/x/?sig=y": "../../runs/x?sig=y", "/any/a%2Fb.c//": "../../../any/a%2Fb.c", "//other.example/": "../../other.example",
	} {
		r.try("", "GET "+path, "", asBrowser).leadsTo(302, want)
	}
	r.try("web", "GET /runs/"+r.start("web", "passed").ID+"/junit.xml/", "").want(404)
}

func TestSigningInLeadsBackButNeverOut(t *testing.T) {
	r := newRig(t)
	_, signature, _ := strings.Cut(r.start("web", "passed").Links["page"], "sig=")
	r.try("", "GET /", "").leadsTo(303, "./login")
	r.try("", "GET /any/eu%2Fweb1.example?status=failed", "").leadsTo(303, "../login?next=any%2Feu%252Fweb1.example%3Fstatus%3Dfailed")
	r.try("", "GET /runs/x?amp;sig="+signature+"&SIG="+signature, "").leadsTo(303, "../login?next=runs%2Fx")
	r.try("", "GET /runs/x%3Fsig="+signature, "").leadsTo(303, "../login")
	for next, want := range map[string]string{
		"runs/x?minion=a%26b": "runs/x?minion=a%26b", "?search=a+b": "?search=a+b", "any/eu%2Fweb1.example": "any/eu%2Fweb1.example",
		"runs/x?sig=short": "runs/x", `\\x.example`: "%5C%5Cx.example",
		"https://other.example": "", "//other.example": "", "/other": "", "javascript:alert(1)": "", "a\r\nb": "", ".\t./other": "",
		"../other": "", "runs/../../other": "", "%2e%2E/other": "", "..%2Fother": "", `..\x`: "", "..;/other": "",
	} {
		r.try("", "POST /login", url.Values{"token": {r.tokens["web"]}, "next": {next}}.Encode()).leadsTo(303, "./"+want)
	}
	r.try("", "GET /login?next="+url.QueryEscape(`runs/"><b>`), "").want(200, `name="next" value="runs/%22%3E%3Cb%3E"`)
	for range 10 * throttleBurst {
		r.server.throttle.countBadToken("127.0.0.1:1", time.Now().Add(time.Hour)) // so that none is forgiven meanwhile
	}
	r.try("", "POST /login", "token=wrong&next=runs/x", asBrowser).want(429, "a right one still works", `value="runs/x"`)
}

func TestOnlyASessionIsOfferedToSignOut(t *testing.T) {
	r := newRig(t)
	run, session := r.start("web", "failed"), r.signIn("web")
	page := "GET /runs/" + run.ID
	r.store.afterGet.Lock() // so that all three ask while one body is being made
	signedIn, token, link := r.background("", page, "", session), r.background("web", page, ""), r.background("", "GET "+run.Links["page"], "", session)
	r.eventually("all wait", func() bool { _, users := usersOf(&r.server.bodies); return users == 3 })
	r.store.afterGet.Unlock()
	(<-signedIn).want(200, `action="../logout"`, `href="../">Runs`)
	(<-token).want(200).without("Sign out")
	(<-link).want(200).without("Sign out")
	for _, line := range []string{"GET /", "GET /login", "GET /any/web1", page + "?minion=web1"} {
		r.try("", line, "", session).want(200, "Sign out").without(">Fleet<")
	}
	r.try("", page+"/report.html", "", session).want(200).without("Sign out", ">Runs<")
}

func TestTheBarLinksToTheFleetIfItIsWatched(t *testing.T) {
	s := New(Config{})
	s.watching = true
	request, answered := httptest.NewRequest(http.MethodGet, "/no/such/page", nil), httptest.NewRecorder()
	request.Header.Set("Accept", "text/html")
	s.echo.ServeHTTP(answered, request)
	answer{t: t, line: "a page", status: answered.Code, body: answered.Body.String()}.want(404, `<a href="../../fleet">Fleet</a>`)
}
