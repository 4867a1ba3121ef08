//go:build all

package api

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/google/uuid"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the pages, wide and narrow, light and dark")

// browser is Chromium, which reaches a rig only through a proxy that serves it under a path.
type browser struct {
	*rig
	ctx  context.Context
	root string
}

func newBrowser(r *rig) *browser {
	target, err := url.Parse(r.url)
	r.must(err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = r.client.Transport
	proxy := httptest.NewServer(http.StripPrefix("/tools/salt", forward))
	r.t.Cleanup(proxy.Close)

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if path, err := exec.LookPath("chromium"); err == nil {
		options = append(options, chromedp.ExecPath(path))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	r.t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	r.t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	r.t.Cleanup(cancel)
	if err := chromedp.Do(ctx, chromedp.Navigate("about:blank")); err != nil {
		r.t.Fatalf("this test needs Chromium or Chrome on PATH: %v", err)
	}
	return &browser{r, ctx, proxy.URL + "/tools/salt/"}
}

func (b *browser) open(address string) {
	b.t.Helper()
	b.must(chromedp.Do(b.ctx, chromedp.Navigate(b.root+strings.TrimPrefix(address, b.url+"/"))))
}

func (b *browser) eval(format string, args ...any) string {
	b.t.Helper()
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")"))
	b.must(err)
	return got
}

// shows waits until a page at that address has loaded, and has the text.
func (b *browser) shows(address, text string) {
	b.t.Helper()
	var page string
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		// An error here means that the page is being replaced.
		page, _ = chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.readyState + " " + location.href + " " + document.body.innerText`))
		if strings.HasPrefix(page, "complete "+b.root+address+" ") && strings.Contains(page, text) {
			return
		}
	}
	b.t.Fatalf("want %q at %s, got: %s", text, address, page)
}

// click acts after the script has answered, which the next page would cut short.
func (b *browser) click(label string) {
	b.t.Helper()
	b.eval(`(e => setTimeout(e.click.bind(e)))([...document.querySelectorAll("a, button")].find(e => e.innerText == %q))`, label)
}

func (b *browser) fill(name, value string) {
	b.t.Helper()
	b.eval(`document.querySelector("[name=%s]").value = %q`, name, value)
}

func (b *browser) enterToken(token string) {
	b.t.Helper()
	b.fill("token", token)
	b.click("Sign in")
}

func (b *browser) resize(width int64) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: width, Height: 768, DeviceScaleFactor: 1})
	b.must(err)
}

func signInFor(address string) string { return "login?next=" + url.QueryEscape(address) }

func TestSigningInAndOutInABrowser(t *testing.T) {
	b := newBrowser(newRig(t))
	run := b.start("web", "failed")
	page, link := "runs/"+run.ID, strings.TrimPrefix(run.Links["page"], b.url+"/")

	b.open(strings.Replace(link, "?", "/?", 1) + "&utm_source=slack")
	b.shows(link+"&utm_source=slack", "1 failed")
	if strings.Contains(b.eval("document.body.innerText"), "Sign out") {
		t.Error("a signed link's page offers to sign out")
	}

	cutOff := strings.Replace(link[:len(link)-5], "?", "?minion=web1&", 1)
	b.open(cutOff)
	b.shows(cutOff, "This link has expired or is incomplete")
	b.click("Sign in")
	b.shows(signInFor(page+"?minion=web1"), "the page that you asked for")
	b.enterToken("wrong")
	b.shows("login", "belongs to no caller")
	b.enterToken(b.tokens["lead"])
	b.shows(page+"?minion=web1", "unpack")

	b.open("no/such/page")
	b.shows("no/such/page", "There is no such page")
	b.click("All runs")
	b.shows("", "signed in as lead")
	b.open("no/such/page")
	b.click("Sign out")
	b.shows("login", "Token")

	const odd = "any/eu%2Fweb1.example?status=failed"
	b.open(odd)
	b.shows(signInFor(odd), "Token")
	b.enterToken(b.tokens["lead"])
	b.shows(odd, "Sign out")

	waiting := b.awaiting("web").run()
	live := "runs/" + waiting.ID
	b.open(live)
	b.fill("form_token", "1.expired")
	b.click("Approve the start")
	b.shows(live+"/approve", "This form is out of date")
	b.click("Open the run")
	b.shows(live, "Approve the start")

	// The session ends under a page that follows its run.
	_, err := chromedp.Call(b.ctx, network.ClearBrowserCookies, struct{}{})
	b.must(err)
	b.finish(waiting.ID, ci.Passed)
	b.shows(signInFor(live), "Token")
	b.enterToken(b.tokens["lead"])
	b.shows(live, "PASSED")
	b.click("Sign out")
	b.shows("login", "Token")
}

// addEverydayRuns gives the list runs as a team would have them.
func (r *rig) addEverydayRuns() {
	for i, c := range []struct {
		caller  string
		request ci.Request
		summary ci.Summary
		reason  string
	}{
		{"web-deploy", ci.Request{Name: "deploy-shop-production", Target: "web*", SLS: []string{"app", "nginx"}}, ci.Summary{Total: 24, Passed: 24}, ""},
		{"platform-infrastructure-nightly", ci.Request{Name: "rotate_certificates_on_the_loadbalancers_in_eu_central_1", Target: "G@role:lb and G@region:eu-central-1", SLS: []string{"haproxy.tls"}},
			ci.Summary{Total: 2000, Passed: 1987, Failed: 9, NoReturn: 4}, "9 of 2000 minions failed, and 4 did not answer."},
		{"web-preview", ci.Request{Target: "web*.staging.example.com", SLS: []string{"app"}, Test: true}, ci.Summary{Total: 3, Passed: 3}, ""},
		{"db-team", ci.Request{Name: "deploy-schema", Target: "db1", SLS: []string{"postgres.migrate"}}, ci.Summary{Total: 1, Failed: 1}, "1 of 1 minions failed."},
	} {
		c.request.Kind = ci.KindState
		run := ci.Run{ID: uuid.NewString(), Caller: c.caller, Request: c.request, CreatedAt: time.Now().Add(time.Duration(i-4) * 7 * time.Hour)}
		run.Status = ci.Running
		_, lease, _, err := r.store.Create(r.t.Context(), store.New{Run: run})
		r.must(err)
		run.Summary, run.StartedAt, run.FinishedAt = c.summary, run.CreatedAt, run.CreatedAt.Add(time.Duration(i+1)*47*time.Second)
		if run.End(ci.Passed, nil); c.reason != "" {
			run.End(ci.Failed, ci.CodeMinionsFailed.Because("%s", c.reason))
		}
		r.must(r.store.Save(r.t.Context(), lease, store.Update{Run: &run}))
	}
}

func TestTheListInABrowser(t *testing.T) {
	b := newBrowser(newRig(t))
	b.addEverydayRuns()
	waiting := b.awaiting("web").run()
	b.open("")
	b.enterToken(b.tokens["auditor"])
	b.shows("", "deploy-schema")

	const form = "?search=&name=deploy&sls=&minion=&minion_status=&since=%s&until=&status="
	b.fill("name", "deploy")
	b.fill("since", "monday")
	b.click("Filter")
	b.shows(fmt.Sprintf(form, "monday"), "This must be a time ago")
	b.fill("since", "7d")
	b.click("Filter")
	b.shows(fmt.Sprintf(form, "7d"), "No run that you may see matches all of these filters")
	b.click("Try *deploy*")
	b.shows("?name=%2Adeploy%2A&since=7d", "deploy-shop-production")

	pages := [][2]string{
		{"list", ""}, {"list-filtered", "?name=deploy*&since=7d"}, {"list-none", "?name=deploy&minion=web1&status=failed"},
		{"list-bad", "?since=monday&status=faild"}, {"no-run", "runs/" + waiting.ID[:13]}, {"no-page", "no/such/page"},
	}
	b.look(pages)
	b.click("Sign out")
	b.shows("login", "Token")
	b.look([][2]string{{"sign-in", "runs/" + waiting.ID}, {"bad-link", "runs/" + waiting.ID + "?sig=1"}})
}

// look checks that nothing on these pages is clipped, and takes their pictures if asked to.
func (b *browser) look(pages [][2]string) {
	for _, page := range pages {
		b.open(page[1])
		for _, width := range []int64{390, 1366} {
			b.resize(width)
			clipped := b.eval(`[...document.querySelectorAll("html, .card, td")].filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.innerText)`)
			if clipped != "" {
				b.t.Errorf("%s at %d px clips: %s", page[0], width, clipped)
			}
			if *screenshots == "" {
				continue
			}
			for _, scheme := range []string{"light", "dark"} {
				features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
				_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
				b.must(err)
				png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
				b.must(err)
				b.must(os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", page[0], width, scheme)), png, 0o644))
			}
		}
	}
}
