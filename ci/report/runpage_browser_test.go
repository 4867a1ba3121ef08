//go:build all

package report_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

// jenkinsPolicy is what Jenkins sends with an artifact. It blocks both script and the style sheet.
const jenkinsPolicy = "sandbox allow-same-origin; default-src 'none'; img-src 'self'; style-src 'self';"

// visible is an expression for the elements that a reader can see.
func visible(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility())`, selector)
}

func (b tab) want(t *testing.T, expression, want string) {
	t.Helper()
	if got := b.eval(t, expression); got != want {
		t.Errorf("%s is %.1000q, not %q", expression, got, want)
	}
}

func (b tab) resize(t *testing.T, width, height int64) {
	t.Helper()
	if _, err := chromedp.Call(b.ctx, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: width, Height: height, DeviceScaleFactor: 1}); err != nil {
		t.Fatal(err)
	}
}

func (b tab) search(t *testing.T, keys string) {
	t.Helper()
	b.eval(t, `document.querySelector("[type=search]").focus()`)
	b.do(t, chromedp.KeyEvent(keys))
}

func onDisk(t *testing.T, f fixture) string {
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(f.as(t, report.HTML)), 0o600); err != nil {
		t.Fatal(err)
	}
	return "file://" + path
}

func inJenkins(t *testing.T, f fixture) string {
	file := f.as(t, report.HTML)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", jenkinsPolicy)
		fmt.Fprint(w, file)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestFindingAMinionInABrowser(t *testing.T) {
	s, b, large := newSite(t), tab{newBrowser(t)}, withLongIDs(fleet(2000))
	const showsTarget = `document.querySelector(":target").checkVisibility() && document.querySelector(":target").closest(".minion").innerText`

	for name, c := range map[string]struct{ url, opened string }{
		"served": {s.put("large", large), `document.querySelector(".hero").innerText`},
		"file":   {onDisk(t, large), showsTarget},
	} {
		t.Run("by its name, "+name, func(t *testing.T) {
			b.do(t, chromedp.Navigate(c.url))
			b.search(t, "WEB198")
			b.want(t, visible(".grid b")+`.slice(0, 3).map(e => e.innerText)`, fqdn(198)+","+fqdn(1980)+","+fqdn(1981))
			b.photograph(t, "run-search-"+name)
			b.search(t, "7")
			b.want(t, visible(".grid b")+`.map(e => e.innerText)`, fqdn(1987))
			b.search(t, "x")
			b.want(t, `document.querySelector("output").innerText`, "No minion matches.")
			b.search(t, "\b\r")
			b.await(t, fmt.Sprintf(`(%s).includes(%q)`, c.opened, fqdn(1987)))
			wantAll(t, b.eval(t, c.opened), "2 states, 1 changed")
		})
	}

	t.Run("failures are named at once, and the others on request", func(t *testing.T) {
		b.do(t, chromedp.Navigate(s.put("large", large)))
		b.want(t, visible(".legend .chip")+`.slice(0, 3).map(e => e.innerText)`, fqdn(17)+","+fqdn(44)+","+fqdn(131))
		b.eval(t, `document.querySelector(".fleet [type=checkbox]").click()`)
		b.want(t, visible(".grid b")+`.length`, "2000")
		b.want(t, visible(".grid b")+`[1].innerText`, fqdn(2))
	})

	t.Run("without script or style", func(t *testing.T) {
		b.do(t, chromedp.Navigate(inJenkins(t, large)))
		b.want(t, visible("input")+`.length`, "0")
		b.photograph(t, "run-jenkins")
		b.eval(t, visible(".grid a")+fmt.Sprintf(`.find(e => e.innerText == %q).click()`, fqdn(1987)+" changed"))
		b.await(t, fmt.Sprintf(`(%s).includes(%q)`, showsTarget, fqdn(1987)))
	})

	var results []ci.Result
	for i := range 2000 {
		results = append(results, applied(fmt.Sprint("web", i+1), unchanged("nginx"), changed("config"), command("migrate", 1, "disk full")))
	}
	allFailed := runOf(stateRequest(), inStoredOrder(results)...)

	t.Run("the rest of a list opens", func(t *testing.T) {
		b.do(t, chromedp.Navigate(s.put("failed", allFailed)))
		b.want(t, `document.querySelector(".cause summary").innerText`, "and 1970 more")
		b.eval(t, `document.querySelector(".cause summary").click()`)
		b.photograph(t, "run-list-opened")
		b.eval(t, visible(".cause .chip")+`[1999].click()`)
		b.await(t, `document.querySelector("h1").innerText == "web2000"`)
	})

	t.Run("a failed square in the file leads to its cause, though its states did not fit", func(t *testing.T) {
		b.do(t, chromedp.Navigate(onDisk(t, allFailed)))
		b.want(t, `[...document.querySelectorAll(".grid a")].filter(a => document.getElementById(a.hash.slice(1))).length`, "2000")
		b.want(t, `[...document.querySelectorAll("details.minion > summary b")].slice(0, 3).map(e => e.innerText)`, "web1,web2,web3")
		b.eval(t, `document.querySelectorAll(".grid a")[1998].click()`)
		b.await(t, `document.querySelector(":target").innerText.includes("web1999")`)
		b.photograph(t, "run-file-line")
		b.eval(t, `document.querySelector(":target a").click()`)
		b.await(t, `document.querySelector(".cause:target").innerText.includes("disk full")`)
	})

	t.Run("its failure comes first, and cut output leads to the rest", func(t *testing.T) {
		b.do(t, chromedp.Navigate(s.put("long", longOutput())+"&minion="+fqdn(1)))
		b.want(t, visible(".state .badge")+`.map(e => e.innerText)`, "failed,not run,ok,changed")
		b.want(t, `document.body.innerText.includes(" 500 of 1000")`, "false")
		b.eval(t, `document.querySelector(".state .rest a").click()`)
		b.await(t, `document.body.innerText.includes("<b>migration</b> 500 of 1000")`)
	})
}

func TestALivePageInABrowser(t *testing.T) {
	b := tab{newBrowser(t)}
	const event, notice = "data: {}", `document.querySelector("#connection").innerText`

	t.Run("a redraw keeps what the reader was doing", func(t *testing.T) {
		s, f := newSite(t), fleet(200)
		f.results = slices.Concat(f.results[:1], f.results[2:], []ci.Result{applied("web002", command("unpack", 2, "disk full"))})
		b.resize(t, 390, 800) // which makes the page long enough to scroll
		b.do(t, chromedp.Navigate(s.put("live", running(f, 100))))
		b.search(t, "web19")
		b.eval(t, `document.querySelector("#request").open = true`)
		b.eval(t, `document.querySelector("[type=search]").scrollIntoView()`)
		const place = `Math.round(document.querySelector("[type=search]").getBoundingClientRect().top / 4) + 0`
		b.eval(t, `requestAnimationFrame(() => requestAnimationFrame(() => window.scrolled = true))`)
		b.await(t, `window.scrolled`)
		before := b.eval(t, place)

		s.put("live", running(f, 200))
		s.events <- event
		b.await(t, `document.querySelector(".causes").innerText.includes("disk full")`)
		b.want(t, place, before)
		b.want(t, `document.querySelector("#request").open`, "true")
		b.want(t, visible(".grid .changed")+`.length`, "10")
		b.do(t, chromedp.KeyEvent("7"))
		b.want(t, visible(".grid b")+`.map(e => e.innerText)`, "web197")
	})

	t.Run("a cause that moves keeps its selection and focus", func(t *testing.T) {
		s := newSite(t)
		f := runOf(stateRequest(), applied("web1", command("a", 1, "disk full")), applied("web2", command("b", 1, "no route")), applied("web3", command("b", 1, "no route")))
		b.do(t, chromedp.Navigate(s.put("live", running(f, 2))))
		b.eval(t, `document.querySelectorAll(".cause .chip")[1].focus()`)
		b.eval(t, `(text => getSelection().setBaseAndExtent(text, 3, text, 8))(document.querySelectorAll(".cause pre")[1].firstChild)`)
		s.put("live", running(f, 3))
		s.events <- event
		b.await(t, `document.querySelector(".cause pre").innerText == "no route"`)
		b.want(t, `[getSelection(), document.activeElement.innerText]`, "route,web2")
	})

	t.Run("a minion's page follows the run", func(t *testing.T) {
		s, f := newSite(t), everyKindOfStep()
		b.do(t, chromedp.Navigate(s.put("live", running(f, 2))+"&minion=web2"))
		b.eval(t, `document.querySelector(".state summary").click()`)
		s.put("live", f)
		s.events <- "event: end\n" + event
		b.await(t, `document.querySelector(".verdict").innerText == "FAILED"`)
		b.want(t, visible(".state[open] .label")+`.map(e => e.innerText)`, "app: unpack (cmd.run),app: timer (pkg.installed)")
	})

	answer := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/login")
			w.WriteHeader(status)
		}
	}
	for name, c := range map[string]struct {
		query  string
		outage http.HandlerFunc
		want   string
	}{
		"a broken connection":  {signature, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "The connection is lost"},
		"a proxy's error":      {signature, answer(http.StatusBadGateway), "The connection is lost"},
		"a proxy's own page":   {signature, answer(http.StatusOK), "The connection is lost"},
		"an expired link":      {signature, answer(http.StatusUnauthorized), "This link has expired"},
		"a refused session":    {"session=1", answer(http.StatusUnauthorized), "Your session has ended"},
		"a redirect to log in": {"session=1", answer(http.StatusSeeOther), "Your session has ended"},
		"a deleted run":        {signature, answer(http.StatusNotFound), "This run is no longer there"},
	} {
		t.Run("it tells of "+name, func(t *testing.T) {
			s, f := newSite(t), fleet(20)
			b.do(t, chromedp.Navigate(strings.Replace(s.put("live", running(f, 5)), signature, c.query, 1)))
			s.events <- "retry: 50" // once this is taken, the page is listening
			b.want(t, notice, "")
			s.outage.Store(&c.outage)
			s.CloseClientConnections()
			b.await(t, fmt.Sprintf(`%s.includes(%q)`, notice, c.want))
			b.want(t, `document.querySelector(".verdict").innerText`, "RUNNING")
			b.photograph(t, "run-notice-"+strings.Fields(c.want)[1])

			s.put("live", f)
			s.outage.Store(nil)
			if c.want != "The connection is lost" {
				b.eval(t, `document.querySelector("#connection button").click()`)
			}
			b.await(t, `document.title.startsWith("FAILED") && !document.querySelector("#connection")?.innerText`)
		})
	}
}

func TestTheLayoutInABrowser(t *testing.T) {
	s, b := newSite(t), tab{newBrowser(t)}
	large := withLongIDs(fleet(2000))
	pages := map[string]string{
		"fleet": s.put(large.run.ID, large), "running": s.put("running", running(withLongIDs(fleet(300)), 170)),
		"orchestration": s.put("steps", withLongIDs(everyKindOfStep())), "folded": s.put("folded", longUpdate(fqdn)),
		"rollout": s.put("rollout", withLongIDs(rolledBack())), "dry-run": s.put("plans", withLongIDs(plans())),
		"minion": s.put("long", longOutput()) + "&minion=" + fqdn(1), "approval": s.put("waiting", awaitingStart()),
		"file": onDisk(t, withLongIDs(fleet(60))),
	}

	b.resize(t, 390, 800)
	for name, url := range pages {
		t.Run("nothing is clipped or squeezed on a phone: "+name, func(t *testing.T) {
			b.do(t, chromedp.Navigate(url))
			b.want(t, visible("html, main, main .card")+`.filter(e => e.scrollWidth > e.clientWidth).map(e => e.className || e.tagName)`, "")
			b.want(t, visible("main :is(b, a, span, td, dd)")+`.filter(e => e.innerText.includes("example.com") && e.offsetWidth < 200).map(e => e.outerHTML)`, "")
		})
	}

	t.Run("a dry run's plan is above the fleet", func(t *testing.T) {
		b.do(t, chromedp.Navigate(pages["dry-run"]))
		b.want(t, visible("h2")+`.slice(0, 2).map(e => e.firstChild.data.trim())`, "Plan,Fleet")
	})

	if *screenshots == "" {
		return
	}
	for name, url := range pages {
		b.do(t, chromedp.Navigate(url))
		for _, width := range []int64{1366, 390} {
			b.resize(t, width, 2000)
			b.photograph(t, fmt.Sprint("run-", name, "-", width))
		}
	}
}

// photograph saves what is on the screen, light and dark, if -screenshots asks for it.
func (b tab) photograph(t *testing.T, name string) {
	t.Helper()
	if *screenshots == "" {
		return
	}
	for _, scheme := range []string{"light", "dark"} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
			t.Fatal(err)
		}
		png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		if err == nil {
			err = os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), png, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
